// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/cq.h"
#include "os/log.h"

static bool size_is_valid(int64_t cqe)
{
	return cqe > 0 && cqe <= MAX_CQE;
}

static struct completion *allocate_entries(uint32_t cqe)
{
	return aligned_alloc(XR_CACHE_LINE, power_of_two_above(cqe) * sizeof(struct completion));
}

static int take_index(struct context *context)
{
	LOCKED(&context->mutex);

	return index_take(&context->cq_indices);
}

static void free_index(struct context *context, uint32_t index)
{
	LOCKED(&context->mutex);

	index_free(&context->cq_indices, index);
}

struct cq *cq_create(struct context *context, const struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_context *ibv_context = &context->verbs.context;
	struct cq *cq;
	int index;

	if (!size_is_valid(attr->cqe) ||
	    attr->comp_vector >= (uint32_t)ibv_context->num_comp_vectors ||
	    (attr->channel && attr->channel->context != ibv_context))
		return fail_null(EINVAL);
	cq = allocate_lines(sizeof(*cq));
	if (!cq)
		return NULL;
	cq->entries = allocate_entries(attr->cqe);
	index = cq->entries ? take_index(context) : -1;
	if (index < 0) {
		free(cq->entries);
		free(cq);
		return fail_null(ENOMEM);
	}
	cq->ibv = (struct ibv_cq){
		.context = ibv_context,
		.channel = attr->channel,
		.cq_context = attr->cq_context,
		.handle = index,
		.cqe = attr->cqe,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.cond = PTHREAD_COND_INITIALIZER,
	};
	cq->engine = context->engines[0];
	cq->mask = power_of_two_above(attr->cqe) - 1;
	pthread_mutex_init(&cq->polling, NULL);
	if (attr->channel)
		channel_add(to_channel(attr->channel));
	return cq;
}

static uint32_t *armed_word(const struct cq *cq, const struct engine *engine)
{
	return &engine->lane.tap.shared->armed[cq->ibv.handle];
}

static void ask_for_hint(const struct cq *cq, const struct engine *engine)
{
	hints_ask(&engine->lane.hints, armed_word(cq, engine), cq->armed);
}

void cq_arm(struct cq *cq, bool solicited_only)
{
	const bool was_armed = cq->armed;

	if (!was_armed)
		LIST_INSERT_HEAD(&cq->engine->armed, cq, on_armed);
	cq->armed = XR_MAX(cq->armed, solicited_only ? XR_ARMED_SOLICITED : XR_ARMED_ANY);
	FOR_EACH_ENGINE(engine, context_of(cq), cq->receiving_engines) {
		engine->awaiting_cqs += !was_armed;
		if (engine->standby.look_at)
			standby_watch(&engine->standby, &engine->lane);
		ask_for_hint(cq, engine);
	}
}

static void disarm(struct cq *cq)
{
	if (!cq->armed)
		return;
	LIST_REMOVE(cq, on_armed);
	cq->armed = 0;
	FOR_EACH_ENGINE(engine, context_of(cq), cq->receiving_engines) {
		engine->awaiting_cqs--;
		__atomic_store_n(armed_word(cq, engine), 0, __ATOMIC_RELAXED);
	}
}

void cq_fire(struct cq *cq)
{
	disarm(cq);
	channel_fire(to_channel(cq->ibv.channel), &cq->notifier);
}

void cqs_renew_hints(struct engine *engine)
{
	struct cq *cq;

	FOR_EACH_ENGINE(home, engine->context, all_engines(engine->context)) {
		if (home->lock != engine->lock)
			continue;
		LIST_FOREACH(cq, &home->armed, on_armed)
			if (cq->receiving_engines & engine->bit &&
			    !__atomic_load_n(armed_word(cq, engine), __ATOMIC_RELAXED))
				ask_for_hint(cq, engine);
	}
}

void cq_attach(struct cq *cq, struct engine *engine, bool receives)
{
	pthread_mutex_t *held[2];
	uint8_t armed;

	if (cq->engines)
		engines_join(cq->engine, engine);
	engines_lock_both(cq->engine, engine, held);
	armed = cq->armed;
	disarm(cq);
	if (!cq->engines)
		cq->engine = engine;
	engine->queues += !(cq->engines & engine->bit) && !cq->internal;
	cq->engines |= engine->bit;
	cq->receiving_engines |= receives ? engine->bit : 0;
	if (cq->ibv.channel)
		to_channel(cq->ibv.channel)->engines |= engine->bit;
	if (armed)
		cq_arm(cq, armed == XR_ARMED_SOLICITED);
	/* What arrived while it was not armed gave no hint. */
	FOR_EACH_ENGINE(each, context_of(cq), armed ? cq->receiving_engines : 0)
		engine_wake(each);
	engines_unlock_both(held);
}

int cq_resize(struct cq *cq, int cqe)
{
	struct completion *entries;
	uint32_t mask;

	if (!size_is_valid(cqe) || cq_count(cq) > (uint32_t)cqe)
		return EINVAL;
	entries = allocate_entries(cqe);
	if (!entries)
		return ENOMEM;
	mask = power_of_two_above(cqe) - 1;
	for (uint32_t i = cq->tail; i != cq->head; i++)
		entries[i & mask] = cq->entries[i & cq->mask];
	free(cq->entries);
	cq->entries = entries;
	cq->mask = mask;
	cq->ibv.cqe = cqe;
	return 0;
}

static void leave_engines(struct cq *cq)
{
	QUEUE_LOCKED(cq);

	disarm(cq);
	FOR_EACH_ENGINE(engine, context_of(cq), cq->engines)
		engine->queues -= !cq->internal;
}

int cq_destroy(struct cq *cq)
{
	struct context *context = context_of(cq);
	struct ibv_cq *ibv = &cq->ibv;

	if (cq->users)
		return EBUSY;
	leave_engines(cq);
	if (ibv->channel)
		channel_remove(to_channel(ibv->channel), &cq->notifier);
	async_forget(&context->async, cq);
	free_index(context, ibv->handle);
	context_await_acks(context, &ibv->mutex, &ibv->cond, &ibv->comp_events_completed,
			   cq->notifier.given);
	context_await_acks(context, &ibv->mutex, &ibv->cond, &ibv->async_events_completed,
			   cq->async_events_given);
	free(cq->entries);
	free(cq);
	return 0;
}

/* This is the middle of some QP's work, so engine_catch_up() fails the CQ's QPs later. */
void cq_overflow(struct cq *cq)
{
	struct context *context = context_of(cq);

	if (cq->overrun || cq->ignores_overrun)
		return;
	debug("a completion queue of %d entries overran", cq->ibv.cqe);
	cq->overrun = true;
	async_raise(&context->async, IBV_EVENT_CQ_ERR, cq, &cq->async_events_given);
	FOR_EACH_ENGINE(engine, context, cq->engines) {
		engine->cq_overran = true;
		engine_wake(engine);
	}
}

void cq_purge(struct cq *cq, uint32_t qpn)
{
	uint32_t kept = cq->tail;

	for (uint32_t i = cq->tail; i != cq->head; i++) {
		const struct completion *entry = &cq->entries[i & cq->mask];

		if (entry->wc.qp_num != qpn)
			cq->entries[kept++ & cq->mask] = *entry;
		else if (entry->wc.opcode & IBV_WC_RECV)
			free(entry->parked);
	}
	cq->head = kept;
}
