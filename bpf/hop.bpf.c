/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A train's way from its tap to the NIC's qdisc. XDP cannot redirect what is longer than the MTU,
 * and tc not into another namespace, so it crosses a veth: the hop.
 */
#define FRAME_IS_SKB

#include <linux/pkt_cls.h>

#include "cut.bpf.h"
#include "envelope.bpf.h"
#include "kernel.bpf.h"
#include "stamp.bpf.h"

/* The hop's end among the taps. */
const volatile __u32 entry_ifindex = 0;

/*
 * The virtio-net header was the sender's. With other values than these, it would have the train
 * cut in other places, or a checksum written over an address.
 */
XR_INLINE bool is_cut_as_built(struct __sk_buff *context, __u32 network, __u32 segment, __u32 count)
{
	const struct sk_buff *skb = bpf_cast_to_kern_ctx(context);

	if (skb->csum_start != skb->network_header + network ||
	    skb->transport_header != skb->csum_start ||
	    skb->csum_offset != offsetof(struct udphdr, check))
		return false;
	if (count == 1)
		return !context->gso_size;
	return context->gso_size == segment &&
	       (shared_info(skb)->gso_type & ~SKB_GSO_DODGY) == SKB_GSO_UDP_L4;
}

XR_INLINE __u32 payload_length(const struct xr_bth *bth, __u32 segment)
{
	const __u32 rest = xr_transport_length(bth->opcode) + xr_bth_pad(bth) + XR_ICRC_LEN;

	/* A connection's opcode is its program's. */
	return segment > rest ? segment - rest : 0;
}

static long capture_next(__u32 index, struct __sk_buff **skb)
{
	struct cut *cut = element_at(&xr_cut, 0);

	if (!cut)
		return 1;
	cut_frame(*skb, cut, index);
	return capture_cut(*skb, XR_SENT, XR_NO_DROP);
}

static __noinline void capture_train(struct __sk_buff *skb, __u32 segment)
{
	struct cut *cut = element_at(&xr_cut, 0);

	if (!cut)
		return;
	cut_begin(skb, cut, segment);
	bpf_loop(cut->count, capture_next, &skb, 0);
}

/* NULL for a connection's packet in RoCE v1, which has no trains to keep in order with. */
XR_INLINE struct xr_qp *sender_of(const struct udphdr *udp, const struct xr_transport *transport,
				  const void *end)
{
	if (xr_opcode_service(transport->bth.opcode) != XR_SERVICE_UD)
		return udp ? element_at(&xr_qps, xr_qp_index(bpf_ntohs(udp->source))) : NULL;
	return (void *)(transport + 1) <= end ? find_qp(bpf_ntohl(transport->deth.source_qpn))
					      : NULL;
}

/* Going straight to the other end is faster, but would pass clones that wait in its queue. */
XR_INLINE bool may_pass(struct xr_qp *qp, const struct xr_bth *bth)
{
	bool none_wait;

	if (!qp)
		return true;
	none_wait = qp->hop_entered == XR_READ_ONCE(qp->hop_left);
	qp->hop_entered = bpf_ntohl(bth->psn);
	return none_wait;
}

/* On each train tap, whose holder has no way to take xr_train off it. */
SEC("tc")
int xr_board(struct __sk_buff *skb)
{
	const __u32 network =
		skb->protocol == bpf_htons(ETH_P_IP) ? sizeof(struct iphdr) : sizeof(struct xr_grh);
	struct udphdr *udp = (void *)(long)skb->data + sizeof(struct ethhdr) + network;
	const __u32 udp_length = skb->len - sizeof(struct ethhdr) - network;
	struct xr_counters *counters = element_at(&xr_counters, 0);
	const struct xr_port *port = element_at(&xr_port, 0);
	const struct xr_transport *transport = (void *)(udp + 1);
	const void *end = (void *)(long)skb->data_end;
	__u32 count, payload;
	struct stamp stamp;
	bool passes;

	if (!counters || !port || (void *)(&transport->bth + 1) > end)
		return TC_ACT_SHOT;
	stamp = *stamp_in(udp);
	udp->dest = bpf_htons(XR_UDP_PORT);
	udp->len = bpf_htons(udp_length);
	count = (udp_length - sizeof(*udp)) / stamp.segment;
	payload = payload_length(&transport->bth, stamp.segment);
	if (!is_cut_as_built(skb, network, stamp.segment, count)) {
		count_drop(counters, NULL, XR_DROP_bad_doorbell);
		return TC_ACT_SHOT;
	}
	passes = may_pass(sender_of(udp, transport, end), &transport->bth);
	if (stamp.vlan_control != XR_NO_VLAN &&
	    bpf_skb_vlan_push(skb, bpf_htons(ETH_P_8021Q), stamp.vlan_control)) {
		count_drops(counters, NULL, XR_DROP_tx_link_down, count);
		return TC_ACT_SHOT;
	}
	counters->traffic.tx_trains += count > 1;
	counters->traffic.tx_messages += count;
	counters->traffic.tx_bytes += (__u64)count * payload;
	if (port->capturing)
		capture_train(skb, stamp.segment);
	return passes ? bpf_redirect_peer(entry_ifindex, 0) : bpf_redirect(entry_ifindex, 0);
}

/* On the hop's end in the NIC's namespace, where the clones that follow a train arrive too. */
SEC("tc")
int xr_depart(struct __sk_buff *skb)
{
	const struct xr_port *port = element_at(&xr_port, 0);
	void *end = (void *)(long)skb->data_end;
	const struct xr_transport *transport;
	const struct udphdr *udp;
	struct envelope envelope;
	struct xr_qp *qp = NULL;

	if (!port || open_envelope((void *)(long)skb->data, end, &envelope) == ENVELOPE_FOREIGN)
		return TC_ACT_SHOT;
	udp = envelope.network + xr_network_header_length(envelope.framing);
	transport = (void *)(envelope.framing == XR_FRAMING_ROCE_V1 ? udp : udp + 1);
	if ((void *)(udp + 1) <= end && (void *)(&transport->bth + 1) <= end)
		qp = sender_of(envelope.framing == XR_FRAMING_ROCE_V1 ? NULL : udp, transport, end);
	if (qp)
		XR_WRITE_ONCE(qp->hop_left, bpf_ntohl(transport->bth.psn));
	/* Or the NIC's queue would be chosen by the hop's, and not by the flow. */
	skb->queue_mapping = 0;
	return bpf_redirect(port->header.ifindex, 0);
}
