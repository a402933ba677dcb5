/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A port's receive programs, in XDP, tc or both. These say why they fail and return an errno. */
#ifndef XROCE_LOADER_RECEIVER_H
#define XROCE_LOADER_RECEIVER_H

#include "net/link.h"
#include "port/state.h"

/*
 * Attaches this executable's. A port that receives already keeps its hook, and the old programs
 * give way without a gap. No other thread may open a descriptor meanwhile.
 */
int receiver_attach(const struct port_state *state, struct nl_sock *netlink,
		    const struct link *nic);

/* Fails as receiver_detach() would, and changes nothing. The port may be of any version. */
int receiver_check_detach(const struct xr_port *port, const struct link *nic);

/* Other programs stay where they are. */
int receiver_detach(const struct link *nic);

/* Of an interface that has no port. Returns 1 if it had any of xroce's programs, and 0 if not. */
int receiver_detach_strays(const struct link *nic);

#endif
