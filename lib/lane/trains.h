/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One way of sending: a run of like requests leaves as one packet, for the NIC to cut up. */
#ifndef XROCE_LIB_LANE_TRAINS_H
#define XROCE_LIB_LANE_TRAINS_H

#include "lane/send.h"
#include "lane/tap.h"

/* The first run among these requests that is worth a train, or else an empty one at their end. */
struct span trains_find(const struct tap *tap, const struct send *sends, struct span among);

/* Leaves the statuses and the answer in the shared memory. False if it is a case for clones. */
bool trains_send(struct tap *tap, const struct send *sends, struct span train);

#endif
