/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What xr_train tells xr_board. The sender may change CPUs between the two, so it travels in the
 * train: in the place of the UDP destination port and length, which xr_board can put back.
 */
#ifndef XROCE_BPF_STAMP_H
#define XROCE_BPF_STAMP_H

#include "ethernet.bpf.h"

struct stamp {
	__u16 segment;
	__u16 vlan_control; /* or XR_NO_VLAN */
};

XR_INLINE struct stamp *stamp_in(struct udphdr *udp)
{
	return (void *)&udp->dest;
}

#endif
