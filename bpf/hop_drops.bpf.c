/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Counts what came over the hop and the NIC's qdisc or driver drops. A redirect tells nobody. */
#include "kernel.bpf.h"
#include "state.bpf.h"

/* The hop's end in the NIC's namespace. */
const volatile __u32 exit_ifindex = 0;

XR_INLINE __u32 packets_in(const struct sk_buff *skb)
{
	const __u32 headers = skb->transport_header - skb->mac_header + XR_UDP_HEADER_LEN;
	const __u32 segment = shared_info(skb)->gso_size;

	return segment ? (skb->len - headers) / segment : 1;
}

/* If tbf has cut a train up and dropped every frame, it drops the train too, giving no reason. */
XR_INLINE bool is_counted_by_frame(const struct sk_buff *skb, __u64 reason)
{
	const char *qdisc = skb->dev->qdisc->ops->id;

	return reason == bpf_core_enum_value(enum skb_drop_reason, SKB_DROP_REASON_NOT_SPECIFIED) &&
	       shared_info(skb)->gso_size && qdisc[0] == 't' && qdisc[1] == 'b' && qdisc[2] == 'f';
}

/* Runs for each packet that the host drops. */
SEC("tp_btf/kfree_skb")
int xr_hop_drops(const struct sk_buff *const *arguments)
{
	const struct sk_buff *skb = arguments[0];
	struct xr_counters *counters;
	const struct xr_port *port;

	if ((__u32)skb->skb_iif != exit_ifindex || is_counted_by_frame(skb, (__u64)arguments[2]))
		return 0;
	port = element_at(&xr_port, 0);
	counters = element_at(&xr_counters, 0);
	if (port && counters && skb->dev->nd_net.net->net_cookie == port->header.netns_cookie)
		count_drops(counters, NULL, XR_DROP_tx_nic_refused, packets_in(skb));
	return 0;
}
