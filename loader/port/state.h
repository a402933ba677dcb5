/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A port's state: the maps that its programs share. Nothing is pinned; the programs hold them. */
#ifndef XROCE_LOADER_STATE_H
#define XROCE_LOADER_STATE_H

#include <xroce/abi/maps.h>

struct bpf_object;

struct port_state {
	int fd[XR_MAP_COUNT]; /* -1 for an added map that the port lacks */

	/* The arrays, mapped. */
	struct xr_port *port;
	struct xr_context *contexts;
	struct xr_qp *qps;
	struct xr_ah *ahs;
	struct xr_lane *lanes; /* these three are NULL if the port lacks them */
	struct xr_events *events;
	struct xr_cm_id *cm_ids;
};

/* Each of these returns 0 or a negative errno, and prints nothing. */

int state_create(struct port_state *state, const struct xr_port_header *header);

/*
 * Lists the loaded ports of this network namespace by device number, whether or not their services
 * run: port_map_ids[N] is 0 where there is no xroceN. Needs CAP_SYS_ADMIN, as does state_open().
 */
int state_list(struct xr_port_header headers[XR_MAX_DEVICES], __u32 port_map_ids[XR_MAX_DEVICES]);

/* -EPROTO if the maps are of a later version, and -ENOENT if the kernel is freeing them. */
int state_open(struct port_state *state, __u32 port_map_id);

/* For a port of any version: only state->port->header may be used. */
int state_open_header(struct port_state *state, __u32 port_map_id);
void state_close(struct port_state *state);

/* Creates the maps that an earlier release's port lacks. They last once a program holds them. */
int state_complete(struct port_state *state);

/* False for a free index, and for the context through which the service sends as QP 1. */
bool state_has_program(const struct port_state *state, __u32 context);
bool state_answers_pings(const struct port_state *state, __u32 context);

/* The tap of a lane's parent, which may be gone; 0 for any other context. */
__u32 state_parent_tap(const struct port_state *state, __u32 context);

/* Has an object that is not loaded yet use these maps for its own. */
int state_share(const struct port_state *state, struct bpf_object *object);

/* Of the calling thread's network namespace. */
__u64 state_netns_cookie(void);

/* Summed over the CPUs. */
int state_counters(const struct port_state *state, struct xr_counters *total);

/* A zero GID marks a hole. */
void state_gids(const struct port_state *state, struct xr_gid_entry table[XR_MAX_GIDS]);

#endif
