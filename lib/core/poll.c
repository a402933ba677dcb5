// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/doorbell.h"
#include "core/poll.h"
#include "core/progress.h"

#define CONNECTED_ROUNDS 4
#define POLLS_BETWEEN_LOOKS 64
#define SWEEP_INTERVAL (10 * MILLISECOND)

static __thread unsigned int empty_polls __attribute__((tls_model("initial-exec")));

XR_INLINE void refill(struct cq *cq, uint32_t wanted)
{
	/* Bounded, as messages that are dropped return their credits and could come forever. */
	uint32_t rounds = XR_CONTEXT_RING_BLOCKS * (XR_BLOCK_SLOTS / DRAIN_BURST);

	for (bool more = true; more && cq_count(cq) < wanted && rounds; rounds--) {
		more = false;
		FOR_EACH_ENGINE(engine, context_of(cq), cq->receiving_engines) {
			const uint32_t count = engine_drain_burst(engine, cq);

			more |= count >= DRAIN_BURST;
			engine->standby.poll_took |= count;
			/* A peer's writes complete nothing here, however many there are. */
			if (engine->connections)
				rounds = XR_MIN(rounds, CONNECTED_ROUNDS);
		}
	}
}

/* Makes up to this many completions ready and returns their number. */
XR_INLINE uint32_t make_ready(struct cq *cq, uint32_t wanted)
{
	bool rang = false;

	FOR_EACH_ENGINE(engine, context_of(cq), cq->engines) {
		if (unlikely(!TAILQ_EMPTY(&engine->holding)))
			engine_release_sends(engine);
		if (unlikely(engine->lane.batch.resume_at))
			batch_flush(&engine->lane.batch);
	}
	refill(cq, wanted);
	FOR_EACH_ENGINE(engine, context_of(cq), cq->engines) {
		if (cq_count(cq))
			engine->empty_polls = 0;
		else
			rang |= doorbell_note_empty_poll(engine);
	}
	if (rang)
		refill(cq, wanted);
	return XR_MIN(cq_count(cq), wanted);
}

XR_INLINE const struct completion *take(struct cq *cq)
{
	const struct completion *entry = cq_take(cq);

	if (entry->wc.opcode & IBV_WC_RECV)
		recent_calls.received = true;
	return entry;
}

/* What arrives for a CQ that nobody polls must still raise its events and be counted. */
static void sweep_neglected_engines(struct context *context)
{
	const uint64_t now = now_ns();

	if (now < context->next_sweep)
		return;
	context->next_sweep = now + SWEEP_INTERVAL;
	FOR_EACH_ENGINE(engine, context, all_engines(context)) {
		pthread_mutex_t *lock = engine->lock;

		if (pthread_mutex_trylock(lock))
			continue;
		if (lock == engine->lock) {
			if (engine->swept_at == engine->lane.ring.tail.slot)
				engine_drain_burst(engine, NULL);
			engine->swept_at = engine->lane.ring.tail.slot;
		}
		pthread_mutex_unlock(lock);
	}
}

/* Not locked. The thread has nothing better to do. */
XR_INLINE void after_empty_poll(struct context *context, uint32_t tended)
{
	if (unlikely(recent_calls.deferred & ~tended))
		doorbell_tend_deferred(context, tended, false);
	if (unlikely(++empty_polls % POLLS_BETWEEN_LOOKS == 0))
		sweep_neglected_engines(context);
}

int poll_cq(struct ibv_cq *ibv_cq, int wanted, struct ibv_wc *wc)
{
	struct cq *cq = to_cq(ibv_cq);
	uint32_t engines;

	if (unlikely(wanted < 0))
		return -EINVAL;
	{
		QUEUE_LOCKED(cq);
		const int count = make_ready(cq, wanted);

		for (int i = 0; i < count; i++)
			wc[i] = take(cq)->wc;
		if (count || unlikely(cq->overrun))
			return count ?: -EOVERFLOW;
		engines = cq->engines;
	}
	after_empty_poll(context_of(cq), engines);
	return 0;
}

int poll_one(struct cq *cq, struct completion *completion)
{
	uint32_t engines;

	{
		QUEUE_LOCKED(cq);

		if (make_ready(cq, 1)) {
			*completion = *take(cq);
			return 0;
		}
		if (cq->overrun)
			return EOVERFLOW;
		engines = cq->engines;
	}
	after_empty_poll(context_of(cq), engines);
	return ENOENT;
}
