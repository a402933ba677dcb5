/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The frames that an skb stands for: itself, or those that segmentation makes of a train. */
#ifndef XROCE_BPF_CUT_H
#define XROCE_BPF_CUT_H

#include "copy.bpf.h"
#include "ethernet.bpf.h"

#define LONGEST_TRAIN_HEADER (sizeof(struct ethhdr) + sizeof(struct xr_grh) + sizeof(struct udphdr))

struct cut {
	__u8 headers[XR_HEADER_ALLOWANCE] XR_LINE_ALIGNED; /* of the current frame */
	__u32 header_length; /* that all frames have before their segments */
	__u32 bytes; /* of all segments */
	__u32 segment;
	__u32 count;
	__u32 index; /* of the current frame */
	__u32 length; /* of its segment */
	__u16 first_id;
	__u16 id_step;
	bool ipv4;
	bool is_train;
};

PER_CPU(xr_cut, struct cut);

XR_INLINE void *cut_network(struct cut *cut)
{
	return &cut->headers[sizeof(struct ethhdr)];
}

XR_INLINE void *cut_transport(struct cut *cut)
{
	return &cut->headers[at_most(cut->header_length, LONGEST_TRAIN_HEADER)];
}

XR_INLINE struct udphdr *cut_udp(struct cut *cut)
{
	return cut_network(cut) + (cut->ipv4 ? sizeof(struct iphdr) : sizeof(struct xr_grh));
}

XR_INLINE __u32 cut_offset(const struct cut *cut, __u32 index)
{
	return cut->header_length + index * cut->segment;
}

/* Its lengths and checksum are about to be rewritten, which must not mend them. */
XR_INLINE bool is_sound_train(const struct __sk_buff *skb, struct cut *cut)
{
	const __u32 after_ethernet = skb->len - sizeof(struct ethhdr);
	const __u32 after_ip =
		after_ethernet - (cut->ipv4 ? sizeof(struct iphdr) : sizeof(struct xr_grh));
	const struct xr_grh *ipv6 = cut_network(cut);
	const struct iphdr *ipv4 = cut_network(cut);

	if (bpf_ntohs(cut_udp(cut)->len) != after_ip || after_ip <= sizeof(struct udphdr))
		return false;
	if (cut->ipv4)
		return bpf_ntohs(ipv4->tot_len) == after_ethernet && !ipv4_checksum((void *)ipv4);
	return skb->protocol == bpf_htons(ETH_P_IPV6) &&
	       bpf_ntohs(ipv6->payload_length) == after_ip;
}

/* For an skb that holds RoCE. segment is 0 unless it is a train, which may be of one packet. */
XR_INLINE void cut_begin(struct __sk_buff *skb, struct cut *cut, __u32 segment)
{
	load_headers(skb, cut->headers);
	cut->ipv4 = skb->protocol == bpf_htons(ETH_P_IP);
	cut->index = 0;
	cut->count = 1;
	cut->header_length = sizeof(struct ethhdr);
	cut->length = cut->segment = cut->bytes = skb->len - cut->header_length;
	cut->is_train = segment && is_sound_train(skb, cut);
	if (!cut->is_train)
		return;
	cut->header_length = distance(cut->headers, cut_udp(cut) + 1);
	cut->bytes = skb->len - cut->header_length;
	cut->segment = segment;
	cut->count = (cut->bytes + cut->segment - 1) / cut->segment;
	cut->first_id = bpf_ntohs(((struct iphdr *)cut_network(cut))->id);
	cut->id_step = 1;
}

/* Makes a frame the current one, and returns how many of its bytes the headers hold. */
XR_INLINE __u64 cut_frame(struct __sk_buff *skb, struct cut *cut, __u32 index)
{
	struct xr_grh *ipv6 = cut_network(cut);
	struct iphdr *ipv4 = cut_network(cut);
	__u32 after_ip, held;

	if (!cut->is_train)
		return at_most(skb->len, XR_HEADER_ALLOWANCE);
	cut->index = index;
	cut->length = XR_MIN(cut->segment, cut->bytes - index * cut->segment);
	after_ip = sizeof(struct udphdr) + cut->length;
	cut_udp(cut)->len = bpf_htons(after_ip);
	if (cut->ipv4) {
		ipv4->tot_len = bpf_htons(sizeof(*ipv4) + after_ip);
		ipv4->id = bpf_htons(cut->first_id + index * cut->id_step);
		ipv4->check = 0;
		ipv4->check = ipv4_checksum((void *)ipv4);
	} else {
		ipv6->payload_length = bpf_htons(after_ip);
	}
	held = XR_MIN(cut->length, sizeof(struct xr_transport));
	if (index)
		load_up_to(skb, cut_offset(cut, index), cut_transport(cut), held,
			   sizeof(struct xr_transport));
	return at_most(cut->header_length + held, XR_HEADER_ALLOWANCE);
}

struct summing {
	const __u8 *packet;
	__u64 sum;
};

static long sum_next_word(__u32 index, struct summing *summing)
{
	summing->sum +=
		*(const __u32 *)&summing
			 ->packet[at_most(4ULL * index, XR_MAX_PAYLOAD + XR_HEADER_ALLOWANCE)];
	return 0;
}

/* As segmentation does it. The addresses are next to the UDP header, and zeroes follow the rest. */
XR_INLINE void fill_udp_checksum(const struct cut *cut, struct udphdr *udp)
{
	const __u64 addresses = 2 * (cut->ipv4 ? sizeof(__be32) : sizeof(union xr_gid));
	struct summing summing = { (__u8 *)udp - addresses, udp->len + bpf_htons(IPPROTO_UDP) };

	udp->check = 0;
	bpf_loop((addresses + sizeof(*udp) + cut->length + 3) / 4, sum_next_word, &summing, 0);
	udp->check = (__u16)~fold_checksum(summing.sum) ?: 0xffff;
}

/*
 * Captures the current frame, with the VLAN tag that the kernel keeps beside it. Global, so that
 * the verifier walks it once.
 */
__noinline int capture_cut(struct __sk_buff *skb, enum xr_direction direction, enum xr_drop drop)
{
	const __u64 most = XR_MAX_PAYLOAD + XR_HEADER_ALLOWANCE;
	struct packet_copy *copy = element_at(&xr_packet_copy, 0);
	const __u64 tag = skb->vlan_present ? sizeof(struct vlan_tag) : 0;
	struct cut *cut = element_at(&xr_cut, 0);
	__u8 *frame, *segment;

	hold_state();
	if (!copy || !cut)
		return 0;
	frame = &copy->record.packet[tag];
	segment = frame + at_most(cut->header_length, LONGEST_TRAIN_HEADER);
	copy_words(frame, cut->headers, XR_ROUND_UP(LONGEST_TRAIN_HEADER, 8));
	if (!load_up_to(skb, cut_offset(cut, cut->index), segment, cut->length, most))
		return 0;
	*(__u32 *)&segment[at_most(cut->length, most)] = 0;
	if (cut->is_train && cut->length <= XR_LONGEST_PACKET + XR_ICRC_LEN)
		fill_udp_checksum(cut, (struct udphdr *)(frame + sizeof(struct ethhdr) +
							 (cut->ipv4 ? sizeof(struct iphdr)
								    : sizeof(struct xr_grh))));
	if (tag) {
		struct ethhdr *ethernet = (void *)copy->record.packet;

		copy_words(ethernet, cut->headers, XR_ROUND_UP(2 * XR_MAC_LEN, 8));
		ethernet->h_proto = skb->vlan_proto;
		((struct vlan_tag *)(ethernet + 1))->control = bpf_htons(skb->vlan_tci);
	}
	capture_copy(copy, tag + cut->header_length + cut->length, direction, drop);
	return 0;
}

#endif
