/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns work requests into packets, as far as the window allows, and again when told to. */
#ifndef XROCE_LIB_RC_REQUESTER_H
#define XROCE_LIB_RC_REQUESTER_H

#include "rc/endpoint.h"

/* What the QP allows the requester just now. */
struct allowance {
	uint32_t window; /* in packets, whatever the network would bear */
	bool begins_work; /* not in SQD */
};

void requester_start(struct endpoint *endpoint);

/* The queue has room, and the request is one that the QP takes. */
void requester_post(struct endpoint *endpoint, const struct ibv_send_wr *wr, bool signaled);

/* False if it has nothing that it may send. */
bool requester_next(struct endpoint *endpoint, struct allowance allowance, uint64_t now,
		    struct outgoing *out);

/* Goes back to the oldest packet that is not acknowledged. */
void requester_rewind(struct requester *requester);

/* Completes the oldest work. An error is the endpoint's failure. */
void requester_complete(struct endpoint *endpoint, enum ibv_wc_status status);

/* Ends all work, with completions or without. */
void requester_drop(struct endpoint *endpoint, bool flush);

/*
 * Nothing holds a read's response back, so a long one is asked for in parts. This is where the part
 * with that PSN ends.
 */
uint64_t read_part_end(const struct endpoint *endpoint, const struct work *work, uint64_t psn);

XR_INLINE struct scatter_list buffers_of(const struct endpoint *endpoint, const struct work *work)
{
	return (struct scatter_list){ endpoint->pd, work->sges, work->num_sge };
}

XR_INLINE bool requester_is_empty(const struct requester *requester)
{
	return requester->queue.tail == requester->queue.head;
}

XR_INLINE struct work *oldest_work(const struct requester *requester)
{
	return work_at(&requester->queue, requester->queue.tail);
}

/* Otherwise requester_next() makes no use of it: its timers are running. */
XR_INLINE bool requester_needs_time(const struct requester *requester)
{
	return requester->next_psn == requester->acked_psn || !requester->congestion.timed_psn;
}

/* All the work that it has begun is complete. */
XR_INLINE bool requester_is_drained(const struct requester *requester)
{
	return requester_is_empty(requester) ||
	       oldest_work(requester)->first_psn >= requester->sent_psn;
}

#endif
