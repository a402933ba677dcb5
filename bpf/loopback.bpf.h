/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The short circuit: a local destination gets what the wire would have brought, with no frame. */
#ifndef XROCE_BPF_LOOPBACK_H
#define XROCE_BPF_LOOPBACK_H

#include "mad.bpf.h"
#include "reference.bpf.h"

/* Pointers that hold for a whole doorbell. */
struct sender {
	struct xr_port *port;
	struct xr_counters *counters;
	struct xr_send_ring *ring;
	struct batch *batch;
};

XR_INLINE struct message local_message(const struct batch *batch, const struct run *run,
				       const struct xr_ah *ah)
{
	return (struct message){
		.request = &run->request,
		.ah = ah,
		.source = &batch->origin.source,
		.framing = xr_av_framing(&ah->av, &batch->origin.source),
		.pkey = run->pkey,
		.slid = batch->slid,
	};
}

XR_INLINE void describe(const struct sender *sender, const struct run *run, const struct xr_ah *ah)
{
	const struct xr_port_config *config = &sender->port->config;
	const struct xr_request *request = &run->request;
	struct message message = local_message(sender->batch, run, ah);
	struct datagram *datagram = &sender->batch->datagram;
	struct xr_slot *slot = &datagram->slot;
	__u16 dlid = xr_av_dlid(&ah->av);

	datagram->qkey = request->qkey;
	datagram->pkey = run->pkey;
	datagram->service = request->flags & XR_CONNECTED ? request->service : XR_SERVICE_UD;
	slot->qpn = request->dest_qpn;
	slot->source_qpn = request->qpn;
	slot->sl = vlan_priority(&message);
	slot->immediate = request->flags & XR_HAS_IMMEDIATE ? request->immediate : 0;
	slot->slid = slot->dlid_path_bits = 0;
	slot->length = request->length;
	slot->flags =
		(request->flags & (XR_HAS_IMMEDIATE | XR_SOLICITED | XR_CONNECTED)) | XR_HAS_GRH;
	if (message.framing == XR_FRAMING_IPV4)
		build_ipv4(ipv4_in_grh(&slot->grh), &message);
	else
		build_grh(&slot->grh, &message);
	if (!config->infiniband)
		return;

	if (message.framing == XR_FRAMING_IB_LOCAL)
		slot->flags &= ~XR_HAS_GRH;
	slot->sl = xr_av_sl(&ah->av);
	slot->slid = xr_source_lid(dlid, config->lid, config->lmc, xr_av_path_bits(&ah->av));
	sender->batch->slid = slot->slid;
	if (!xr_lid_is_multicast(dlid)) {
		slot->dlid_path_bits = dlid & xr_lmc_mask(config->lmc);
		/* As from an adapter's own loopback, which never had a packet to measure. */
		slot->grh.payload_length = 0;
	}
}

/* May round the length up to a line. */
XR_INLINE void copy_payload(__u8 *to, __u8 *from, __u64 length, const __u64 most)
{
	struct bpf_dynptr source;

	if (length && length <= XR_CACHE_LINE) {
		copy_words(to, from, XR_CACHE_LINE);
		return;
	}
	bpf_dynptr_from_mem(from, most, 0, &source);
	bpf_dynptr_read(to, at_most(length, most), &source, 0, 0);
}

/*
 * These two build, for the capture alone, the packet that the request being checked would have
 * been. Global, so that the verifier walks each once; and apart, as all frames of a call share 512
 * bytes of stack.
 */
__noinline int build_captured_headers(struct packet_copy *copy, struct batch *batch, __u32 psn)
{
	struct message message;
	const struct run *run;
	const struct xr_ah *ah;

	if (!copy || !batch)
		return false;
	run = wire_run(batch, batch->wire_runs);
	ah = element_at(&xr_ahs, run->request.ah);
	if (!ah)
		return false;
	message = local_message(batch, run, ah);
	message.psn = psn;
	batch->last.built = message.framing >= XR_FRAMING_IB_GLOBAL
				    ? build_infiniband_headers(copy->record.packet, &message)
				    : build_roce_headers(copy->record.packet, &message);
	return true;
}

__noinline int capture_with_payload(struct packet_copy *copy, struct batch *batch, __u32 trailer,
				    enum xr_drop drop)
{
	struct xr_send_ring *ring = batch ? send_ring_of(batch->origin.context) : NULL;
	__u32 headers, length, padded;
	const struct run *run;
	__u8 *payload;

	if (!copy || !ring)
		return 0;
	run = wire_run(batch, batch->wire_runs);
	headers = batch->last.built.length;
	length = run->request.length;
	padded = xr_padded(length);
	payload = &copy->record.packet[at_most(headers, XR_HEADER_ALLOWANCE)];
	copy_payload(payload, lines_of(ring, &run->request), length, XR_LONGEST_PACKET);
	/* The pad, and the VCRC of a link that is not there. */
	*(xr_word_t *)&payload[at_most(length, XR_LONGEST_PACKET)] = 0;
	*(xr_word_t *)&payload[at_most(padded, XR_LONGEST_PACKET)] =
		batch->last.built.icrc_term ^ crc_of_copy(copy, 0, headers, padded);
	if (run->request.flags & XR_CONNECTED)
		seal_bth(payload, bth_address(&run->request, run->pkey), run->request.service);
	capture_copy(copy, headers + padded + trailer, XR_LOOPED_BACK, drop);
	return 0;
}

XR_INLINE void capture_looped_back(const struct sender *sender, __u32 psn, enum xr_drop drop)
{
	struct packet_copy *copy = element_at(&xr_packet_copy, 0);

	if (build_captured_headers(copy, sender->batch, psn))
		capture_with_payload(
			copy, sender->batch,
			XR_ICRC_LEN + (sender->port->config.infiniband ? XR_VCRC_LEN : 0), drop);
}

/*
 * Readdresses the MAD being checked to the QP that wants it, if any does. Global, like the capture,
 * which also keeps its stack out of its caller's frame.
 */
__noinline int steer_looped_back(void)
{
	struct mad_arrival *arrival = element_at(&xr_mad_arrival, 0);
	struct batch *batch = element_at(&xr_batch, 0);
	struct xr_request *request;
	struct xr_send_ring *ring;
	const struct xr_ah *ah;

	if (!arrival || !batch)
		return false;
	request = &wire_run(batch, batch->wire_runs)->request;
	ring = send_ring_of(batch->origin.context);
	ah = element_at(&xr_ahs, request->ah);
	if (!ring || !ah)
		return false;
	copy_words(&arrival->mad, payload_at(ring, request->payload_line),
		   XR_ROUND_UP(XR_MAD_STEERING_BYTES, 8));
	arrival->source = batch->origin.source.gid;
	arrival->destination = *xr_av_dgid(&ah->av);
	request->dest_qpn = steer();
	return request->dest_qpn != 0;
}

/* Admits a run of the described datagram. Its bytes move later, in fill_rings(). */
XR_INLINE enum xr_drop admit_run(const struct sender *sender, const struct run *run)
{
	struct batch *batch = sender->batch;
	struct local_run *local = local_run(batch, batch->local_runs);
	struct local_run *claiming = local_run(batch, batch->claiming_run);
	enum xr_drop drop;

	local->admission.offered = run->count;
	drop = admit(sender->port, sender->counters, &batch->datagram, NULL, &local->admission);
	if (drop != XR_NO_DROP)
		return drop;
	copy_words(&local->slot, &batch->datagram.slot, sizeof(local->slot));
	local->slot.repeats = local->admission.count - 1;
	local->payload_line = run->request.payload_line;
	local->first = run->first;
	local->headers = xr_request_headers(&run->request);
	local->by_reference = run->request.flags & XR_BY_REFERENCE;
	local->slots = local->lines = 0;
	if (claiming->admission.context != local->admission.context) {
		claiming = local;
		batch->claiming_run = batch->local_runs;
	}
	claiming->slots++;
	claiming->lines += local->admission.count * xr_lines(local->slot.length);
	batch->local_runs++;
	return XR_NO_DROP;
}

XR_INLINE void loop_back(const struct sender *sender, const struct run *run, struct xr_qp *qp,
			 const struct xr_ah *ah)
{
	const struct xr_port_config *config = &sender->port->config;
	enum xr_drop drop = XR_DROP_tx_no_route;

	describe(sender, run, ah);
	if (!config->infiniband ||
	    xr_lid_is_local(xr_av_dlid(&ah->av), config->lid, config->lmc, run->request.qpn))
		drop = admit_run(sender, run);
	else
		count_drops(sender->counters, qp, drop, run->count);
	if (!sender->batch->capturing)
		return;
	/* A lane hears of a capture only once it has rung, perhaps with bundles. */
	if (is_bundle(sender->port, &run->request))
		sender->counters->traffic.capture_lost++;
	else
		capture_looped_back(sender, qp->psn, drop);
}

/* Small, and in its caller's frame: on Linux 6.1 and 6.12 all frames share 512 bytes of stack. */
struct group_walk {
	const struct sender *sender;
	const struct xr_group *group;
};

static long copy_to_member(__u32 index, struct group_walk *walk)
{
	struct batch *batch = walk->sender->batch;
	__u32 qpn = walk->group->qpns[index % XR_PORT_GROUP_MEMBERS];
	enum xr_drop drop;

	if (qpn == batch->blocked_qpn)
		return 0;
	batch->datagram.slot.qpn = qpn;
	drop = admit_run(walk->sender, wire_run(batch, batch->wire_runs));
	if (batch->outcome != XR_NO_DROP)
		batch->outcome = drop;
	batch->copies++;
	return 0;
}

XR_INLINE void copy_to_local_members(const struct sender *sender, const struct run *run,
				     const struct xr_qp *qp, const struct xr_ah *ah)
{
	struct group_walk walk = { .sender = sender };

	sender->batch->outcome = XR_DROP_no_qp;
	sender->batch->blocked_qpn = qp->block_own_multicast ? run->request.qpn : XR_MULTICAST_QPN;
	describe(sender, run, ah);
	walk.group = find_group(xr_av_dgid(&ah->av));
	if (walk.group && run->request.dest_qpn == XR_MULTICAST_QPN)
		bpf_loop(XR_MIN(walk.group->count, XR_PORT_GROUP_MEMBERS), copy_to_member, &walk,
			 0);
}

struct filling {
	const struct sender *sender;
	struct claim claim;
};

static long fill_run(__u32 index, struct filling *filling)
{
	const struct sender *sender = filling->sender;
	struct local_run *run = local_run(sender->batch, index);
	__u32 count = run->admission.count, lines = count * xr_lines(run->slot.length);
	__u8 *to;

	if (run->slots &&
	    !claim_room(&filling->claim, run->admission.context, run->slots, run->lines))
		filling->claim.ring = NULL;
	to = filling->claim.ring ? claimed_lines(&filling->claim) : NULL;
	if (!to) {
		turn_away(sender->counters, &run->admission, &run->slot);
		return 0;
	}
	if (!run->by_reference)
		copy_payload(to, payload_at(sender->ring, run->payload_line), lines * XR_CACHE_LINE,
			     XR_MAX_STORED);
	else if (!sender->batch->reference_failed)
		sender->batch->reference_failed = !read_references(to, sender->ring, run);
	if (sender->batch->reference_failed) {
		make_void(sender->ring, run);
		count = 0;
	}
	publish(&filling->claim, &run->slot, lines);
	notify(&run->admission, &run->slot);
	sender->counters->traffic.loopback_messages += count;
	sender->counters->traffic.loopback_bytes += count * (run->slot.length - run->headers);
	return 0;
}

/* Delivers what the batch has admitted. Not inlined, to keep its stack from its caller's. */
static __noinline void fill_rings(const struct sender *sender)
{
	struct filling filling = { .sender = sender };

	bpf_loop(sender->batch->local_runs, fill_run, &filling, 0);
}

#endif
