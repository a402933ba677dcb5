/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Receiving, in XDP and tc alike: takes packets for our addresses and queue pairs. */
#ifndef XROCE_BPF_RECEIVE_H
#define XROCE_BPF_RECEIVE_H

#include "deliver.bpf.h"
#include "envelope.bpf.h"
#include "mad.bpf.h"

struct receiver {
	struct datagram datagram;
	struct xr_address destination;
	struct xr_address last_ours; /* saves the hash lookup while packets keep to one address */
	__u32 gid_changes; /* as of last_ours */
	__u32 skipped; /* bytes of a train between its headers and this packet's BTH */
	__u32 alike; /* packets from this one on that delivery may take; then those that it took */
	enum xr_drop outcome; /* of a multicast packet: a drop only if no member took it */
};

PER_CPU(xr_receiver, struct receiver);

struct packet {
	frame_t *frame;
	struct xr_port *port;
	struct xr_counters *counters;
	struct receiver *receiver;
	const struct xr_group *group;
};

/* What parsing yields beside XR_NO_DROP and the drop reasons. */
#define NOT_OURS XR_DROP_COUNT
#define CONGESTION_NOTICE (XR_DROP_COUNT + 1)
#define FOR_THE_KERNEL (XR_DROP_COUNT + 2) /* though addressed to this port */

XR_INLINE bool same_address(const struct xr_address *a, const struct xr_address *b)
{
	const xr_word_t *x = (const void *)a, *y = (const void *)b;

	return !((x[0] ^ y[0]) | (x[1] ^ y[1]) | (x[2] ^ y[2]) | (x[3] ^ y[3]));
}

XR_INLINE bool destination_is_ours(struct packet *packet)
{
	struct receiver *receiver = packet->receiver;
	struct xr_address *destination = &receiver->destination;
	__u32 gid_changes = XR_READ_ONCE(packet->port->gid_changes);

	if (same_address(destination, &receiver->last_ours) && gid_changes == receiver->gid_changes)
		return true;
	if (xr_gid_is_multicast(&destination->gid)) {
		struct xr_address any = { .vlan = destination->vlan, .type = destination->type };

		packet->group = find_group(&destination->gid);
		return packet->group && bpf_map_lookup_elem(&xr_addresses, &any);
	}
	if (xr_gid_is_zero(&destination->gid) || !bpf_map_lookup_elem(&xr_addresses, destination))
		return false;
	receiver->last_ours = *destination;
	receiver->gid_changes = gid_changes;
	return true;
}

/* Of a destination that is not ours: whether only its MAC or VLAN is wrong. */
XR_INLINE bool gid_is_ours(struct xr_address *destination)
{
	__builtin_memset(destination->mac, 0, sizeof(destination->mac));
	destination->vlan = 0;
	return bpf_map_lookup_elem(&xr_addresses, destination);
}

/*
 * Steering a MAD can draw an answer in this host's name, before any QP has checked it. Any user of
 * another host can send to QP 1, but not with its Q_Key.
 */
XR_INLINE bool is_mad(const struct xr_transport *transport, const void *end, __u32 length)
{
	return (void *)(transport + 1) <= end && transport->bth.opcode == XR_OPCODE_SEND &&
	       transport->deth.qkey == bpf_htonl(XR_GSI_QKEY) &&
	       length == xr_transport_length(XR_OPCODE_SEND) + sizeof(struct xr_mad) + XR_ICRC_LEN;
}

/* Lower numbers belong to Soft-RoCE or to an adapter's own engine on the same NIC. */
XR_INLINE bool qpn_is_ours(const struct packet *packet, __u32 qpn, __u32 bth_offset)
{
	struct xr_slot *slot = &packet->receiver->datagram.slot;

	if (packet->group)
		return qpn == XR_MULTICAST_QPN;
	if (qpn >= XR_FIRST_QPN && qpn != XR_MULTICAST_QPN)
		return true;
	if (qpn != XR_GSI_QPN)
		return find_qp(qpn);
	slot->qpn = steer_mad(packet->frame, bth_offset + packet->receiver->skipped,
			      &packet->receiver->destination, &slot->grh);
	return slot->qpn;
}

/* XR_NO_DROP if a QP may want it. The library answers an operation that it does not know. */
XR_INLINE int check_opcode(const struct packet *packet, __u8 opcode, __u32 qpn)
{
	const struct xr_qp *qp;

	if (opcode == XR_OPCODE_SEND || opcode == XR_OPCODE_SEND_IMMEDIATE)
		return XR_NO_DROP;
	qp = packet->group ? NULL : find_qp(qpn);
	if (opcode == XR_OPCODE_CNP)
		return qp && qp->type == XR_QP_RC ? XR_NO_DROP : CONGESTION_NOTICE;
	if (!qp)
		return packet->group ? XR_DROP_bad_opcode : FOR_THE_KERNEL;
	return xr_opcode_service(opcode) <= XR_SERVICE_UC ? XR_NO_DROP : XR_DROP_bad_opcode;
}

XR_INLINE bool parse_deth(struct datagram *datagram, const struct xr_transport *transport,
			  const void *end)
{
	const bool immediate = xr_opcode_has(transport->bth.opcode, XR_OP_IMMEDIATE);
	struct xr_slot *slot = &datagram->slot;

	/* A packet without an immediate has at least its ICRC in that place. */
	if ((void *)(transport + 1) > end)
		return false;
	datagram->qkey = bpf_ntohl(transport->deth.qkey);
	slot->source_qpn = bpf_ntohl(transport->deth.source_qpn);
	slot->immediate = immediate ? transport->immediate : 0;
	slot->flags = XR_HAS_GRH | XR_HAS_CRC | (immediate ? XR_HAS_IMMEDIATE : 0) |
		      (transport->bth.flags & XR_BTH_SOLICITED ? XR_SOLICITED : 0);
	return true;
}

/* length runs from the BTH through the ICRC, or is 0 if the network headers are unsound. */
XR_INLINE int parse_transport(struct packet *packet, const struct envelope *envelope,
			      const void *after_network, const struct xr_transport *transport,
			      __u32 length)
{
	const void *data = envelope->ethernet, *end = envelope->end;
	struct datagram *datagram = &packet->receiver->datagram;
	struct xr_slot *slot = &datagram->slot;
	__u32 headers, pad;
	__u8 opcode;
	int outcome;

	if ((void *)(&transport->bth + 1) > end)
		return XR_DROP_malformed;
	slot->qpn = bpf_ntohl(transport->bth.dest_qpn) & XR_24_BITS;
	if ((slot->qpn == XR_GSI_QPN && !is_mad(transport, end, length)) ||
	    !qpn_is_ours(packet, slot->qpn, distance(data, transport)))
		return packet->group ? NOT_OURS : FOR_THE_KERNEL;
	opcode = transport->bth.opcode;
	outcome = check_opcode(packet, opcode, slot->qpn);
	if (outcome != XR_NO_DROP)
		return outcome;

	datagram->service = xr_opcode_service(opcode);
	slot->flags = XR_HAS_GRH | XR_HAS_CRC | XR_CONNECTED;
	/* They are still those of this CPU's last datagram, which may have been another user's. */
	slot->source_qpn = slot->immediate = 0;
	if (datagram->service == XR_SERVICE_UD && !parse_deth(datagram, transport, end))
		return XR_DROP_malformed;
	headers = xr_transport_length(opcode);
	pad = xr_bth_pad(&transport->bth);
	if (length < headers + pad + XR_ICRC_LEN || length % 4 ||
	    !frame_holds(packet->frame,
			 distance(data, transport) + packet->receiver->skipped + length))
		return XR_DROP_malformed;
	if (transport->bth.flags & XR_BTH_VERSION_MASK)
		return XR_DROP_bad_version;
	length -= headers + pad + XR_ICRC_LEN;
	if (length > XR_MIN(packet->port->mtu, XR_MAX_PAYLOAD))
		return XR_DROP_too_long;

	headers += distance(after_network, transport);
	datagram->first_word = *(const xr_word_t *)after_network;
	datagram->rest_offset = distance(data, after_network) + sizeof(datagram->first_word) +
				packet->receiver->skipped;
	datagram->pkey = bpf_ntohs(transport->bth.pkey);
	slot->length = length;
	slot->repeats = 0;
	slot->payload_offset = headers;
	slot->overhead = headers + pad + XR_ICRC_LEN;
	return XR_NO_DROP;
}

XR_INLINE __u32 udp_payload_length(const struct udphdr *udp, __u32 ip_payload)
{
	__u32 length = bpf_ntohs(udp->len);

	return length == ip_payload && length >= sizeof(*udp) ? length - sizeof(*udp) : 0;
}

XR_INLINE int parse(struct packet *packet, const struct envelope *envelope)
{
	void *end = envelope->end, *transport;
	struct xr_address *destination = &packet->receiver->destination;
	struct xr_slot *slot = &packet->receiver->datagram.slot;
	const struct udphdr *udp;
	__u32 length;

	/* VLAN 0 carries a priority alone. */
	destination->vlan = envelope->vlan_control & VLAN_ID_MASK ?: XR_NO_VLAN;
	destination->type = XR_GID_ROCE_V2;
	copy_mac(destination->mac, envelope->ethernet->h_dest);
	slot->framing = envelope->framing;
	slot->sl = envelope->vlan_control >> VLAN_PRIORITY_SHIFT;

	if (envelope->framing == XR_FRAMING_IPV4) {
		const struct iphdr *ip = envelope->network;

		udp = (void *)(ip + 1);
		transport = (void *)(udp + 1);
		if (transport > end)
			return NOT_OURS;
		xr_gid_from_ipv4(&destination->gid, ip->daddr);
		*ipv4_in_grh(&slot->grh) = *ip;
		length = ipv4_checksum((void *)ip)
				 ? 0
				 : udp_payload_length(udp, bpf_ntohs(ip->tot_len) - sizeof(*ip));
	} else {
		const struct xr_grh *grh = envelope->network;

		udp = (void *)(grh + 1);
		if ((void *)(udp + 1) > end)
			return NOT_OURS;
		destination->gid = grh->dgid;
		slot->grh = *grh;
		length = *(__u8 *)grh >> 4 == 6 ? bpf_ntohs(grh->payload_length) : 0;
		if (envelope->framing == XR_FRAMING_IPV6) {
			if (xr_gid_is_ipv4(&grh->dgid))
				return NOT_OURS;
			transport = (void *)(udp + 1);
			length = udp_payload_length(udp, length);
		} else {
			destination->type = XR_GID_ROCE_V1;
			transport = (void *)udp;
			length = grh->next_header == XR_NEXT_HEADER_BTH ? length : 0;
		}
	}
	if (!destination_is_ours(packet))
		return gid_is_ours(destination) ? FOR_THE_KERNEL : NOT_OURS;
	return parse_transport(packet, envelope, udp, transport, length);
}

XR_INLINE enum xr_drop deliver_frame(struct packet *packet)
{
	struct datagram *datagram = &packet->receiver->datagram;
	struct admission admission = { .offered = packet->receiver->alike };
	enum xr_drop drop =
		admit(packet->port, packet->counters, datagram, packet->frame, &admission);
	const __u64 word = sizeof(datagram->first_word);
	struct claim claim;
	__u64 bytes;
	__u8 *lines;

	packet->receiver->alike = admission.offered;
	if (drop != XR_NO_DROP)
		return drop;
	datagram->slot.repeats = admission.count - 1;
	bytes = xr_slot_total(&datagram->slot);
	lines = claim_room(&claim, admission.context, 1, xr_lines(bytes)) ? claimed_lines(&claim)
									  : NULL;
	if (!lines)
		return turn_away(packet->counters, &admission, &datagram->slot);
	*(xr_word_t *)lines = datagram->first_word;
	load_from_frame(packet->frame, datagram->rest_offset, lines + word, bytes - word,
			XR_MAX_STORED - word);
	publish(&claim, &datagram->slot, xr_lines(bytes));
	notify(&admission, &datagram->slot);
	if (datagram->service == XR_SERVICE_CNP) {
		packet->counters->traffic.rx_cnps += admission.count;
		return XR_NO_DROP;
	}
	packet->counters->traffic.rx_messages += admission.count;
	packet->counters->traffic.rx_bytes += (__u64)admission.count * datagram->slot.length;
	return XR_NO_DROP;
}

static long deliver_to_member(__u32 index, struct packet *packet)
{
	struct receiver *receiver = packet->receiver;
	enum xr_drop drop;

	receiver->datagram.slot.qpn = packet->group->qpns[index % XR_PORT_GROUP_MEMBERS];
	drop = deliver_frame(packet);
	if (receiver->outcome != XR_NO_DROP)
		receiver->outcome = drop;
	return 0;
}

XR_INLINE enum xr_drop deliver_to_group(struct packet packet)
{
	packet.receiver->outcome = XR_DROP_no_qp;
	bpf_loop(XR_MIN(packet.group->count, XR_PORT_GROUP_MEMBERS), deliver_to_member, &packet, 0);
	return packet.receiver->outcome;
}

/* False if there is no port to receive for. */
XR_INLINE bool begin_packet(struct packet *packet)
{
	packet->port = element_at(&xr_port, 0);
	packet->counters = element_at(&xr_counters, 0);
	packet->receiver = element_at(&xr_receiver, 0);
	return packet->port && packet->counters && packet->receiver &&
	       !packet->port->header.unloaded;
}

/* Acts on what parse() has found in a packet that is ours, and returns what a capture shows. */
XR_INLINE enum xr_drop take(struct packet *packet, int parsed)
{
	if (parsed == XR_NO_DROP)
		return packet->group ? deliver_to_group(*packet) : deliver_frame(packet);
	if (parsed == CONGESTION_NOTICE) {
		packet->counters->traffic.rx_cnps++;
		return XR_NO_DROP;
	}
	count_drop(packet->counters, NULL, parsed);
	return parsed;
}

/* Others on this host may be in the group too, but our successor must not deliver again. */
XR_INLINE bool is_shared(const struct packet *packet)
{
	return packet->group && !packet->port->swapping;
}

#endif
