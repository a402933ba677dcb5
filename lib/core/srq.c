// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/srq.h"

static bool count_srq(struct context *context, int change)
{
	LOCKED(&context->mutex);

	if (context->srq_count + change > MAX_SRQS)
		return false;
	context->srq_count += change;
	return true;
}

struct ibv_srq *srq_create(struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	struct context *context = to_context(pd->context);
	const uint32_t max_wr = init->attr.max_wr, max_sge = XR_MAX(init->attr.max_sge, 1);
	struct srq *srq;

	if (!max_wr || max_wr > MAX_WR || max_sge > MAX_SGE)
		return fail_null(EINVAL);
	if (!count_srq(context, 1))
		return fail_null(ENOMEM);
	srq = allocate_lines(sizeof(*srq));
	if (!srq || receive_queue_init(&srq->queue, pd, max_wr, max_sge)) {
		count_srq(context, -1);
		free(srq);
		return fail_null(ENOMEM);
	}
	init->attr.max_sge = max_sge;
	srq->ibv = (struct ibv_srq){
		.context = pd->context,
		.srq_context = init->srq_context,
		.pd = pd,
		.handle = srq->queue.index,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.cond = PTHREAD_COND_INITIALIZER,
	};
	srq->engine = context->engines[0];
	to_pd(pd)->users++;
	QUEUE_LOCKED(srq);
	receive_queue_offer(&srq->queue, srq->engine);
	return &srq->ibv;
}

/*
 * While a limit is armed the progress thread drains the ring: the program may only be waiting. It
 * does that for connections anyway.
 */
void srq_set_limit(struct srq *srq, uint32_t limit)
{
	if (srq->takes_datagrams)
		srq->engine->srq_limits += !!limit - !!srq->queue.limit;
	srq->queue.limit = limit;
	if (limit && srq->takes_datagrams)
		engine_wake(srq->engine);
}

void srq_reach_limit(struct srq *srq)
{
	srq_set_limit(srq, 0);
	async_raise(&context_of(srq)->async, IBV_EVENT_SRQ_LIMIT_REACHED, srq,
		    &srq->async_events_given);
}

void srq_attach(struct srq *srq, struct engine *engine)
{
	pthread_mutex_t *held[2];
	uint32_t limit;

	engines_lock_both(srq->engine, engine, held);
	limit = srq->queue.limit;
	srq_set_limit(srq, 0);
	srq->engine = engine;
	srq->attached = true;
	engine->queues++;
	receive_queue_offer(&srq->queue, engine);
	srq_set_limit(srq, limit);
	engines_unlock_both(held);
}

void srq_note_datagram_qp(struct srq *srq)
{
	const uint32_t limit = srq->queue.limit;

	srq_set_limit(srq, 0);
	srq->takes_datagrams = true;
	srq_set_limit(srq, limit);
}

void srq_note_destroyed_qp(struct engine *engine, uint32_t qpn, struct srq *srq)
{
	const uint32_t index = engine->destroyed_count++ % REMEMBERED_QPS;

	engine->destroyed[index].qpn = qpn;
	engine->destroyed[index].shared_queue = srq ? &srq->queue : NULL;
}

void srq_refund(struct engine *engine, uint32_t qpn, uint32_t count)
{
	for (uint32_t age = 1; age <= REMEMBERED_QPS; age++) {
		const uint32_t index = (engine->destroyed_count - age) % REMEMBERED_QPS;

		if (engine->destroyed[index].qpn != qpn)
			continue;
		if (engine->destroyed[index].shared_queue)
			grant_credits(engine->destroyed[index].shared_queue, count);
		return;
	}
}

static void leave_engine(struct srq *srq)
{
	QUEUE_LOCKED(srq);
	struct engine *engine = srq->engine;

	srq_set_limit(srq, 0);
	for (uint32_t index = 0; srq->attached && index < REMEMBERED_QPS; index++)
		if (engine->destroyed[index].shared_queue == &srq->queue)
			engine->destroyed[index].shared_queue = NULL;
	receive_queue_free(&srq->queue, engine);
	engine->queues -= srq->attached;
}

int srq_destroy(struct srq *srq)
{
	struct context *context = context_of(srq);

	if (srq->users)
		return EBUSY;
	leave_engine(srq);
	count_srq(context, -1);
	async_forget(&context->async, srq);
	context_await_acks(context, &srq->ibv.mutex, &srq->ibv.cond, &srq->ibv.events_completed,
			   srq->async_events_given);
	to_pd(srq->ibv.pd)->users--;
	free(srq);
	return 0;
}
