/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Where the paths lead that only a kernel device has: /sys/class/infiniband itself, xroceN in it,
 * and /dev/infiniband/xroceN. Nothing here allocates, locks or changes errno.
 */
#ifndef XROCE_LIB_CONTROL_DETOUR_H
#define XROCE_LIB_CONTROL_DETOUR_H

#include <stdbool.h>

struct detour {
	int folder; /* that the path goes through; -1 for none */
	char path[256];
};

/* Any other path comes back as it is. The result holds until detour_end(). */
const char *detour_begin(struct detour *detour, const char *path);
void detour_end(struct detour *detour);

bool is_in_rdma_sysfs(const char *path);

#endif
