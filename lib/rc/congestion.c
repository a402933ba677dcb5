// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/limits.h"
#include "os/clock.h"
#include "rc/congestion.h"

#define FIRST_WINDOW_BYTES (128 << 10)
#define SMALLEST_WINDOW 2U

/*
 * A loss has all that followed it sent again. So where round trips show a queue that is filling,
 * which is when that costs most, the window grows this much more slowly.
 */
#define LONG_QUEUE (500 * MICROSECOND)
#define CAUTION 4

void congestion_init(struct congestion *congestion, uint32_t mtu)
{
	const uint32_t largest = XR_MIN(QP_WINDOW_BYTES / mtu, QP_WINDOW_PACKETS);

	*congestion = (struct congestion){ FIRST_WINDOW_BYTES / mtu, largest, largest,
					   .shortest_round_trip = UINT64_MAX };
}

static void measure(struct congestion *congestion, uint64_t now)
{
	const uint64_t sample = now - congestion->timed_at + 1;

	congestion->timed_psn = 0;
	congestion->round_trip = (3 * (congestion->round_trip ?: sample) + sample) / 4;
	congestion->shortest_round_trip = XR_MIN(congestion->shortest_round_trip, sample);
}

static uint32_t cost_of_step(const struct congestion *congestion)
{
	if (congestion->round_trip &&
	    congestion->round_trip > congestion->shortest_round_trip + LONG_QUEUE)
		return congestion->window < congestion->threshold ? CAUTION
								  : CAUTION * congestion->window;
	return congestion->window < congestion->threshold ? 1 : congestion->window;
}

void congestion_note_arrival(struct congestion *congestion, uint32_t count, uint64_t end_psn,
			     uint64_t now)
{
	uint32_t cost;

	if (congestion->timed_psn && end_psn > congestion->timed_psn)
		measure(congestion, now);
	if (!congestion->was_reached || congestion->window == congestion->largest)
		return;
	cost = cost_of_step(congestion);
	congestion->earned = XR_MIN(congestion->earned, cost) + count;
	if (congestion->earned < cost)
		return;
	congestion->window =
		XR_MIN(congestion->window + congestion->earned / cost, congestion->largest);
	congestion->earned %= cost;
	congestion->was_reached = false;
}

void congestion_back_off(struct congestion *congestion, uint64_t first, uint64_t end)
{
	if (first < congestion->recovered_psn)
		return;
	congestion->recovered_psn = end;
	congestion->window = congestion->threshold =
		XR_MAX(congestion->window / 2, SMALLEST_WINDOW);
	congestion->earned = 0;
}

void congestion_collapse(struct congestion *congestion)
{
	congestion->window = SMALLEST_WINDOW;
}
