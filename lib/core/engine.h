/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An engine is a lane and the queues that it serves, under one lock. Threads whose QPs share no CQ
 * and no SRQ get an engine each, and so never meet.
 */
#ifndef XROCE_LIB_CORE_ENGINE_H
#define XROCE_LIB_CORE_ENGINE_H

#include "core/context.h"
#include "core/standby.h"

/* A late message finds its QP among this many that were destroyed last. */
#define REMEMBERED_QPS 4096

/* What an engine leaves to the monitor, since the message path never asks the service. */
enum work_item {
	WORK_REPORT_STATES = 1 << 0,
	WORK_CHECK_SOURCE = 1 << 1,
	WORK_GROW_RING = 1 << 2,
	WORK_LOSE_PORT = 1 << 3,
	WORK_OPEN_TRAINS = 1 << 4,
};

struct engine {
	pthread_mutex_t *_Atomic lock; /* changes only under setup, and while it is held */
	struct context *context;
	uint32_t bit; /* in a set of engines */
	LIST_HEAD(, qp) qps; /* changes under setup too */
	TAILQ_HEAD(, qp) holding; /* those that hold sends back */
	LIST_HEAD(, qp) timed; /* those that have a deadline */
	uint32_t timed_count;
	uint32_t connections; /* its RC and UC QPs; changes under setup too */
	uint64_t first_deadline; /* none is earlier; 0 if there is none */
	uint64_t next_expiry; /* at the earliest */
	struct standby standby;
	bool ring_is_crowded;
	bool replies; /* the program's last post followed a receive */
	atomic_bool adopted; /* by a service that does not hold its tap */
	LIST_HEAD(, cq) armed;
	unsigned int awaiting_cqs; /* armed ones that it receives for */
	uint32_t empty_polls;
	unsigned int srq_limits; /* that are armed */
	unsigned int sleepers; /* the program's threads that wait for the hints themselves */
	bool cq_overran;
	bool sends; /* with setup: a QP of it has been in RTS */
	struct lane lane;

	atomic_uint queues; /* the CQs and SRQs that it serves */
	atomic_uint work; /* enum work_item */
	uint64_t ring_messages; /* that the receive ring should hold */
	uint32_t blocks_in_doubt; /* with setup: of a ring that a dying service may have made */
	uint32_t swept_at; /* the ring's tail */
	uint32_t destroyed_count;
	struct {
		uint32_t qpn;
		struct receive_queue *shared_queue;
	} destroyed[REMEMBERED_QPS];
	struct qp *qp_by_index[XR_PORT_QPS];
};

/* Returns the lock that it took: the engine may be given another meanwhile. */
XR_INLINE pthread_mutex_t *engine_lock(const struct engine *engine)
{
	for (;;) {
		pthread_mutex_t *lock = engine->lock;

		pthread_mutex_lock(lock);
		if (likely(lock == engine->lock))
			return lock;
		pthread_mutex_unlock(lock);
	}
}

/* For a CQ or an SRQ, which moves to another engine with its first QP. */
XR_INLINE pthread_mutex_t *queue_lock(struct engine *_Atomic *home)
{
	for (;;) {
		const struct engine *engine = *home;
		pthread_mutex_t *lock = engine_lock(engine);

		if (likely(engine == *home))
			return lock;
		pthread_mutex_unlock(lock);
	}
}

/* Both last to the end of the block. */
#define ENGINE_LOCKED(which) SCOPED(pthread_mutex_t *, engine_lock(which), scope_unlock)
#define QUEUE_LOCKED(queue) SCOPED(pthread_mutex_t *, queue_lock(&(queue)->engine), scope_unlock)

XR_INLINE uint32_t all_engines(const struct context *context)
{
	return (1U << context->engine_count) - 1;
}

/* A break in it acts as a continue. */
#define FOR_EACH_ENGINE(name, context, set)                                                        \
	for (uint32_t name##_left = (set); name##_left; name##_left &= name##_left - 1)            \
		for (struct engine * (name) = (context)->engines[__builtin_ctz(name##_left)];      \
		     (name); (name) = NULL)

/* The first of a context, or with setup another. */
int engine_open(struct context *context, unsigned int device);
void engine_close(struct engine *engine);

/* With setup: the engine for a QP that shares no queue with another. */
struct engine *engine_choose(struct context *context);

/* With setup: from now on the two have one lock. */
void engines_join(struct engine *a, struct engine *b);

/* With setup. */
void engines_lock_both(const struct engine *a, const struct engine *b, pthread_mutex_t *held[2]);
void engines_unlock_both(pthread_mutex_t *held[2]);

/* With setup: lets XDP wake the engine. */
int engine_open_hints(struct engine *engine);

/* With setup: asks the present service for a train tap. Without one, all goes by clones. */
void engine_open_trains(struct engine *engine);

/* Locked: whether it is the progress thread that the hints wake. */
int engine_watch_hints(struct engine *engine, bool watch);

void engine_queue_work(struct engine *engine, enum work_item item);

/* Locked: has the progress thread look at once. */
void engine_wake(struct engine *engine);

/* What the progress thread's epoll reports: an engine's index, and this for its timer. */
#define ENGINE_TIMER_FIRED XR_CONTEXT_LANES

#endif
