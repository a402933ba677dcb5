/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How many packets a requester may have in flight: more while all arrive, half after a loss. */
#ifndef XROCE_LIB_RC_CONGESTION_H
#define XROCE_LIB_RC_CONGESTION_H

#include "os/util.h"

struct congestion {
	uint32_t window;
	uint32_t threshold; /* up to which the window doubles in each round trip */
	uint32_t largest;
	uint32_t earned; /* packets acknowledged towards its next step */
	bool was_reached; /* in this round trip; a window that is not used does not grow */
	uint64_t recovered_psn; /* what was sent before this one cannot shrink it again */

	uint64_t timed_psn; /* 0 for none */
	uint64_t timed_at;
	uint64_t round_trip; /* smoothed; 0 until one is known */
	uint64_t shortest_round_trip;
};

void congestion_init(struct congestion *congestion, uint32_t mtu);

/* The peer will answer this packet, which has not been sent before. */
XR_INLINE void congestion_time(struct congestion *congestion, uint64_t psn, uint64_t now)
{
	if (congestion->timed_psn)
		return;
	congestion->timed_psn = psn;
	congestion->timed_at = now;
}

/* That many more have arrived, and so all before end_psn. */
void congestion_note_arrival(struct congestion *congestion, uint32_t count, uint64_t end_psn,
			     uint64_t now);

/* A loss or a mark, with the PSNs from first up to end in flight. */
void congestion_back_off(struct congestion *congestion, uint64_t first, uint64_t end);

/* Nothing has come back for a long time. */
void congestion_collapse(struct congestion *congestion);

#endif
