/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The receive program in a NIC's XDP hook, through libxdp. Errors are negative errnos. */
#ifndef XROCE_LOADER_RECEIVER_XDP_H
#define XROCE_LOADER_RECEIVER_XDP_H

#include "net/link.h"
#include "port/state.h"

struct xdp_programs {
	unsigned int ours;
	__u32 foreign_id; /* 0 if there is none */
	char foreign_name[64];
	bool shared; /* through libxdp's dispatcher */
	bool hidden; /* behind a dispatcher whose pins are out of sight */
	bool generic;
};

void receiver_xdp_survey(const struct link *nic, struct xdp_programs *found);

/* These two say what stands in the way, and change nothing. */
int receiver_xdp_check_attach(const struct link *nic);
int receiver_xdp_check_detach(const struct link *nic);

enum xdp_hook {
	XDP_HOOK_NATIVE,
	XDP_HOOK_GENERIC,
	XDP_HOOK_GENERIC_BEFORE_TC, /* which takes the trains and the multicast */
};

/*
 * These two print nothing, and leave the kernel's words to extack_or(). One of xroce's programs
 * gives way to the next without a gap; other programs stay where they are.
 */
int receiver_xdp_attach(const struct port_state *state, const struct link *nic, enum xdp_hook hook);
int receiver_xdp_detach(const struct link *nic);

#endif
