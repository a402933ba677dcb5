/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The send programs and their fan-out maps. */
#ifndef XROCE_LOADER_SENDER_H
#define XROCE_LOADER_SENDER_H

#include "port/state.h"

struct xr_send;

struct sender {
	struct xr_send *object;
	int doorbell_program; /* holds the rest */
};

enum fan_out_set {
	AT_THE_NIC,
	AT_THE_HOP
};

/* Says why it fails, and returns a negative errno. */
int sender_load(struct sender *sender, const struct port_state *state);

/* Makes a set of fan-outs, for an interface of the calling thread's network namespace. */
int sender_aim(const struct sender *sender, enum fan_out_set set, __u32 ifindex);

/* Points every slot of a devmap at the NIC, through an egress program. */
int fan_out_fill(int devmap, __u32 slots, __u32 ifindex, int egress);

#endif
