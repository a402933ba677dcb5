/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The programs that build and forward trains, and the hop: a veth from the taps' namespace into the
 * NIC's. Each service has one, which ends with that namespace.
 */
#ifndef XROCE_LOADER_HOP_H
#define XROCE_LOADER_HOP_H

#include "net/link.h"
#include "port/sender.h"

struct hop {
	int exit_ifindex; /* in the NIC's namespace; 0 if there is no hop */
	int train_program; /* these two are for train taps */
	int board_program;
	int drops_program; /* these two are negative if there is none */
	int drops_link;
};

/* For that epoch of trains. Returns why there can be none, or NULL. */
const char *hop_create(struct hop *hop, struct nl_sock *netlink, const struct port_state *state,
		       const struct sender *sender, __u32 epoch);

/* Those in the NIC's queues. Every packet that the host drops pays for that. */
void hop_count_drops(struct hop *hop, bool count);

/* Deletes the hops of a device, except the one with that ifindex. */
void hops_delete(struct nl_sock *netlink, unsigned int device, int except);

#endif
