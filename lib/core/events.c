// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/doorbell.h"
#include "core/events.h"
#include "core/progress.h"
#include "os/descriptor.h"

/* A thread that waits for a channel, and for the hints of those engines. */
struct sleeper {
	struct context *context;
	uint32_t engines;
	struct pollfd fds[1 + XR_CONTEXT_LANES];
	size_t count;
};

int req_notify_cq(struct ibv_cq *ibv_cq, int solicited_only)
{
	struct context *context = to_context(ibv_cq->context);
	struct cq *cq = to_cq(ibv_cq);

	if (!ibv_cq->channel)
		return 0;
	{
		QUEUE_LOCKED(cq);

		/* What has arrived already raises no event; a send that is only now rung does. */
		FOR_EACH_ENGINE(engine, context, cq->receiving_engines)
			engine_drain_for(engine, cq);
		cq_arm(cq, solicited_only);
		FOR_EACH_ENGINE(engine, context, cq->engines) {
			batch_flush(&engine->lane.batch);
			engine_fire_events(engine);
			/* What came while the progress thread rested gave no hint. */
			if (engine->connections)
				engine_drain(engine);
		}
	}
	doorbell_tend_deferred(context, 0, true);
	return 0;
}

static int collect(struct channel *channel, struct notifier **notifier)
{
	channel_begin_collecting(channel);
	doorbell_tend_deferred(context_of(channel), channel->engines, true);
	FOR_EACH_ENGINE(engine, context_of(channel), channel->engines) {
		ENGINE_LOCKED(engine);

		batch_flush(&engine->lane.batch);
		engine_take_hints(engine);
	}
	return channel_collect(channel, notifier);
}

/* XDP then wakes this thread itself, and not the progress thread to wake it in turn. */
static void take_over_hints(struct sleeper *sleeper, uint32_t engines)
{
	FOR_EACH_ENGINE(engine, sleeper->context, engines) {
		ENGINE_LOCKED(engine);

		if (engine->lane.hints.fd < 0)
			continue;
		if (!engine->sleepers++)
			engine_watch_hints(engine, false);
		sleeper->engines |= engine->bit;
		sleeper->fds[sleeper->count++] =
			(struct pollfd){ engine->lane.hints.fd, POLLIN, 0 };
	}
}

static void hand_back_hints(void *argument)
{
	const struct sleeper *sleeper = argument;

	FOR_EACH_ENGINE(engine, sleeper->context, sleeper->engines) {
		ENGINE_LOCKED(engine);

		if (!--engine->sleepers)
			engine_watch_hints(engine, true);
	}
}

static int sleep_on_channel(struct channel *channel, struct notifier **notifier)
{
	struct sleeper sleeper = { context_of(channel), 0, { { channel->ibv.fd, POLLIN, 0 } }, 1 };
	int error;

	take_over_hints(&sleeper, channel->engines);
	pthread_cleanup_push(hand_back_hints, &sleeper);
	do
		error = sleep_on(sleeper.fds, sleeper.count) ?: collect(channel, notifier);
	while (error == EAGAIN && !check_may_sleep(channel->ibv.fd));
	pthread_cleanup_pop(true);
	return error;
}

int get_cq_event(struct channel *channel, struct ibv_cq **ibv_cq, void **cq_context)
{
	struct notifier *notifier = NULL;
	int error = context_of(channel)->inherited ? EIO : collect(channel, &notifier);

	if (error == EAGAIN)
		error = check_may_sleep(channel->ibv.fd) ?: sleep_on_channel(channel, &notifier);
	if (error)
		return error;
	*ibv_cq = &container_of(notifier, struct cq, notifier)->ibv;
	*cq_context = (*ibv_cq)->cq_context;
	return 0;
}

int get_async_event(struct context *context, struct ibv_async_event *event)
{
	struct pollfd readable = { context->async.flag.fd, POLLIN, 0 };
	int error = context->inherited ? EIO : 0;

	while (!error) {
		FOR_EACH_ENGINE(engine, context, all_engines(context)) {
			ENGINE_LOCKED(engine);

			engine_catch_up(engine);
		}
		error = async_take(&context->async, event);
		if (error != EAGAIN)
			break;
		error = check_may_sleep(readable.fd) ?: sleep_on(&readable, 1);
	}
	return error;
}
