// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/progress.h"

/* XDP fills a slot that it has claimed at once, unless a hypervisor takes its CPU away. */
#define CLAIM_PATIENCE SECOND
/* A stalled batch may be resumed early, which tells nobody. */
#define LONGEST_PAUSE MILLISECOND
/* Deadlines are found by a search, which gets no more than a share of the CPU. */
#define EXPIRY_INTERVAL_PER_QP (MICROSECOND / 2)

/* Returns whether any sends went into the batch. */
static bool give_turns(struct engine *engine)
{
	struct qp *qp = TAILQ_FIRST(&engine->holding);
	const uint64_t now = qp ? now_ns() : 0;
	bool released = false;

	while (qp) {
		struct qp *next = TAILQ_NEXT(qp, on_holding);

		released |= qp->transport->release_sends(qp, now);
		/* A doorbell can fail any QP, which takes that one off the list. */
		qp = next && !next->holding ? TAILQ_FIRST(&engine->holding) : next;
	}
	/* When the link is what they wait for, another goes first next time. */
	qp = released ? TAILQ_FIRST(&engine->holding) : NULL;
	if (qp) {
		qp_set_holding(qp, false);
		qp_set_holding(qp, true);
	}
	return released;
}

static void flush_released(struct engine *engine)
{
	batch_flush(&engine->lane.batch);
	batch_return_payloads(&engine->lane.batch);
}

void engine_release_sends(struct engine *engine)
{
	if (give_turns(engine))
		flush_released(engine);
}

/*
 * A program may exit as soon as it sees a completion, so the ACK leaves first. But if the program
 * has been replying, the ACK shares the reply's doorbell. Failing that, it leaves when the program
 * waits, at the resting thread's next look, or from the service when the program is gone.
 */
static void answer_peers(struct engine *engine, const struct cq *polled)
{
	const bool awaits_reply =
		polled && engine->replies && engine->standby.look_at && !engine->adopted;

	if (!give_turns(engine))
		return;
	engine->replies = false;
	engine->empty_polls = 0;
	if (!awaits_reply || !batch_owe_ack(&engine->lane.batch))
		flush_released(engine);
}

XR_INLINE uint32_t drain_some(struct engine *engine, const struct cq *polled, uint32_t enough)
{
	struct ring *ring = &engine->lane.ring;
	struct arrival arrival;
	uint32_t count = 0;

	if (unlikely(!ring->memory))
		return 0;
	for (; count < enough && ring_next(ring, &arrival); count += arrival.count) {
		const uint32_t qpn = arrival.slot->qpn;
		struct qp *qp = engine->qp_by_index[xr_qp_index(qpn)];

		if (likely(qp && qp->ibv.qp_num == qpn))
			qp->transport->receive(qp, &arrival, polled);
		else
			srq_refund(engine, qpn, arrival.count);
	}
	if (count)
		ring_release(ring);
	if (count < enough)
		ring_rewind(ring);
	if (count && engine->connections) {
		engine->ring_is_crowded = count >= enough && ring_is_crowded(ring);
		answer_peers(engine, polled);
	}
	return count;
}

uint32_t engine_drain_burst(struct engine *engine, const struct cq *polled)
{
	return drain_some(engine, polled, DRAIN_BURST);
}

/* For events it stops once they have fired, and leaves the rest to a poll that need not park. */
static void drain(struct engine *engine, const struct cq *polled, bool for_events)
{
	const struct ring *ring = &engine->lane.ring;
	uint64_t deadline = 0;
	uint32_t head;

	if (!ring->memory)
		return;
	head = ring_head(ring);
	while ((int32_t)(head - ring->tail.slot) > 0 && (!for_events || engine->awaiting_cqs)) {
		if (drain_some(engine, polled, for_events ? 1 : DRAIN_BURST))
			continue;
		if (!deadline)
			deadline = now_ns() + CLAIM_PATIENCE;
		else if (now_ns() > deadline)
			return;
		cpu_relax();
	}
}

void engine_drain(struct engine *engine)
{
	drain(engine, NULL, false);
}

void engine_drain_for(struct engine *engine, const struct cq *polled)
{
	drain(engine, polled, false);
}

void engine_fire_events(struct engine *engine)
{
	/* Its peers wait for the rest, for which XDP has given its last hint. */
	drain(engine, NULL, !engine->connections || !engine->awaiting_cqs);
}

void engine_watch_connections(struct engine *engine)
{
	/* First without hints, which would only wake this thread again. */
	engine_drain(engine);
	standby_watch(&engine->standby, &engine->lane);
	engine_drain(engine);
}

void engine_expire(struct engine *engine)
{
	const uint64_t now = now_ns();
	struct qp *qp;

	if (engine->standby.look_at && !standby_prolong_rest(&engine->standby, &engine->lane, now))
		engine_watch_connections(engine);
	/* While it rests, its next look is soon enough. */
	if (engine->first_deadline > now && !engine->standby.look_at)
		timer_wake_by(&engine->lane.timer, engine->first_deadline);
	if (!engine->first_deadline || engine->first_deadline > now)
		return;
	/* The answers may be here. */
	engine_drain(engine);
	engine->first_deadline = 0;
	engine->next_expiry = now + engine->timed_count * EXPIRY_INTERVAL_PER_QP;
	LIST_FOREACH(qp, &engine->timed, on_timed)
		qp->transport->expire(qp, now);
}

static void fail_qps_of_overrun_cqs(struct engine *engine)
{
	struct qp *qp;

	LIST_FOREACH(qp, &engine->qps, on_engine) {
		if (qp->state == IBV_QPS_RESET || qp->state == IBV_QPS_ERR ||
		    !(to_cq(qp->ibv.send_cq)->overrun || to_cq(qp->ibv.recv_cq)->overrun))
			continue;
		qp_raise(qp, IBV_EVENT_QP_FATAL);
		qp_fail(qp, IBV_QPS_ERR);
	}
}

void engine_catch_up(struct engine *engine)
{
	batch_flush(&engine->lane.batch);
	engine_drain(engine);
	while (engine->cq_overran) {
		engine->cq_overran = false;
		fail_qps_of_overrun_cqs(engine);
	}
}

void engine_take_hints(struct engine *engine)
{
	if (!hints_take(&engine->lane.hints))
		return;
	if (engine->connections && !engine->standby.look_at &&
	    (engine->awaiting_cqs || !standby_begin_rest(&engine->standby, &engine->lane)))
		engine_watch_connections(engine);
	engine_fire_events(engine);
	if (!engine->awaiting_cqs)
		return;
	cqs_renew_hints(engine);
	engine_fire_events(engine);
}

static uint64_t flush_up_to(struct engine *engine, uint64_t ticket)
{
	ENGINE_LOCKED(engine);
	struct batch *batch = &engine->lane.batch;

	if (batch_has_reported(batch, ticket))
		return 0;
	batch_flush(batch);
	return batch_has_reported(batch, ticket) ? now_ns() : batch->resume_at;
}

bool engine_await_link(struct engine *engine, uint64_t ticket)
{
	const uint64_t resume_at = flush_up_to(engine, ticket), latest = now_ns() + LONGEST_PAUSE;

	pause_until(XR_MIN(resume_at, latest));
	return resume_at;
}

static uint64_t take_ticket(struct engine *engine, const struct sender *sender,
			    const struct route *route)
{
	ENGINE_LOCKED(engine);

	return batch_ticket(&engine->lane.batch, sender, route);
}

void engine_settle(struct engine *engine, const struct sender *sender, const struct route *route)
{
	const uint64_t ticket = take_ticket(engine, sender, route);

	while (engine_await_link(engine, ticket))
		;
}

static void set_paused(struct qp *qp, bool paused)
{
	ENGINE_LOCKED(qp->engine);

	qp->paused = paused;
	engine_release_sends(qp->engine);
}

void qp_pause(struct qp *qp, bool paused)
{
	set_paused(qp, paused);
	if (paused)
		engine_settle(qp->engine, &qp->sender, NULL);
}
