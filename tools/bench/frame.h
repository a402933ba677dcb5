/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The frame of the transports that bypass the IP stack: as long as RoCE v2's, and to its port. */
#ifndef BENCH_FRAME_H
#define BENCH_FRAME_H

#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/udp.h>

#define FRAME_UDP_PORT 4791
/* BTH, DETH and ICRC, all left as zeros. */
#define FRAME_ROCE_BYTES 24

struct frame {
	struct ethhdr eth;
	struct iphdr ip;
	struct udphdr udp;
	__u8 roce[FRAME_ROCE_BYTES];
	__u8 payload[];
} __attribute__((packed));

#endif
