/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One way of sending: a run of like requests leaves as one packet, for the NIC to cut up. */
#ifndef XROCE_LIB_LANE_TRAINS_H
#define XROCE_LIB_LANE_TRAINS_H

#include <xroce/abi/train.h>

#include "lane/send.h"
#include "lane/tap.h"

XR_INLINE enum xr_framing framing_of(const struct send *send)
{
	return send->route->ipv4 ? XR_FRAMING_IPV4 : XR_FRAMING_IPV6;
}

/* The bytes that the requests of its train may come to. */
XR_INLINE uint32_t train_room(const struct send *send)
{
	return XR_LONGEST_TRAIN - xr_train_header_length(framing_of(send));
}

/* The first run among these requests that is worth a train, or else an empty one at their end. */
struct span trains_find(const struct tap *tap, const struct send *sends, struct span among);

/* Leaves the statuses and the answer in the shared memory. False if it is a case for clones. */
bool trains_send(struct tap *tap, const struct send *sends, struct span train);

#endif
