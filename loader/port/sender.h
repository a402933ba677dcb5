/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The send programs and their fan-out maps. */
#ifndef XROCE_LOADER_SENDER_H
#define XROCE_LOADER_SENDER_H

#include "port/state.h"

/* Returns the doorbell program, which holds the rest, or says why not and returns an errno. */
int sender_load(const struct port_state *state);

/* Points every slot of a devmap at the NIC, through an egress program. */
int fan_out_fill(int devmap, __u32 slots, __u32 ifindex, int egress);

#endif
