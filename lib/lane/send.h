/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the library keeps beside each request in the send ring. */
#ifndef XROCE_LIB_LANE_SEND_H
#define XROCE_LIB_LANE_SEND_H

#include "os/util.h"

/* Statuses of a request that are the library's own. XDP passes over whatever is not pending. */
#define SEND_CANCELLED 0x80
#define SEND_PAYLOAD_LOST 0x81

/* What the lane learns of an address handle, which all lanes of a context share. */
struct route {
	atomic_bool wire; /* its packets need a CRC */
	atomic_bool no_trains;
	bool ipv4;
};

/* What a packet's sender needs when it hears of it again. */
struct send {
	struct sender *sender; /* NULL once cancelled */
	struct route *route;
	const uint8_t *borrowed; /* its payload, while that is not in the ring */
	uint64_t id;
	bool signaled;
};

/* Requests from first up to end. */
struct span {
	uint32_t first;
	uint32_t end;
};

#endif
