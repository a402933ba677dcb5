/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* When the progress thread should next look at a lane. The lane's lock covers it. */
#ifndef XROCE_LIB_LANE_TIMER_H
#define XROCE_LIB_LANE_TIMER_H

#include "os/util.h"

struct timer {
	int fd;
	uint64_t due; /* when it fires, or 0 */
	uint64_t deadline; /* beyond which it may not be pushed back, or 0 */
};

void timer_wake_by(struct timer *timer, uint64_t deadline);

/*
 * Soon, or by that much later; but each call puts that off, so that it never fires while the
 * program keeps calling.
 */
void timer_wake_when_idle(struct timer *timer, uint64_t now, uint64_t grace);

/* It has fired. Whatever still waits must ask again. */
void timer_clear(struct timer *timer);

#endif
