// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <sys/epoll.h>

#include "core/progress.h"
#include "core/progress_thread.h"

#define SRQ_LIMIT_INTERVAL MILLISECOND
/* About what it costs to go to sleep and be woken. */
#define LINGER (50 * MICROSECOND)
/* The other lanes, and the timers, wait meanwhile. */
#define LONGEST_TURN (50 * MICROSECOND)

/* Returns when to look again if that is too soon for the timer, or 0. */
static uint64_t tend(struct engine *engine, bool timer_fired)
{
	ENGINE_LOCKED(engine);
	struct batch *batch = &engine->lane.batch;
	const uint64_t rung_at = batch->rung_at;

	engine_take_hints(engine);
	if (!timer_fired)
		return 0;
	timer_clear(&engine->lane.timer);
	if (batch->count || !engine->standby.look_at)
		batch->streak = 0;
	engine_expire(engine);
	engine_release_sends(engine);
	batch_flush(batch);
	engine_fire_events(engine);
	if (engine->srq_limits || engine->cq_overran)
		engine_catch_up(engine);
	if (engine->srq_limits)
		timer_wake_by(&engine->lane.timer, now_ns() + SRQ_LIMIT_INTERVAL);
	/* It keeps a fast link busy, until it finds that the program's own calls do. */
	return batch->rung_at != rung_at && batch->resume_at < batch->rung_at + SHORTEST_SLEEP
		       ? batch->resume_at
		       : 0;
}

/* False once it has left the connections to XDP's hints again, or to the program. */
static bool look_for_more(struct engine *engine, uint64_t *now)
{
	ENGINE_LOCKED(engine);
	struct standby *standby = &engine->standby;
	const bool is_wanted = standby->more_expected && !standby->poll_took &&
			       !standby->needless && !standby->look_at && !engine->sleepers &&
			       !engine->awaiting_cqs;

	if (!is_wanted && !standby->lingers_until)
		return false;
	*now = now_ns();
	if (!standby->lingers_until) {
		standby->lingers_until = *now + LINGER;
		standby_mute(&engine->lane);
	}
	if (is_wanted && engine_drain_burst(engine, NULL))
		standby->lingers_until = now_ns() + LINGER;
	if (is_wanted && *now < standby->lingers_until)
		return true;
	standby->more_expected = false;
	standby->lingers_until = 0;
	engine_watch_connections(engine);
	return false;
}

/* True if its turn has ended first. */
static bool linger(struct engine *engine)
{
	for (uint64_t now, end = 0; look_for_more(engine, &now); cpu_relax()) {
		end = end ?: now + LONGEST_TURN;
		if (now > end)
			return true;
	}
	return false;
}

static void run(void *argument)
{
	struct context *context = argument;
	struct epoll_event events[2 * XR_CONTEXT_LANES];
	uint64_t again[XR_CONTEXT_LANES] = { 0 };
	uint32_t busy = 0, lingering = 0;

	while (!context->closing) {
		int count = epoll_wait(context->progress_epoll, events, XR_ARRAY_SIZE(events),
				       busy | lingering ? 0 : -1);
		uint32_t hinted = lingering, due = 0;

		/* The program has closed descriptors that are not its own. */
		if (count < 0 && errno != EINTR)
			return;
		while (count-- > 0) {
			const uint32_t tag = events[count].data.u32;

			*(tag & ENGINE_TIMER_FIRED ? &due : &hinted) |= 1U
									<< tag % XR_CONTEXT_LANES;
		}
		FOR_EACH_ENGINE(engine, context, (hinted | due | busy) & all_engines(context)) {
			uint64_t *at = &again[__builtin_ctz(engine->bit)];

			pause_until(*at);
			*at = tend(engine, (due | busy) & engine->bit);
			lingering &= ~engine->bit;
			if (hinted & engine->bit && linger(engine))
				lingering |= engine->bit;
			busy = *at ? busy | engine->bit : busy & ~engine->bit;
		}
	}
}

int progress_thread_start(struct context *context)
{
	return thread_start(&context->progress, "xroce-progress", run, context);
}

static bool wake(struct engine *engine)
{
	ENGINE_LOCKED(engine);
	struct timer *timer = &engine->lane.timer;

	timer->due = timer->deadline = now_ns();
	return alarm_set(timer->fd, timer->due);
}

bool progress_thread_stop(struct context *context)
{
	if (context->progress.started && !wake(context->engines[0]))
		return false;
	thread_join(&context->progress);
	return true;
}
