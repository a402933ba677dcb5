/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The program in an interface's tc ingress, which sees a train whole and leaves the offloads alone.
 * All that is not ours goes on to the next program.
 */
#define FRAME_IS_SKB

#include <linux/pkt_cls.h>

#include "cut.bpf.h"
#include "receive.bpf.h"

/* The kernel cuts no UDP packet into more. */
#define MAX_SEGMENTS 128
/* Up to this length, one more copy of all segments costs less than a helper call for each. */
#define SHORT_SEGMENT 384

struct walk {
	__u32 next;
	__u32 alike_until;
	bool ids_in_doubt;
	bool is_second_guess; /* at the current packet's ID */
	bool is_ours; /* any packet of it */
	bool passes;
	__u8 window[XR_MAX_STORED + sizeof(struct xr_transport)] XR_LINE_ALIGNED;
};

PER_CPU(xr_walk, struct walk);

/*
 * How many packets from the current one on have its headers, but for the PSN and what follows a
 * DETH or a connection's BTH. None may reach the ring before that is known, as it could be another
 * user's.
 */
__noinline int count_alike(struct __sk_buff *skb)
{
	struct walk *walk = element_at(&xr_walk, 0);
	struct cut *cut = element_at(&xr_cut, 0);
	__u32 count, limit, segment, offset;
	__u64 bth, deth, deth_mask, at = 0;

	if (!walk || !cut)
		return 1;
	segment = cut->segment;
	offset = cut_offset(cut, cut->index);
	limit = XR_MIN(cut->bytes / segment - cut->index,
		       (XR_MAX_STORED - XR_UDP_HEADER_LEN) / segment);
	bth = *(xr_word_t *)cut_transport(cut);
	deth = *(xr_word_t *)&((struct xr_transport *)cut_transport(cut))->deth;
	deth_mask = xr_opcode_service(bth) == XR_SERVICE_UD ? ~0ULL : 0;
	if (limit < 2 || (segment <= SHORT_SEGMENT &&
			  !load_up_to(skb, offset, walk->window, limit * segment, XR_MAX_STORED)))
		return 1;
#pragma nounroll
	for (count = 1; count < XR_BATCH && count < limit; count++) {
		const struct xr_transport *next;

		offset += segment;
		if (segment <= SHORT_SEGMENT)
			at += segment;
		else if (bpf_skb_load_bytes(skb, offset, walk->window, sizeof(*next)))
			break;
		next = (void *)&walk->window[at % XR_MAX_STORED];
		if ((*(xr_word_t *)next ^ bth) | ((*(xr_word_t *)&next->deth ^ deth) & deth_mask))
			break;
	}
	return count;
}

/*
 * GRO joins frames whose IPv4 IDs count up, or are all the same, and does not say which. Those of
 * our own trains follow the PSN. For others, and for all that has been through NAPI, the first
 * sound ICRC after the first packet's decides.
 */
XR_INLINE void doubt_ids(const struct __sk_buff *skb, struct walk *walk, struct cut *cut)
{
	const struct xr_bth *bth = cut_transport(cut);
	const bool follow_psn =
		cut->first_id > 1 && cut->first_id == xr_train_id(bpf_ntohl(bth->psn));

	walk->ids_in_doubt = cut->is_train && cut->ipv4 && (!follow_psn || skb->napi_id);
	walk->is_second_guess = false;
	if (walk->ids_in_doubt && !follow_psn)
		cut->id_step = 0;
}

XR_INLINE __u32 alike_from_here(const struct packet *packet, struct walk *walk, struct cut *cut)
{
	const struct xr_bth *bth = cut_transport(cut);

	/* A capture shows each packet's outcome, and each MAD is steered by itself. */
	if (!cut->is_train || !cut->id_step || walk->ids_in_doubt || packet->group ||
	    packet->port->capturing || (bpf_ntohl(bth->dest_qpn) & XR_24_BITS) == XR_GSI_QPN)
		return 1;
	if (walk->alike_until <= cut->index)
		walk->alike_until = cut->index + count_alike(packet->frame);
	return walk->alike_until - cut->index;
}

/* Takes the next packet, and those like it that follow. Returns whether any are left. */
__noinline int take_run(struct __sk_buff *skb)
{
	struct walk *walk = element_at(&xr_walk, 0);
	struct cut *cut = element_at(&xr_cut, 0);
	struct packet packet = { .frame = skb };
	struct envelope envelope;
	int outcome = NOT_OURS;

	if (!walk || !cut || !begin_packet(&packet))
		return false;
	packet.receiver->skipped = walk->next * cut->segment;
	packet.receiver->alike = 1;
	if (open_envelope(cut->headers, cut->headers + cut_frame(skb, cut, walk->next),
			  &envelope) == ENVELOPE_ROCE) {
		envelope.vlan_control = skb->vlan_present ? skb->vlan_tci : 0;
		outcome = parse(&packet, &envelope);
	}
	if (outcome == NOT_OURS && !packet.group) {
		walk->passes = true;
		return false;
	}
	if (outcome == XR_NO_DROP && walk->ids_in_doubt && walk->next) {
		walk->ids_in_doubt = !is_intact(skb, &packet.receiver->datagram);
		walk->is_second_guess = walk->ids_in_doubt && !walk->is_second_guess;
		if (walk->is_second_guess) {
			cut->id_step ^= 1;
			return true;
		}
	}

	if (outcome == NOT_OURS || outcome == FOR_THE_KERNEL) {
		packet.counters->traffic.rx_passed += outcome == FOR_THE_KERNEL;
		walk->passes = true;
	} else {
		if (outcome == XR_NO_DROP)
			packet.receiver->alike = alike_from_here(&packet, walk, cut);
		outcome = take(&packet, outcome);
		if (packet.port->capturing)
			capture_cut(skb, XR_RECEIVED, outcome);
		packet.counters->traffic.rx_trains += cut->count > 1 && !walk->is_ours;
		walk->is_ours = true;
		walk->passes |= is_shared(&packet);
	}
	walk->next += packet.receiver->alike;
	return walk->next < cut->count;
}

static long take_next_run(__u32 round __attribute__((unused)), struct __sk_buff **skb)
{
	return !take_run(*skb);
}

XR_INLINE bool may_be_roce(const struct __sk_buff *skb)
{
	struct envelope envelope;

	/* The kernel has taken one tag off; what has a second is not ours. */
	if (skb->protocol == bpf_htons(ETH_P_8021Q) ||
	    (skb->vlan_present && skb->vlan_proto != bpf_htons(ETH_P_8021Q)))
		return false;
	return open_envelope((void *)(long)skb->data, (void *)(long)skb->data_end, &envelope) !=
	       ENVELOPE_FOREIGN;
}

SEC("tc")
int xr_receive_tc(struct __sk_buff *skb)
{
	const struct xr_port *port;
	struct walk *walk;
	struct cut *cut;

	if (!may_be_roce(skb))
		return TC_ACT_UNSPEC;
	port = element_at(&xr_port, 0);
	walk = element_at(&xr_walk, 0);
	cut = element_at(&xr_cut, 0);
	/* Release 0.1.0 may have taken the port back, and knows nothing of this program. */
	if (!port || !walk || !cut || port->receive_mode == XR_MODE_NATIVE)
		return TC_ACT_UNSPEC;
	cut_begin(skb, cut, skb->gso_size);
	walk->next = walk->alike_until = 0;
	walk->is_ours = walk->passes = false;
	doubt_ids(skb, walk, cut);
	if (take_run(skb)) {
		struct __sk_buff *argument = skb;

		bpf_loop(2 * MAX_SEGMENTS, take_next_run, &argument, 0);
	}
	return walk->is_ours && !walk->passes ? TC_ACT_SHOT : TC_ACT_UNSPEC;
}
