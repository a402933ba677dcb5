/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which hook suits an interface, and what each costs its other traffic. */
#ifndef XROCE_LOADER_RECEIVE_MODE_H
#define XROCE_LOADER_RECEIVE_MODE_H

#include <xroce/abi/maps.h>

#include "net/link.h"

/* As --mode and the listings have it. */
const char *mode_name(enum xr_mode mode);

/* Whether its packets come as skbs, whole trains among them, so that XDP has nothing to offer. */
bool link_prefers_tc(struct nl_sock *netlink, const struct link *nic);

/* Completes "native XDP on eth0" or "generic XDP on eth0". NULL if there is no cost. */
const char *receive_mode_cost(struct nl_sock *netlink, const struct link *nic, enum xr_mode mode);

/* Whether frames for VLANs' addresses reach tc, which is told of tags that the NIC took off. */
XR_INLINE bool tc_takes_vlans(enum xr_mode mode, bool strict_vlans)
{
	return mode == XR_MODE_TC || (mode == XR_MODE_GENERIC && strict_vlans);
}

#endif
