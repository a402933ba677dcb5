/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The short circuit: a local destination gets what the wire would have brought, with no frame. */
#ifndef XROCE_BPF_LOOPBACK_H
#define XROCE_BPF_LOOPBACK_H

#include "batch.bpf.h"

/* Pointers that hold for a whole doorbell. */
struct sender {
	struct xr_port *port;
	struct xr_counters *counters;
	struct xr_send_ring *ring;
	struct batch *batch;
};

XR_INLINE struct message local_message(const struct batch *batch,
				       const struct checked_request *checked,
				       const struct xr_ah *ah)
{
	return (struct message){
		.request = &checked->request,
		.ah = ah,
		.source = &batch->source,
		.framing = xr_av_framing(&ah->av, &batch->source),
		.pkey = checked->pkey,
		.slid = batch->slid,
	};
}

XR_INLINE void describe(const struct sender *sender, const struct checked_request *checked,
			const struct xr_ah *ah)
{
	const struct xr_port_config *config = &sender->port->config;
	const struct xr_request *request = &checked->request;
	struct message message = local_message(sender->batch, checked, ah);
	struct datagram *datagram = &sender->batch->datagram;
	struct xr_slot *slot = &datagram->slot;
	__u16 dlid = xr_av_dlid(&ah->av);

	datagram->qkey = request->qkey;
	datagram->pkey = checked->pkey;
	*slot = (struct xr_slot){
		.qpn = request->dest_qpn,
		.source_qpn = request->qpn,
		.sl = vlan_priority(&message),
		.immediate = request->flags & XR_HAS_IMMEDIATE ? request->immediate : 0,
		.length = request->length,
		.flags = (request->flags & (XR_HAS_IMMEDIATE | XR_SOLICITED)) |
			 (message.framing == XR_FRAMING_IB_LOCAL ? 0 : XR_HAS_GRH),
	};
	if (message.framing == XR_FRAMING_IPV4)
		build_ipv4((void *)&slot->grh + XR_GRH_IPV4_OFFSET, &message);
	else if (message.framing != XR_FRAMING_IB_LOCAL)
		build_grh(&slot->grh, &message);
	if (!config->infiniband)
		return;

	slot->sl = xr_av_sl(&ah->av);
	slot->slid = xr_source_lid(dlid, config->lid, config->lmc, xr_av_path_bits(&ah->av));
	sender->batch->slid = slot->slid;
	if (!xr_lid_is_multicast(dlid)) {
		slot->dlid_path_bits = dlid & xr_lmc_mask(config->lmc);
		/* As from an adapter's own loopback, which never had a packet to measure. */
		slot->grh.payload_length = 0;
	}
}

/* Builds, for the capture alone, the packet that the message would have been. */
static __noinline int capture_looped_back(const struct sender *sender,
					  const struct checked_request *checked,
					  const struct xr_ah *ah, __u32 psn, enum xr_drop drop)
{
	struct packet_copy *copy = element_at(&xr_packet_copy, 0);
	struct message message = local_message(sender->batch, checked, ah);
	bool infiniband = message.framing >= XR_FRAMING_IB_GLOBAL;
	__u32 length = checked->request.length, padded = xr_padded(length);
	struct built_headers headers;
	__u8 *payload;

	if (!copy)
		return 0;
	message.psn = psn;
	headers = infiniband ? build_infiniband_headers(copy->record.packet, &message)
			     : build_roce_headers(copy->record.packet, &message);
	payload = &copy->record.packet[at_most(headers.length, XR_HEADER_ALLOWANCE)];
	copy_payload(payload, payload_of(sender->ring, &checked->request), length);
	/* The pad, and the VCRC of a link that is not there. */
	*(xr_word_t *)&payload[at_most(length, XR_MAX_PAYLOAD)] = 0;
	*(xr_word_t *)&payload[at_most(padded, XR_MAX_PAYLOAD)] =
		headers.icrc_term ^ crc_of_copy(copy, headers.length, padded);
	capture_copy(copy, headers.length + padded + XR_ICRC_LEN + (infiniband ? XR_VCRC_LEN : 0),
		     XR_LOOPED_BACK, drop);
	return 0;
}

XR_INLINE enum xr_drop deliver_described(const struct sender *sender,
					 const struct xr_request *request)
{
	return deliver(sender->port, sender->counters, &sender->batch->datagram,
		       (struct payload){ .memory = payload_of(sender->ring, request) });
}

XR_INLINE void loop_back(const struct sender *sender, const struct checked_request *checked,
			 struct xr_qp *qp, const struct xr_ah *ah)
{
	const struct xr_port_config *config = &sender->port->config;
	enum xr_drop drop = XR_DROP_tx_no_route;

	describe(sender, checked, ah);
	if (!config->infiniband ||
	    xr_lid_is_local(xr_av_dlid(&ah->av), config->lid, config->lmc, checked->request.qpn))
		drop = deliver_described(sender, &checked->request);
	else
		count_drop(sender->counters, qp, drop);
	if (sender->batch->capturing)
		capture_looped_back(sender, checked, ah, qp->psn, drop);
}

/* Small, and in its caller's frame: on Linux 6.1 and 6.12 all frames share 512 bytes of stack. */
struct group_walk {
	const struct sender *sender;
	const struct xr_group *group;
};

static long copy_to_member(__u32 index, struct group_walk *walk)
{
	struct batch *batch = walk->sender->batch;
	__u32 qpn = walk->group->qpns[index % XR_MAX_GROUP_MEMBERS];
	enum xr_drop drop;

	if (qpn == batch->blocked_qpn)
		return 0;
	batch->datagram.slot.qpn = qpn;
	drop = deliver_described(walk->sender,
				 &staged_request(batch, batch->staged_count)->request);
	if (batch->outcome != XR_NO_DROP)
		batch->outcome = drop;
	batch->copies++;
	return 0;
}

XR_INLINE void copy_to_local_members(const struct sender *sender,
				     const struct checked_request *checked, const struct xr_qp *qp,
				     const struct xr_ah *ah)
{
	struct group_walk walk = { .sender = sender };

	sender->batch->outcome = XR_DROP_no_qp;
	sender->batch->blocked_qpn =
		qp->block_own_multicast ? checked->request.qpn : XR_MULTICAST_QPN;
	describe(sender, checked, ah);
	walk.group = bpf_map_lookup_elem(&xr_groups, xr_av_dgid(&ah->av));
	if (walk.group && checked->request.dest_qpn == XR_MULTICAST_QPN)
		bpf_loop(XR_MIN(walk.group->count, XR_MAX_GROUP_MEMBERS), copy_to_member, &walk, 0);
}

#endif
