// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <sys/epoll.h>

#include "core/engine.h"
#include "os/clock.h"
#include "os/log.h"

void engine_queue_work(struct engine *engine, enum work_item item)
{
	if (!(atomic_fetch_or(&engine->work, item) & item))
		alarm_set(engine->context->monitor_alarm, now_ns());
}

void engine_wake(struct engine *engine)
{
	timer_wake_by(&engine->lane.timer, now_ns());
}

static void source_missing(struct batch *batch)
{
	engine_queue_work(container_of(batch, struct engine, lane.batch), WORK_CHECK_SOURCE);
}

static void port_lost(struct batch *batch)
{
	engine_queue_work(container_of(batch, struct engine, lane.batch), WORK_LOSE_PORT);
}

static int watch(const struct engine *engine, int operation, int fd, uint32_t events, uint32_t tag)
{
	struct epoll_event event = { events, { .u32 = __builtin_ctz(engine->bit) | tag } };

	return epoll_ctl(engine->context->progress_epoll, operation, fd, &event) ? errno : 0;
}

int engine_watch_hints(struct engine *engine, bool watches)
{
	return watch(engine, watches ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, engine->lane.hints.fd,
		     EPOLLIN, 0);
}

int engine_open_hints(struct engine *engine)
{
	struct hints hints = { .fd = -1 };
	int error;

	if (engine->lane.hints.fd >= 0)
		return 0;
	error = hints_open(&hints, &engine->lane.connection);
	if (error)
		return error;
	error = watch(engine, EPOLL_CTL_ADD, hints.fd, EPOLLIN, 0);
	if (error) {
		hints_destroy(&hints, &engine->lane.connection);
		return error;
	}
	ENGINE_LOCKED(engine);
	engine->lane.hints = hints;
	return 0;
}

void engine_open_trains(struct engine *engine)
{
	struct xr_call call = { .operation = XR_OPEN_TRAINS };

	if (connection_call_once(&engine->lane.connection, &call))
		return;
	ENGINE_LOCKED(engine);
	tap_set_train_fd(&engine->lane.tap, call.passed.fd[0]);
	engine->lane.tap.shared->train_epoch = call.result.number;
}

void engine_close(struct engine *engine)
{
	lane_close(&engine->lane);
	free(engine);
}

int engine_open(struct context *context, unsigned int device)
{
	static const struct batch_ops ops = { source_missing, port_lost };
	const unsigned int index = context->engine_count;
	struct engine *engine = calloc(1, sizeof(*engine));
	int error;

	if (!engine)
		return ENOMEM;
	engine->context = context;
	engine->lock = &context->engine_locks[index].mutex;
	engine->bit = 1U << index;
	TAILQ_INIT(&engine->holding);
	error = lane_open(&engine->lane, device, index ? &context->engines[0]->lane : NULL, &ops);
	if (error) {
		free(engine);
		return error;
	}
	error = watch(engine, EPOLL_CTL_ADD, engine->lane.timer.fd, EPOLLIN | EPOLLET,
		      ENGINE_TIMER_FIRED);
	if (error) {
		engine_close(engine);
		return error;
	}
	context->engines[index] = engine;
	context->engine_count++;
	/* The monitor has one more connection to watch. */
	alarm_set(context->monitor_alarm, now_ns());
	return 0;
}

void engines_lock_both(const struct engine *a, const struct engine *b, pthread_mutex_t *held[2])
{
	held[0] = XR_MIN(a->lock, b->lock);
	held[1] = XR_MAX(a->lock, b->lock);
	pthread_mutex_lock(held[0]);
	if (held[1] != held[0])
		pthread_mutex_lock(held[1]);
}

void engines_unlock_both(pthread_mutex_t *held[2])
{
	if (held[1] != held[0])
		pthread_mutex_unlock(held[1]);
	pthread_mutex_unlock(held[0]);
}

void engines_join(struct engine *a, struct engine *b)
{
	pthread_mutex_t *held[2];

	engines_lock_both(a, b, held);
	FOR_EACH_ENGINE(engine, a->context, all_engines(a->context))
		if (engine->lock == held[1])
			engine->lock = held[0];
	engines_unlock_both(held);
}

static unsigned int engines_with(const struct context *context, const pthread_mutex_t *lock)
{
	unsigned int count = 0;

	FOR_EACH_ENGINE(engine, context, all_engines(context))
		count += engine->lock == lock;
	return count;
}

/* For an engine that serves no queue. If it shares its lock, another must be unused. */
static void take_own_lock(struct engine *engine)
{
	struct context *context = engine->context;
	unsigned int unused = 0;

	if (engines_with(context, engine->lock) == 1)
		return;
	while (engines_with(context, &context->engine_locks[unused].mutex))
		unused++;
	ENGINE_LOCKED(engine);
	engine->lock = &context->engine_locks[unused].mutex;
}

struct engine *engine_choose(struct context *context)
{
	struct engine *least = context->engines[0];

	FOR_EACH_ENGINE(engine, context, all_engines(context))
		if (engine->queues < least->queues)
			least = engine;
	if (!least->queues) {
		take_own_lock(least);
	} else if (context->engine_count < context->engine_limit && !context->gone) {
		int error = engine_open(context, context->control->device);

		if (!error)
			return context->engines[context->engine_count - 1];
		debug("sharing a lane, as no other can be opened: %s", strerror(error));
	}
	return least;
}
