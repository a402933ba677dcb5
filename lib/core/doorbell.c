// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/doorbell.h"
#include "os/clock.h"

/*
 * Putting the timer off can cost a virtual machine 10 µs. A stream whose batches all leave without
 * it earns a later one, whose delay to its last message is less than the time that this has saved.
 */
#define GRACE_PER_BATCH MICROSECOND
#define LONGEST_GRACE (900 * MICROSECOND)

__thread struct recent_calls recent_calls;

/* A train of short payloads costs little more at twice the length. */
static bool has_paid_its_way(const struct batch *batch, uint32_t posted)
{
	return posted >= LONG_CHAIN && (batch->borrows || (batch->frames && !batch->tap->by_hop));
}

/* The clock is read only by the call that starts a batch; the timer covers those that join it. */
static bool should_wait(struct engine *engine, uint32_t posted)
{
	const struct batch *batch = &engine->lane.batch;
	uint64_t now;

	if (has_paid_its_way(batch, posted) || recent_calls.received || batch->resume_at)
		return false;
	if (batch->count > posted)
		return true;
	now = now_ns();
	if (now - batch->rung_at > STREAMING_GAP)
		return false;
	timer_wake_when_idle(&engine->lane.timer, now,
			     XR_MIN(batch->streak * GRACE_PER_BATCH, LONGEST_GRACE));
	return true;
}

void doorbell_ring_or_defer(struct engine *engine, uint32_t posted)
{
	engine->empty_polls = 0;
	engine->replies = recent_calls.received;
	if (!engine->lane.batch.count || !should_wait(engine, posted)) {
		batch_flush(&engine->lane.batch);
		recent_calls.received = false;
		return;
	}
	if (recent_calls.context != engine->context)
		recent_calls = (struct recent_calls){ .context = engine->context };
	recent_calls.deferred |= engine->bit;
}

void doorbell_tend_deferred(struct context *context, uint32_t except, bool at_once)
{
	if (recent_calls.context != context)
		return;
	FOR_EACH_ENGINE(engine, context, recent_calls.deferred & all_engines(context) & ~except) {
		ENGINE_LOCKED(engine);

		if (at_once)
			batch_flush(&engine->lane.batch);
		else
			doorbell_note_empty_poll(engine);
		if (!engine->lane.batch.count)
			recent_calls.deferred &= ~engine->bit;
	}
}
