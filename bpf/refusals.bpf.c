/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Counts the frames that the NIC's driver does not take. The kernel frees them after xr_egress has
 * run, several drivers count nothing, and only this tracepoint knows.
 */
#include "kernel.bpf.h"
#include "state.bpf.h"

/* The tracepoint's. */
struct arguments {
	const struct net_device *from, *to;
	__u64 sent, drops;
};

/* Of the same service, so that the old one stops counting when an upgrade has switched the NIC. */
const volatile __u32 receive_prog_id = 0;

/* Only xroce redirects from one network namespace into another. */
XR_INLINE bool from_our_tap(const struct xr_port *port, const struct net_device *from)
{
	const struct xr_context *context =
		element_at(&xr_contexts, xr_context_of_tap(from->ifindex));

	return context && context->tap_ifindex == (__u32)from->ifindex &&
	       from->nd_net.net->net_cookie != port->header.netns_cookie;
}

/* Runs for each bulk of up to 16 frames that anything on the host redirects natively. */
SEC("tp_btf/xdp_devmap_xmit")
int xr_refusals(const struct arguments *bulk)
{
	struct xr_counters *counters;
	const struct xr_port *port;
	int drops = (int)bulk->drops;

	if (drops <= 0)
		return 0;
	port = element_at(&xr_port, 0);
	counters = element_at(&xr_counters, 0);
	if (port && counters && port->receive_prog_id == receive_prog_id &&
	    (__u32)bulk->to->ifindex == port->header.ifindex &&
	    bulk->to->nd_net.net->net_cookie == port->header.netns_cookie &&
	    from_our_tap(port, bulk->from))
		count_drops(counters, NULL, XR_DROP_tx_nic_refused, drops);
	return 0;
}
