/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* librdmacm's ids, and the table by which the program's pointers find them. */
#ifndef XROCE_LIB_CM_ID_H
#define XROCE_LIB_CM_ID_H

#include <xroce/wire/sockaddr.h>

#include "cm/deadlines.h"
#include "cm/event.h"
#include "cm/lock.h"
#include "cm/space.h"

enum id_state {
	ID_IDLE,
	ID_BOUND,
	ID_LISTENING,
	ID_RESOLVING,
	ID_ADDRESS_RESOLVED,
	ID_ROUTE_RESOLVED,
	ID_ASKING,
	ID_ASKED,

	/* In the UDP port space. */
	ID_ANSWERING,
	ID_ANSWERED,

	/* In the TCP port space. */
	ID_FAILED,
	ID_REPLY_SENT,
	ID_REPLY_RECEIVED,
	ID_CONNECTED,
	ID_DISCONNECTING,
	ID_DISCONNECTED,
};

/* What one end of a connection and its peer have told each other, as this end needs it. */
struct terms {
	uint32_t qpn;
	uint32_t peer_qpn;
	uint32_t receive_psn;
	uint32_t send_psn;
	uint8_t responder_resources;
	uint8_t initiator_depth;
	uint8_t retries;
	uint8_t rnr_retries;
	uint8_t ack_timeout;
	bool has_ack_timeout; /* from the program, which outranks the peer */
	uint8_t cm_retries; /* these two are for its MADs, and the requester's choice */
	uint8_t cm_timeout;
};

/* The start of what librdmacm keeps after an id. Its rsockets read that, and wait only if it says
 * so. */
struct private_part {
	void *pointers[3];
	int counts[2];
	int synchronous;
};

/*
 * Whose device an id is for shows only with its address. So where the kernel has rdma_cm, the
 * program gets a real id, the twin, and this is dropped if the address is not one of ours.
 */
struct twin {
	struct rdma_event_channel *channel;
	bool is_bound;
};

struct id {
	struct event_source source; /* its public part is the twin, or own */
	const struct cm_host *host;
	const struct port_space *space;
	struct twin twin;
	struct ibv_qp_init_attr *request_qp; /* for rdma_get_request() to create */

	pthread_mutex_t mutex;
	enum id_state state;
	bool synchronous; /* the channel is its own */
	bool destroyed; /* its public part may be gone */
	bool ipv6_only;
	bool shares_port;
	struct cm_device *device; /* NULL while bound to any address */
	unsigned int lost_devices; /* of an id that is bound to any address */
	struct cm_device *lost_last; /* whose thread looks out for their return */
	struct xr_ip_address local;
	struct xr_gid_entry source_entry;
	struct ibv_ah_attr path;
	struct ibv_sa_path_rec path_record;
	LIST_HEAD(, mailbox) mailboxes;
	LIST_HEAD(, join) joins;
	unsigned int backlog;

	struct ibv_ah *ah; /* of its MADs */
	__be32 peer_id; /* of the request that made it, or of the connection's other end */
	bool is_request; /* it is in the table of those */
	unsigned int attempts_left;
	uint64_t began; /* the lookup or the attempt that is under way */
	uint64_t patience;

	/* In the UDP port space: the request that it sends or is to answer. */
	struct xr_sidr_message message;
	struct xr_attachment private_data;
	bool checks_qkey; /* it had a QP when it asked */

	/* In the TCP port space. */
	struct terms terms;
	__be32 own_id; /* as the service chose it */
	bool has_peer; /* it is in the table of those */
	struct xr_mad repeated; /* until it is answered */
	bool was_put_off; /* by a receipt for that */
	bool is_unseen; /* the program has yet to take its request */
	uint16_t withdrawn_for; /* the reason, if the peer gave that up meanwhile */

	/* cm_mutex covers these. */
	unsigned int references;
	struct deadline timer;
	void (*on_timer)(struct id *id);
	LIST_ENTRY(id) link;

	struct rdma_cm_id own;
	struct private_part private_part;
	/* A call of librdmacm's that we do not know reads more of it here, and then fails. */
	uint64_t no_private_part[64];
};

/* Without a channel it is synchronous. The twin may be NULL. NULL with errno set. */
struct id *id_new(const struct cm_host *host, const struct port_space *space,
		  struct event_channel *given, void *context, struct rdma_cm_id *twin);

/* NULL for one that is not ours. The program's own reference keeps it alive. */
struct id *id_find(const struct rdma_cm_id *rdma);

/* It can be found no more, and loses the program's reference. */
void id_remove(struct id *id);

void id_put(struct id *id);

/* Walks all ids from NULL to NULL, holding a reference to the one that it has reached. */
struct id *id_next(struct id *id);

XR_INLINE struct id *id_of_event(const struct event *event)
{
	return container_of(event->source, struct id, source);
}

XR_INLINE void id_set_synchronous(struct id *id, bool synchronous)
{
	id->private_part.synchronous = id->synchronous = synchronous;
}

XR_INLINE bool id_has_twin(const struct id *id)
{
	return id->source.rdma != &id->own;
}

/* By device and remote address. */
int id_order_by_peer(const struct id *one, const struct id *other);

/* Shows the program the local address, and the remote one unless that is NULL. */
void id_show_addresses(struct id *id, const struct xr_ip_address *remote);

/* Once its path and the MTU in its record are known. */
void id_show_route(struct id *id);

#endif
