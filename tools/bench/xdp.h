/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the transports that work on raw frames share. */
#ifndef BENCH_XDP_H
#define BENCH_XDP_H

#include <bpf/bpf.h>
#include <linux/if_link.h>
#include <net/if.h>

#include "bench.h"
#include "bench.skel.h"
#include "frame.h"

struct nic {
	char name[IF_NAMESIZE];
	int index;
	unsigned char mac[ETH_ALEN];
};

struct bench_bpf *xdp_load(int fan_out_slots);
/* The program stays until this process ends, and never replaces another. */
void xdp_attach(const struct bpf_program *program, int ifindex, unsigned int mode);
struct nic nic_of(const struct setup *setup);
void build_frame(struct frame *frame, const struct setup *setup, const unsigned char *from,
		 const unsigned char *to);

#endif
