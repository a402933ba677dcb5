/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The tc filters on an interface's clsact or ingress qdisc. */
#ifndef XROCE_LOADER_FILTERS_H
#define XROCE_LOADER_FILTERS_H

#include <stdbool.h>

#include <linux/types.h>

struct filter {
	const char *kind; /* "bpf", "u32", "flower"... */
	__u32 chain;
	__u16 priority;
	bool every_protocol;
	__u32 handle; /* 0 for the entry that heads each priority */
	__u32 program_id; /* these two are for BPF */
	const char *program_name;
};

typedef void filter_visitor(const struct filter *filter, void *argument);

/* In the order in which they run. Returns how many there are, or a negative errno. */
int filters_visit(int ifindex, bool ingress, filter_visitor *visit, void *argument);

#endif
