/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The header builder: for frames, for the 40 bytes of a looped-back message, and for captures. */
#ifndef XROCE_BPF_HEADERS_H
#define XROCE_BPF_HEADERS_H

#include "connected.bpf.h"
#include "copy.bpf.h"
#include "ethernet.bpf.h"

/* What the headers of one message are made from. */
struct message {
	const struct xr_request *request; /* a checked copy, with the Q_Key to send */
	const struct xr_ah *ah;
	const struct xr_gid_entry *source;
	enum xr_framing framing;
	__u32 psn;
	__u16 pkey;
	union {
		__u16 slid;
		__u16 ipv4_id;
	};
};

XR_INLINE __u32 frame_length(const struct xr_request *request, const struct xr_gid_entry *source)
{
	__u32 network = sizeof(struct xr_grh);

	if (source->type == XR_GID_ROCE_V2)
		network = (xr_gid_is_ipv4(&source->gid) ? sizeof(struct iphdr) : network) +
			  sizeof(struct udphdr);
	return sizeof(struct ethhdr) + (source->vlan == XR_NO_VLAN ? 0 : sizeof(struct vlan_tag)) +
	       network + xr_request_bytes(request);
}

XR_INLINE void build_ipv4(struct iphdr *to, const struct message *message)
{
	const struct xr_av *av = &message->ah->av;
	__u32 length = sizeof(*to) + sizeof(struct udphdr) + xr_request_bytes(message->request);
	__be32 *word = (void *)to;

	/* The ID may be anything in a packet that cannot be fragmented (RFC 6864). */
	word[0] = bpf_htonl(IPV4_WITHOUT_OPTIONS << 24 | xr_av_traffic_class(av) << 16 | length);
	word[1] = bpf_htonl((__u32)message->ipv4_id << 16 | IPV4_DONT_FRAGMENT);
	word[2] = bpf_htonl(message->ah->path_hop_limit << 24 | IPPROTO_UDP << 16);
	word[3] = message->source->gid.word[3];
	word[4] = xr_av_dgid(av)->word[3];
	word[2] |= (__u32)ipv4_checksum(word) << 16;
}

XR_INLINE void build_grh(struct xr_grh *grh, const struct message *message)
{
	const struct xr_av *av = &message->ah->av;
	bool udp = message->framing == XR_FRAMING_IPV6;

	grh->version_class_flow =
		bpf_htonl(6 << 28 | xr_av_traffic_class(av) << 20 | xr_av_flow_label(av));
	grh->payload_length =
		bpf_htons(xr_request_bytes(message->request) + (udp ? sizeof(struct udphdr) : 0));
	grh->next_header = udp ? IPPROTO_UDP : XR_NEXT_HEADER_BTH;
	grh->hop_limit = message->ah->path_hop_limit;
	grh->sgid = message->source->gid;
	grh->dgid = *xr_av_dgid(av);
}

XR_INLINE void build_udp(struct udphdr *udp, const struct message *message)
{
	const struct xr_request *request = message->request;

	udp->source = bpf_htons(request->flags & XR_CONNECTED
					? xr_connection_source_port(request->qpn)
					: xr_udp_source_port(xr_av_flow_label(&message->ah->av),
							     request->qpn, request->dest_qpn));
	udp->dest = bpf_htons(XR_UDP_PORT);
	udp->len = bpf_htons(sizeof(*udp) + xr_request_bytes(request));
	udp->check = 0;
}

XR_INLINE void build_transport(struct xr_transport *to, const struct message *message)
{
	const struct xr_request *request = message->request;

	to->bth.opcode = xr_request_opcode(request);
	to->bth.flags = (request->flags & XR_SOLICITED ? XR_BTH_SOLICITED : 0) |
			xr_pad_length(request->length) << XR_BTH_PAD_SHIFT;
	to->bth.pkey = bpf_htons(message->pkey);
	to->bth.dest_qpn = bpf_htonl(request->dest_qpn);
	to->bth.psn = bpf_htonl(message->psn & XR_24_BITS);
	to->deth.qkey = bpf_htonl(request->qkey);
	to->deth.source_qpn = bpf_htonl(request->qpn);
	/* Without an immediate, the payload or the ICRC overwrites this. */
	to->immediate = request->immediate;
}

/* VL 15 is for subnet management, so SL 15 shares the last data lane. */
#define LAST_DATA_VL 14

XR_INLINE void build_lrh(struct xr_lrh *lrh, const struct message *message)
{
	const struct xr_av *av = &message->ah->av;
	bool global = message->framing == XR_FRAMING_IB_GLOBAL;
	__u32 bytes = sizeof(*lrh) + (global ? sizeof(struct xr_grh) : 0) +
		      xr_request_bytes(message->request);

	lrh->vl_version = XR_MIN(xr_av_sl(av), LAST_DATA_VL) << 4;
	lrh->sl_next_header = xr_av_sl(av) << 4 | (global ? XR_LNH_GRH : XR_LNH_BTH);
	lrh->dlid = bpf_htons(xr_av_dlid(av));
	lrh->words = bpf_htons(bytes / 4);
	lrh->slid = bpf_htons(message->slid);
}

/* The priority of a tagged frame, which is the SL that its receiver sees. */
XR_INLINE __u8 vlan_priority(const struct message *message)
{
	return message->source->vlan == XR_NO_VLAN ? 0 : xr_av_sl(&message->ah->av) & 7;
}

XR_INLINE __u16 vlan_control(const struct message *message)
{
	return vlan_priority(message) << VLAN_PRIORITY_SHIFT |
	       (message->source->vlan & VLAN_ID_MASK);
}

/* Returns where the header ends. */
XR_INLINE void *build_ethernet(struct ethhdr *ethernet, const struct message *message)
{
	struct vlan_tag *tag = (void *)(ethernet + 1);
	__be16 type = bpf_htons(message->framing == XR_FRAMING_IPV4   ? ETH_P_IP
				: message->framing == XR_FRAMING_IPV6 ? ETH_P_IPV6
								      : XR_ETHERTYPE_ROCE_V1);

	*(xr_word_t *)ethernet->h_dest = *(const volatile xr_word_t *)xr_av_dmac(&message->ah->av);
	copy_mac(ethernet->h_source, message->source->smac);
	if (message->source->vlan == XR_NO_VLAN) {
		ethernet->h_proto = type;
		return tag;
	}
	ethernet->h_proto = bpf_htons(ETH_P_8021Q);
	tag->control = bpf_htons(vlan_control(message));
	tag->type = type;
	return tag + 1;
}

struct built_headers {
	__u32 length; /* up to where the request's lines go */
	__u32 icrc_term; /* the ICRC, once the payload's CRC is added */
};

XR_INLINE struct built_headers finish_headers(void *packet, struct xr_transport *transport,
					      __u32 crc, const struct message *message)
{
	const struct xr_request *request = message->request;
	__u32 rest = xr_padded(request->length);

	if (request->flags & XR_CONNECTED) {
		crc = xr_crc_64_bits(&crc_tables, crc,
				     bth_address(request, message->pkey) | XR_ICRC_MASK_BTH);
		rest -= sizeof(__u64);
	} else {
		build_transport(transport, message);
		crc = xr_crc_transport(&crc_tables, crc, transport,
				       request->flags & XR_HAS_IMMEDIATE);
	}
	return (struct built_headers){
		.length = (void *)transport - packet + xr_request_prefix(request),
		.icrc_term = xr_icrc_header_term(&crc_tables, crc, rest),
	};
}

/* These two write within the first XR_HEADER_ALLOWANCE bytes. */

XR_INLINE struct built_headers build_roce_headers(void *packet, const struct message *message)
{
	void *network = build_ethernet(packet, message), *next;
	__u32 crc;

	if (message->framing == XR_FRAMING_IPV4) {
		build_ipv4(network, message);
		next = network + sizeof(struct iphdr);
		build_udp(next, message);
		next += sizeof(struct udphdr);
		crc = xr_crc_network_headers(&crc_tables, XR_FRAMING_IPV4, network);
	} else {
		bool udp = message->framing == XR_FRAMING_IPV6;

		build_grh(network, message);
		next = network + sizeof(struct xr_grh);
		if (udp) {
			build_udp(next, message);
			next += sizeof(struct udphdr);
		}
		crc = xr_crc_network_headers(&crc_tables,
					     udp ? XR_FRAMING_IPV6 : XR_FRAMING_ROCE_V1, network);
	}
	return finish_headers(packet, next, crc, message);
}

XR_INLINE struct built_headers build_infiniband_headers(void *packet, const struct message *message)
{
	void *next = packet + sizeof(struct xr_lrh);
	__u32 crc;

	build_lrh(packet, message);
	if (message->framing == XR_FRAMING_IB_GLOBAL) {
		build_grh(next, message);
		crc = xr_crc_network_headers(&crc_tables, XR_FRAMING_IB_GLOBAL, next);
		next += sizeof(struct xr_grh);
	} else {
		crc = xr_crc_network_headers(&crc_tables, XR_FRAMING_IB_LOCAL, packet);
	}
	return finish_headers(packet, next, crc, message);
}

#endif
