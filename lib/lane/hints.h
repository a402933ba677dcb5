/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * How XDP wakes a lane: it clears the word of an armed CQ and writes to a BPF ring buffer. That
 * only says "look", since XDP cannot know whether the message will complete.
 */
#ifndef XROCE_LIB_LANE_HINTS_H
#define XROCE_LIB_LANE_HINTS_H

#include <xroce/abi/ring.h>

#include "control/connection.h"

struct hints {
	int fd; /* readable while there are any; -1 until a channel or a connection needs them */
	uint32_t channel;
	unsigned long *read;
	const unsigned long *written;
};

int hints_open(struct hints *hints, struct connection *connection);

/* Undoes hints_open(); the first also tells the service. */
void hints_destroy(struct hints *hints, struct connection *connection);
void hints_close(struct hints *hints);

/* XDP claims a slot and then reads the word; in this order, one side sees the other. */
XR_INLINE void hints_ask(const struct hints *hints, uint32_t *word, uint32_t armed)
{
	__atomic_exchange_n(word, hints->channel << XR_ARMED_CHANNEL_SHIFT | armed,
			    __ATOMIC_SEQ_CST);
}

/* Whether there were any. */
bool hints_take(struct hints *hints);

#endif
