// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/standby.h"
#include "os/clock.h"

/* A peer waits at most twice this long when the polls stop. */
#define LOOK_INTERVAL MILLISECOND
/* Needless hints before a rest; doubled for each mistake. */
#define PATIENCE 4U
#define MOST_MISTAKES 10U

void standby_watch(struct standby *standby, struct lane *lane)
{
	standby->look_at = 0;
	hints_ask(&lane->hints, &lane->tap.shared->connections_armed, XR_ARMED_ANY);
}

void standby_mute(struct lane *lane)
{
	__atomic_store_n(&lane->tap.shared->connections_armed, 0, __ATOMIC_RELAXED);
}

static void rest(struct standby *standby, struct lane *lane, uint64_t now)
{
	standby->poll_took = false;
	standby->look_at = now + LOOK_INTERVAL;
	timer_wake_by(&lane->timer, standby->look_at);
}

bool standby_begin_rest(struct standby *standby, struct lane *lane)
{
	standby->needless = standby->poll_took ? standby->needless + 1 : 0;
	standby->poll_took = false;
	if (standby->needless < PATIENCE << standby->mistakes)
		return false;
	standby->needless = 0;
	standby_mute(lane);
	rest(standby, lane, now_ns());
	return true;
}

bool standby_prolong_rest(struct standby *standby, struct lane *lane, uint64_t now)
{
	if (now < standby->look_at) {
		timer_wake_by(&lane->timer, standby->look_at);
		return true;
	}
	if (standby->poll_took) {
		rest(standby, lane, now);
		return true;
	}
	if (lane->ring.memory && ring_head(&lane->ring) != lane->ring.tail.slot)
		standby->mistakes = XR_MIN(standby->mistakes + 1, MOST_MISTAKES);
	else if (standby->mistakes)
		standby->mistakes--;
	return false;
}
