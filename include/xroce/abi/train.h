/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A train is a run of requests that are alike but for payload and immediate, sent as one UDP GSO
 * packet. It is one write to the train tap: a virtio-net header, and a frame of the finished
 * train's length that starts with a doorbell. XDP takes the headers' fields from the first request.
 */
#ifndef XROCE_TRAIN_H
#define XROCE_TRAIN_H

#include <xroce/abi/ring.h>

/* XDP takes payloads up to this length from the send ring. Longer ones are in the frame already. */
#define XR_SHORT_PAYLOAD 256
/* With the Ethernet header and a tag, within the kernel's usual limit for GSO. */
#define XR_LONGEST_TRAIN 65520

/* Ethernet, IP and UDP. A VLAN tag goes beside the frame. */
XR_INLINE __u32 xr_train_header_length(enum xr_framing framing)
{
	return 2 * XR_MAC_LEN + sizeof(__be16) + xr_network_header_length(framing) +
	       XR_UDP_HEADER_LEN;
}

#endif
