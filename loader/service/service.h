/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the modules of one port's control service share. Each connection has a thread, and one lock
 * covers all of this; whatever waits (for a tap, a grace period or a neighbour) lets go of it
 * meanwhile. Nothing here is needed for traffic, and all of it can be rebuilt from the maps.
 */
#ifndef XROCE_LOADER_SERVICE_H
#define XROCE_LOADER_SERVICE_H

#include <pthread.h>
#include <stdint.h>

#include "net/link.h"
#include "net/segmentation.h"
#include "port/hop.h"
#include "port/send_mode.h"
#include "port/state.h"
#include "port/tap.h"
#include "rdma/export.h"
#include "service/adjacency.h"
#include "service/bitmap.h"
#include "service/user.h"

struct context {
	struct user *user; /* NULL while it is being made or taken apart */
	__u32 parent_tap; /* of a lane; else 0 */
	struct tap tap;
	struct tap train_tap; /* ifindex 0 until it is asked for */
	int events; /* -1 for an orphan: adopted, and not claimed by its program yet */
	DECLARE_BITMAP(channels, XR_USER_CHANNELS);
};

struct group {
	union xr_gid gid;
	struct xr_group members;
	int socket; /* holds the IP membership */
};

struct rdma_source {
	struct nl_sock *watch; /* for the module's coming and going */
	struct rdma_export export;
	struct xr_rdma_key port; /* the NIC's RDMA port; zero while netlink is the source */
	bool has_twins; /* the v1 entries are ours, not the core's */
	__u16 pkeys[XR_MAX_PKEYS]; /* as last exported */
	DECLARE_BITMAP(doubted_ahs, XR_PORT_AHS);
};

struct service {
	pthread_mutex_t lock;
	pthread_cond_t neighbours_changed;
	pthread_cond_t tap_deleted;
	pthread_rwlock_t in_progress; /* read-held from a request to its reply */

	struct port_state state;
	struct sender sender;
	struct hop hop;
	int listener;
	int ledger; /* see ledger.c */
	bool capture_taken;
	struct xr_send_ring *gsi_ring; /* NULL if there is no QP 1 */
	pid_t responder; /* to pings; 0 for none */

	struct nl_sock *netlink;
	struct nl_sock *notifications;
	int mld;
	struct link nic;
	struct link_hardware hardware;
	struct send_probe probe;
	const char *send_mode_reason;
	const char *no_trains_reason; /* NULL while they run */
	enum segmentation segmentation; /* of those that run */
	const char *slow_path_reason; /* the last that was logged, or NULL */
	__s64 old_hops_end; /* on CLOCK_MONOTONIC; 0 once they are gone */
	const char *gid_source;
	bool misses_tags; /* of VLANs, as the operator was last told */
	struct rdma_source rdma;
	struct xr_gid_entry gids[XR_MAX_GIDS];

	struct user_list users;
	unsigned int connections;
	DECLARE_BITMAP(context_indices, XR_PORT_CONTEXTS);
	DECLARE_BITMAP(qp_indices, XR_PORT_QPS);
	DECLARE_BITMAP(ah_indices, XR_PORT_AHS);
	DECLARE_BITMAP(group_indices, XR_PORT_GROUPS);
	struct context contexts[XR_PORT_CONTEXTS];
	struct group groups[XR_PORT_GROUPS];
	__u16 memberships[XR_PORT_QPS]; /* of each QP */
	struct destinations *destinations;
	struct adjacencies adjacencies;
};

/* Aborts when out of memory. */
struct service *service_new(void);

/*
 * For a request that has changed nothing yet: waits without the lock, and lets the service end or
 * hand over meanwhile. Returns false once the deadline, on CLOCK_MONOTONIC, has passed.
 */
bool service_wait(struct service *service, pthread_cond_t *condition, __s64 deadline_ns);

XR_INLINE __be64 service_guid(const struct service *service)
{
	return service->gids[0].gid.half[1];
}

/* Tells every program that the port has changed. */
void service_notify(struct service *service);

#endif
