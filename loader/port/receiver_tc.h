/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The receive program in a NIC's tc ingress. These return a negative errno and print nothing; they
 * leave the kernel's words to extack_or().
 */
#ifndef XROCE_LOADER_RECEIVER_TC_H
#define XROCE_LOADER_RECEIVER_TC_H

#include "net/link.h"
#include "port/state.h"
#include "port/tc_hook.h"

/* One of xroce's that is there gives way without a gap. */
int receiver_tc_attach(const struct port_state *state, const struct link *nic);
int receiver_tc_detach(const struct link *nic);

/* Its id is 0 if there is none. */
struct tc_place receiver_tc_find(const struct link *nic);

/* A descriptor of the attached program, for receiver_tc_restore(), or an error if there is none. */
int receiver_tc_hold(const struct link *nic);
void receiver_tc_restore(const struct link *nic, int held);

#endif
