/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Who serves a lane's connections. Their peers expect answers whatever the program does, so XDP
 * wakes the progress thread for each arrival. Where the program's polls keep getting there first,
 * the thread rests instead, and only looks now and then whether they still do. The lane's lock
 * covers this.
 */
#ifndef XROCE_LIB_CORE_STANDBY_H
#define XROCE_LIB_CORE_STANDBY_H

#include "lane/lane.h"

struct standby {
	uint64_t look_at; /* 0 unless it rests */
	uint64_t lingers_until; /* 0 unless the thread spins for more */
	uint32_t needless; /* hints in a row */
	uint32_t mistakes; /* recent rests that kept a peer waiting */
	bool poll_took; /* an arrival, since the last hint or look */
	bool more_expected; /* so soon that going to sleep would not pay */
};

/* Asks XDP for a hint. The ring must be drained afterwards, as what came before gave none. */
void standby_watch(struct standby *standby, struct lane *lane);

/* For a thread that looks at the ring itself for a while, and then watches again. */
void standby_mute(struct lane *lane);

/* After a hint: whether the thread now rests. */
bool standby_begin_rest(struct standby *standby, struct lane *lane);

/* After the lane's timer: whether the rest goes on. */
bool standby_prolong_rest(struct standby *standby, struct lane *lane, uint64_t now);

#endif
