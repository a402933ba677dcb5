// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lane/timer.h"
#include "os/clock.h"

#define LONGEST_IDLE (100 * MICROSECOND)
/* Setting the timer is a system call, so it is pushed back only once it is this near. */
#define MARGIN (30 * MICROSECOND)

static void set(struct timer *timer, uint64_t due)
{
	if (due != timer->due)
		alarm_set(timer->fd, due);
	timer->due = due;
}

void timer_wake_by(struct timer *timer, uint64_t deadline)
{
	if (!timer->deadline || deadline < timer->deadline)
		timer->deadline = deadline;
	if (!timer->due || deadline < timer->due)
		set(timer, deadline);
}

void timer_wake_when_idle(struct timer *timer, uint64_t now, uint64_t grace)
{
	const uint64_t latest = now + LONGEST_IDLE + grace;

	if (timer->due < now + MARGIN || timer->due > latest)
		set(timer, XR_MIN(latest, timer->deadline ?: UINT64_MAX));
}

void timer_clear(struct timer *timer)
{
	timer->due = timer->deadline = 0;
}
