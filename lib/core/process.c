// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/process.h"
#include "core/progress.h"
#include "os/descriptor.h"

/* exit() may come from a signal handler that interrupted a lock's holder. */
#define EXIT_PATIENCE (100 * MILLISECOND)

/* Before any lock of a context. */
static pthread_mutex_t contexts_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct fork_lock fork_lock = { .mutex = &contexts_mutex };
static LIST_HEAD(, context) contexts;

void context_init_locks(struct context *context)
{
	pthread_mutex_init(&context->setup, NULL);
	pthread_mutex_init(&context->mutex, NULL);
	for (unsigned int i = 0; i < XR_CONTEXT_LANES; i++)
		pthread_mutex_init(&context->engine_locks[i].mutex, NULL);
}

void process_add(struct context *context)
{
	LOCKED(&contexts_mutex);

	LIST_INSERT_HEAD(&contexts, context, on_process);
}

void process_remove(struct context *context)
{
	LOCKED(&contexts_mutex);

	LIST_REMOVE(context, on_process);
}

/* Those that nobody holds while asking the service, which fork() must not wait for. */
static void before_fork(void)
{
	struct context *context;
	struct channel *channel;

	if (!lock_for_fork(&fork_lock))
		return;
	LIST_FOREACH(context, &contexts, on_process) {
		for (unsigned int i = 0; i < context->engine_limit; i++)
			pthread_mutex_lock(&context->engine_locks[i].mutex);
		pthread_mutex_lock(&context->mutex);
		LIST_FOREACH(channel, &context->channels, on_context)
			pthread_mutex_lock(&channel->mutex);
		pthread_mutex_lock(&context->async.mutex);
	}
}

static void after_fork(void)
{
	struct context *context;
	struct channel *channel;

	if (!fork_lock.held)
		return;
	LIST_FOREACH(context, &contexts, on_process) {
		pthread_mutex_unlock(&context->async.mutex);
		LIST_FOREACH(channel, &context->channels, on_context)
			pthread_mutex_unlock(&channel->mutex);
		pthread_mutex_unlock(&context->mutex);
		for (unsigned int i = 0; i < context->engine_limit; i++)
			pthread_mutex_unlock(&context->engine_locks[i].mutex);
	}
	unlock_after_fork(&fork_lock);
}

/* To a child the port is gone. */
static void disown(struct context *context)
{
	pthread_mutex_init(&context->setup, NULL);
	context->gone = context->inherited = true;
	context->progress.started = context->monitor.started = false;
	close_if_open(&context->progress_epoll);
	close_if_open(&context->monitor_alarm);
	FOR_EACH_ENGINE(engine, context, all_engines(context)) {
		struct qp *qp;

		lane_disown(&engine->lane);
		LIST_FOREACH(qp, &engine->qps, on_engine)
			qp->state = IBV_QPS_ERR;
	}
}

static void in_child(void)
{
	struct context *context;
	NO_CANCEL;

	after_fork();
	LIST_FOREACH(context, &contexts, on_process)
		disown(context);
}

static __attribute__((constructor(FORK_ORDER_CORE))) void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork, in_child);
}

static void send_what_is_left(struct engine *engine)
{
	pthread_mutex_t *lock = engine->lock;

	if (!lock_within(lock, EXIT_PATIENCE))
		return;
	pthread_mutex_unlock(lock);
	engine_settle(engine, NULL, NULL);
}

static __attribute__((destructor)) void at_exit(void)
{
	struct context *context;

	if (!lock_within(&contexts_mutex, EXIT_PATIENCE))
		return;
	LIST_FOREACH(context, &contexts, on_process)
		FOR_EACH_ENGINE(engine, context, all_engines(context))
			send_what_is_left(engine);
	pthread_mutex_unlock(&contexts_mutex);
}
