/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * When to ring. A doorbell costs as much as dozens of messages, so posts that follow each other
 * closely share one; it is rung when the program turns to waiting, or at the latest by the timer.
 */
#ifndef XROCE_LIB_CORE_DOORBELL_H
#define XROCE_LIB_CORE_DOORBELL_H

#include "core/engine.h"

/* What the calling thread did last, on whichever engines. */
struct recent_calls {
	const struct context *context; /* only compared: it may have been closed */
	uint32_t deferred; /* engines of that context on which it left sends unrung */
	bool received; /* since its last doorbell, so that its next post is likely a reply */
};

extern __thread struct recent_calls recent_calls __attribute__((tls_model("initial-exec")));

/* A program that posts again this soon after a doorbell is streaming. */
#define STREAMING_GAP (5 * MICROSECOND)
/* A chain of this many clones or long payloads has paid for its own doorbell. */
#define LONG_CHAIN 8

/* Locked, after a post of that many requests. */
void doorbell_ring_or_defer(struct engine *engine, uint32_t posted);

/* Locked. True if it rang: the second empty poll in a row shows that the program is waiting. */
XR_INLINE bool doorbell_note_empty_poll(struct engine *engine)
{
	if (!engine->lane.batch.count || ++engine->empty_polls < 2)
		return false;
	batch_flush(&engine->lane.batch);
	return true;
}

/* Not locked: for the engines outside that set on which this thread has left sends. */
void doorbell_tend_deferred(struct context *context, uint32_t except, bool at_once);

#endif
