/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Both ends of xroce ping. They need the verbs library preloaded, and print why they fail. */
#ifndef XROCE_LOADER_PING_H
#define XROCE_LOADER_PING_H

#include <xroce/wire/gid.h>

/* Any path that carries RoCE at all carries this. */
#define PING_DEFAULT_SIZE 64
#define PING_TRAIN_LENGTH 16

struct ping_plan {
	const char *device;
	const char *address; /* as typed */
	union xr_gid dgid; /* zero to go by LID */
	__u16 dlid;
	__u8 sgid_index;
	bool largest; /* search for the largest size, instead of timing one */
	bool train; /* send one chain of pings instead, and print nothing unless any is lost */
	__u32 size;
	__u32 count;
	__s64 interval_ns;
	__s64 timeout_ns;
};

/* Fails unless some ping was answered, or with plan->largest one as long as the MTU. */
int ping_send(const struct ping_plan *plan);

/* Gives up root, keeps the port's group if it has one, and answers until its input ends. */
int ping_answer(const char *device, __u32 group);

#endif
