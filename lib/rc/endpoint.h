/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One end of an RC or UC connection, as its requester, completer and responder share it. They are
 * state machines and no more: packets and the time go in, and packets and completions come out.
 */
#ifndef XROCE_LIB_RC_ENDPOINT_H
#define XROCE_LIB_RC_ENDPOINT_H

#include <xroce/abi/counters.h>

#include "core/scatter.h"
#include "rc/congestion.h"
#include "rc/packet.h"
#include "rc/send_queue.h"

struct requester {
	struct send_queue queue;
	uint32_t next; /* the work that next_psn is in, or the head */
	uint32_t reads; /* and atomics, requested from acked_psn up to next_psn */

	/* Each is the first that is not so; in rising order. */
	uint64_t acked_psn;
	uint64_t next_psn; /* to send, for the first time or again */
	uint64_t sent_psn;
	uint64_t posted_psn;

	uint64_t asked_psn; /* follows the last that asked for an acknowledgement */
	uint64_t rewound_psn; /* where it last went back to for a loss */
	uint64_t waiting_since;
	uint64_t rnr_until; /* 0 unless it waits for the peer to post a receive */
	uint8_t retries; /* these four since the peer last made progress */
	uint8_t rnr_retries;
	uint8_t probes;
	bool met_rnr; /* so one packet at a time finds out whether the peer is ready */
	uint8_t probe_packets; /* still to send */
	struct congestion congestion;
};

/* A receive that has left its queue for the message in progress, or for the next. */
struct taken_receive {
	uint64_t wr_id;
	struct scatter_list list;
	struct ibv_sge sges[MAX_SGE];
};

struct reply;

struct responder {
	uint64_t expected_psn;
	uint64_t taken_psn; /* follows the last packet of a send or write */
	uint32_t msn;
	uint32_t in_progress; /* XR_OP_SEND, XR_OP_WRITE or 0 */
	uint32_t offset; /* in that message */
	struct ibv_sge target; /* of that write */
	bool has_heard_peer;
	bool has_receive;
	bool has_objected; /* to what follows expected_psn, and now drops it without a word */
	bool refuses; /* everything: it fails once its NAK is out */

	bool answer_is_due;
	uint8_t syndrome; /* of that answer */
	bool cnp_is_due;
	uint64_t next_cnp_at;

	struct reply *replies; /* the last MAX_READS; NULL before the first */
	uint64_t reply_count;
	uint64_t next_reply; /* none before it is due */
	uint64_t copies_until; /* of replies */
	struct taken_receive receive;
};

struct endpoint;

struct endpoint_ops {
	void (*complete_send)(struct endpoint *endpoint, const struct work *work,
			      enum ibv_wc_status status);
	/* False if none is posted. */
	bool (*take_receive)(struct endpoint *endpoint, struct taken_receive *receive);
	void (*complete_receive)(struct endpoint *endpoint, const struct ibv_wc *wc,
				 bool solicited);
};

/* Why an endpoint can do no more. Its owner then flushes it. */
enum failure {
	NO_FAILURE,
	SEND_FAILED, /* these two are told by a completion */
	RECEIVE_FAILED,
	REQUEST_INVALID,
	ACCESS_DENIED,
};

struct endpoint {
	const struct endpoint_ops *ops;
	const struct regions *regions;
	const struct ibv_pd *pd;
	const struct ibv_qp_attr *attributes;
	enum xr_service service;
	uint32_t mtu;
	enum failure failure;
	enum failure coming_failure; /* while the responder refuses */

	uint32_t happened; /* a bit for each event with a count; the owner takes both away */
	uint32_t events[XR_EVENT_COUNT];
	struct requester requester;
	struct responder responder;
};

XR_INLINE bool is_reliable(const struct endpoint *endpoint)
{
	return endpoint->service == XR_SERVICE_RC;
}

XR_INLINE void count_event(struct endpoint *endpoint, enum xr_event event, uint32_t count)
{
	endpoint->happened |= 1U << event;
	endpoint->events[event] += count;
}

#endif
