/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A bad link between two nodes, and a clock that jumps to whatever happens next. */
#ifndef TESTS_NETWORK_H
#define TESTS_NETWORK_H

#include "node.h"

/* Each but the delays is "one frame in so many", or 0 for none. */
struct weather {
	uint32_t loss, duplication, reordering, marks;
	uint64_t delay;
	uint64_t detour; /* the most that a copy or a reordered frame takes longer */
};

struct network {
	struct node nodes[2];
	struct weather weather;
	uint64_t now;
	TAILQ_HEAD(frames, frame) frames; /* by their time of arrival */
	void (*on_loss)(const struct frame *frame); /* may be NULL */
};

/* With a random MTU, first PSN, bundle size, weather and so on. */
void network_start(struct network *network, enum xr_service service);
void network_free(struct network *network);

/* The nodes send some of what they have, and time goes on. False if nothing is left to happen. */
bool network_step(struct network *network);

#endif
