/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a responder sends, in the order of the requests: responses to reads and atomics, and then
 * one ACK or NAK for all else. It remembers the former, as the peer may ask for them again.
 */
#ifndef XROCE_LIB_RC_REPLIES_H
#define XROCE_LIB_RC_REPLIES_H

#include "rc/endpoint.h"

struct reply {
	union {
		struct ibv_sge source; /* what is left to send of a read */
		uint64_t original; /* of an atomic */
	};
	uint64_t first_psn;
	uint64_t end_psn;
	uint64_t next_psn; /* end_psn when none is due */
	uint32_t length; /* of the whole read */
	uint32_t msn;
	bool is_atomic;
	bool has_begun;
	bool is_replay;
};

/* The entry for the next request, to fill before replies_add(). NULL if there is no room. */
struct reply *replies_reserve(struct responder *responder);
void replies_add(struct responder *responder);

/* For a duplicate: makes the reply with that PSN due from there. source is NULL for an atomic. */
void replies_replay(struct endpoint *endpoint, uint64_t psn, const struct ibv_sge *source);

/* Has an ACK or NAK follow the replies. */
XR_INLINE void replies_answer(struct responder *responder, uint8_t syndrome)
{
	responder->answer_is_due = true;
	responder->syndrome = syndrome;
}

/* The last answer: the request with expected_psn is refused, and the endpoint then fails. */
void replies_refuse(struct endpoint *endpoint, enum xr_nak code, enum failure failure);

/* The same for a read whose response with that PSN cannot be made. */
void replies_abandon(struct endpoint *endpoint, uint64_t psn);

XR_INLINE bool responses_are_due(const struct responder *responder)
{
	return responder->next_reply != responder->reply_count;
}

XR_INLINE bool replies_are_due(const struct responder *responder)
{
	return responder->answer_is_due || responder->cnp_is_due || responses_are_due(responder);
}

/* False if there is nothing to send. */
bool replies_next(struct endpoint *endpoint, struct outgoing *out);

#endif
