/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A pairing heap of deadlines, named by a pointer to its earliest. It allocates nothing. */
#ifndef XROCE_LIB_CM_DEADLINES_H
#define XROCE_LIB_CM_DEADLINES_H

#include <stdint.h>

struct deadline {
	uint64_t due;
	struct deadline *child, *sibling;
	struct deadline **link; /* that points here; NULL outside a heap */
};

void deadline_add(struct deadline **earliest, struct deadline *deadline, uint64_t due);
void deadline_remove(struct deadline *deadline);

#endif
