/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * XDP passes no qdisc, and a full NIC ring drops. So each batch books its time on the link, and
 * its context rings again only when that time is near. Contexts thereby take turns.
 */
#ifndef XROCE_BPF_PACE_H
#define XROCE_BPF_PACE_H

#include "state.bpf.h"

/* Preamble, start delimiter, FCS and the gap between frames. */
#define ETHERNET_WIRE_OVERHEAD 24
#define LONGEST_WAIT_NS 100000000

XR_INLINE __u32 pace_wait_ns(const struct xr_port *port, const struct xr_context *context)
{
	__s64 wait;

	if (!port->picoseconds_per_byte)
		return 0;
	wait = context->paced_until - bpf_ktime_get_ns();
	return wait > 0 ? XR_MIN(wait, LONGEST_WAIT_NS) : 0;
}

XR_INLINE void pace_book(__u32 sender, __u32 wire_bytes)
{
	struct xr_context *context = element_at(&xr_contexts, sender);
	struct xr_port *port = element_at(&xr_port, 0);
	__u64 duration, now, free_at;

	if (!context || !port || !port->picoseconds_per_byte)
		return;
	duration = (__u64)wire_bytes * port->picoseconds_per_byte / 1000;
	now = bpf_ktime_get_ns();
	free_at = XR_READ_ONCE(port->link_free_at);
	if (free_at < now)
		__sync_val_compare_and_swap(&port->link_free_at, free_at, now);
	/* The next batch may queue behind this one, so that the link never waits for the CPU. */
	context->paced_until = __sync_fetch_and_add(&port->link_free_at, duration);
}

#endif
