/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Programs on an interface's tc ingress, in the calling thread's network namespace. They stay with
 * no descriptor or pin. tcx holds them from Linux 6.6 on, and before that a filter. These print
 * nothing and return a negative errno. Knowing a tcx program by its name takes CAP_SYS_ADMIN.
 */
#ifndef XROCE_LOADER_TC_HOOK_H
#define XROCE_LOADER_TC_HOOK_H

#include <linux/types.h>

/* Ahead of other programs, or in the place of one of the same name, with no gap. */
int tc_attach(int ifindex, int program);

/* Succeeds if there is none. */
int tc_detach(int ifindex, const char *name);

struct tc_place {
	__u32 id; /* 0 if the program is not there */
	char first[64]; /* what runs before it, in words; empty if nothing does */
};

int tc_find(int ifindex, const char *name, struct tc_place *place);

#endif
