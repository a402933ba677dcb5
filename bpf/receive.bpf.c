/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The NIC's XDP program. It passes all that is not ours. */
#include <xdp/xdp_helpers.h>

#include "receive.bpf.h"

/* Behind libxdp's dispatcher: after filters, and what we pass goes on to the next program. */
struct {
	__uint(priority, 40);
	__uint(XDP_PASS, 1);
} XDP_RUN_CONFIG(xr_receive);

/* On the generic path, where xr_receive_tc sees all that this passes. */
const volatile bool tc_follows = false;

/* Of a frame that has them in its fragments. */
PER_CPU(xr_headers, __u8[XR_HEADER_ALLOWANCE]);

/*
 * XDP is not told where a train is to be cut, but only a train needs a UDP checksum. And a MAD
 * that both passed on would be answered twice.
 */
XR_INLINE bool is_left_to_tc(const struct envelope *envelope)
{
	const struct udphdr *udp = envelope->network + xr_network_header_length(envelope->framing);
	const struct xr_bth *bth = (void *)(udp + 1);

	return envelope->framing != XR_FRAMING_ROCE_V1 && (void *)(bth + 1) <= envelope->end &&
	       (udp->check || (bpf_ntohl(bth->dest_qpn) & XR_24_BITS) == XR_GSI_QPN);
}

SEC("xdp.frags")
int xr_receive(struct xdp_md *frame)
{
	struct packet packet = { .frame = frame };
	struct envelope envelope;
	enum envelope_kind kind;
	int outcome;

	kind = open_envelope((void *)(long)frame->data, (void *)(long)frame->data_end, &envelope);
	if (kind == ENVELOPE_FOREIGN)
		return XDP_PASS;
	/* mlx5 leaves the linear part empty above a page of MTU, and header split ends it early. */
	if (kind == ENVELOPE_SHORT || !envelope_is_whole(&envelope)) {
		__u8 *copy = element_at(&xr_headers, 0);

		if (!copy || open_envelope(copy, copy + load_headers(frame, copy), &envelope) !=
				     ENVELOPE_ROCE)
			return XDP_PASS;
	}
	if (!begin_packet(&packet) || (tc_follows && is_left_to_tc(&envelope)))
		return XDP_PASS;
	/* A switch floods to a bond's standby slaves too; the bond discards those copies. */
	if (packet.port->active_slave && packet.port->active_slave != frame->ingress_ifindex)
		return XDP_PASS;

	outcome = parse(&packet, &envelope);
	if (outcome == NOT_OURS || (tc_follows && (packet.group || outcome == FOR_THE_KERNEL)))
		return XDP_PASS;
	if (outcome == FOR_THE_KERNEL) {
		packet.counters->traffic.rx_passed++;
		return XDP_PASS;
	}
	packet.receiver->alike = 1;
	outcome = take(&packet, outcome);
	if (packet.port->capturing)
		capture_frame(frame, XR_RECEIVED, outcome);
	return is_shared(&packet) ? XDP_PASS : XDP_DROP;
}
