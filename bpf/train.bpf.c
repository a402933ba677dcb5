/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Builds a train in what was written to a context's train tap, and passes it to xr_board. Requests
 * that it will not take stay pending: a doorbell then finds out what is wrong with them.
 */
#include <xroce/abi/train.h>

#include "headers.bpf.h"
#include "icrc_steps.bpf.h"
#include "pace.bpf.h"
#include "request.bpf.h"
#include "stamp.bpf.h"

#define LONGEST_SHORT_SEGMENT (sizeof(struct xr_transport) + XR_SHORT_PAYLOAD + XR_ICRC_LEN)
#define LONGEST_SHORT_TRAIN (XR_HEADER_ALLOWANCE + XR_BATCH * LONGEST_SHORT_SEGMENT)

const volatile __u32 epoch = 0;

/* What lies between two long payloads. */
struct seam {
	__u32 pad; /* as much of it as there is */
	__u32 icrc;
	union {
		struct xr_transport transport;
		__u8 headers[XR_LONGEST_TRANSPORT];
	};
};

struct train {
	struct xr_request request; /* the first, checked */
	struct origin origin;
	struct xr_gid_entry untagged; /* its source */
	struct xr_transport transport; /* of the first packet */
	__u64 bth_address; /* of a connection's */
	struct psn_step steps[PSN_STEPS];
	struct seam seam;
	enum xr_framing framing;
	__u32 first;
	__u32 count;
	__u32 words; /* from a packet's PSN to its ICRC */
	__u32 segment;
	__u32 prefix;

	/* Of the next packet. For a connection's, the PSN here only gives the IPv4 ID. */
	__u32 psn;
	__u32 icrc_term;
	__u32 at; /* its BTH, in the frame */
	__u8 bytes[LONGEST_SHORT_TRAIN + 2 * LONGEST_SHORT_SEGMENT] XR_LINE_ALIGNED;
};

PER_CPU(xr_train_state, struct train);

/* Writes the transport headers of a UD request's packet, and returns its ICRC. */
XR_INLINE __u32 build_packet(struct train *train, struct xr_request *request,
			     struct xr_transport *to)
{
	const __be32 psn = bpf_htonl(train->psn), immediate = XR_READ_ONCE(request->immediate);
	__u32 icrc = train->icrc_term ^ request->payload_crc;

	copy_words(to, &train->transport, sizeof(*to));
	to->bth.psn = psn;
	if (immediate != train->transport.immediate && train->request.flags & XR_HAS_IMMEDIATE) {
		to->immediate = immediate;
		icrc ^= crc_change(immediate ^ train->transport.immediate,
				   xr_padded(train->request.length) / 4 + 1);
	}
	train->psn = (train->psn + 1) & XR_24_BITS;
	train->icrc_term ^= icrc_step(train->steps, psn ^ bpf_htonl(train->psn), train->words,
				      train->framing == XR_FRAMING_IPV4);
	return icrc;
}

/* The same for a connection's, whose headers have been copied there from its lines. */
XR_INLINE __u32 seal_packet(struct train *train, const struct xr_request *request, void *to)
{
	const __u32 icrc = train->icrc_term ^ request->payload_crc, psn = train->psn++;

	seal_bth(to, train->bth_address, train->request.service);
	if (train->framing == XR_FRAMING_IPV4)
		train->icrc_term ^=
			icrc_step(train->steps, bpf_htons(xr_train_id(psn ^ train->psn)),
				  train->words + WORDS_FROM_IPV4_ID_TO_PSN, false);
	return icrc;
}

/*
 * Copies go by lines, and what follows overwrites their excess. This and add_long_packet() are
 * global, so that the verifier walks them once and not for each packet.
 */
__noinline int add_short_packet(struct xr_send_ring *ring, struct train *train, __u32 index)
{
	struct xr_request *request;
	const __u8 *lines;
	__u8 *to, *payload;
	__u32 icrc = 0;
	__u64 length;

	if (!ring || !train)
		return 0;
	request = request_at(ring, index);
	lines = lines_of(ring, request);
	to = &train->bytes[at_most(train->at, LONGEST_SHORT_TRAIN)];
	if (train->prefix)
		icrc = build_packet(train, request, (void *)to);
	payload = to + at_most(train->prefix, sizeof(struct xr_transport));
	length = at_most(train->request.length, XR_SHORT_PAYLOAD);
#pragma unroll
	for (__u64 line = 0; line < XR_SHORT_PAYLOAD; line += XR_CACHE_LINE)
		if (line < length)
			copy_words(payload + line, lines + line, XR_CACHE_LINE);
	*(__u32 *)(payload + length) = 0;
	if (!train->prefix)
		icrc = seal_packet(train, request, to);
	*(__u32 *)(to + at_most(train->segment - XR_ICRC_LEN, LONGEST_SHORT_SEGMENT)) = icrc;
	train->at += train->segment;
	request->status = XR_SEND_DONE;
	return 0;
}

/* Puts the whole train together beside the frame, which one helper call then fills. */
XR_INLINE bool build_short_packets(struct xdp_md *frame, struct xr_send_ring *ring,
				   struct train *train)
{
#pragma nounroll
	for (__u32 i = 0; i < XR_BATCH && i < train->count; i++)
		add_short_packet(ring, train, train->first + i);
	return !bpf_xdp_store_bytes(frame, 0, train->bytes,
				    at_most(train->at - 1, LONGEST_SHORT_TRAIN - 1) + 1);
}

/* Stores the seam before the next packet, as far as that many bytes of its transport headers. */
XR_INLINE bool store_seam(struct xdp_md *frame, struct train *train, __u64 headers)
{
	const __u64 pad = xr_pad_length(train->request.length);

	return !bpf_xdp_store_bytes(
		frame, train->at - XR_ICRC_LEN - pad,
		(__u8 *)&train->seam +
			at_most(sizeof(train->seam.pad) - pad, sizeof(train->seam.pad)),
		at_most(pad + XR_ICRC_LEN + headers - 1, sizeof(train->seam) - 1) + 1);
}

/* Its payload is in the frame, and one helper call fills the gap before that. */
__noinline int add_long_packet(struct xdp_md *frame, struct xr_send_ring *ring, struct train *train,
			       __u32 index)
{
	struct xr_request *request;
	__u32 icrc, headers;
	bool stored;

	if (!ring || !train)
		return false;
	request = request_at(ring, index);
	if (train->prefix) {
		icrc = build_packet(train, request, &train->seam.transport);
	} else {
		copy_words(train->seam.headers, lines_of(ring, request),
			   sizeof(train->seam.headers));
		icrc = seal_packet(train, request, train->seam.headers);
	}
	headers = train->prefix + xr_request_headers(&train->request);
	if (index == train->first) {
		copy_words(&train->bytes[at_most(train->at, XR_HEADER_ALLOWANCE)],
			   train->seam.headers, sizeof(train->seam.headers));
		stored = !bpf_xdp_store_bytes(
			frame, 0, train->bytes,
			at_most(train->at + headers - 1, 2 * XR_HEADER_ALLOWANCE) + 1);
	} else {
		stored = store_seam(frame, train, headers);
	}
	train->seam.icrc = icrc;
	train->at += train->segment;
	request->status = XR_SEND_DONE;
	return stored;
}

XR_INLINE bool build_long_packets(struct xdp_md *frame, struct xr_send_ring *ring,
				  struct train *train)
{
#pragma nounroll
	for (__u32 i = 0; i < XR_BATCH && i < train->count; i++)
		if (!add_long_packet(frame, ring, train, train->first + i))
			return false;
	return store_seam(frame, train, 0);
}

/* Global, so that the verifier walks the loops once. */
__noinline int build_packets(struct xdp_md *frame, struct xr_send_ring *ring, struct train *train)
{
	if (!ring || !train)
		return false;
	train->words = words_from_psn(&train->request);
	train->segment = xr_request_bytes(&train->request);
	train->prefix = xr_request_prefix(&train->request);
	train->at = xr_train_header_length(train->framing);
	return train->request.length <= XR_SHORT_PAYLOAD ? build_short_packets(frame, ring, train)
							 : build_long_packets(frame, ring, train);
}

/* Makes the first frame's IP and UDP headers those of the whole, as segmentation expects them. */
XR_INLINE struct udphdr *stretch_headers(struct train *train, __u32 udp_length)
{
	void *network = &train->bytes[sizeof(struct ethhdr)];
	__u64 sum = bpf_htons(udp_length) + bpf_htons(IPPROTO_UDP);
	struct udphdr *udp;

	if (train->framing == XR_FRAMING_IPV4) {
		struct iphdr *ip = network;

		ip->tot_len = bpf_htons(sizeof(*ip) + udp_length);
		ip->check = 0;
		ip->check = ipv4_checksum(network);
		sum += (__u64)ip->saddr + ip->daddr;
		udp = (void *)(ip + 1);
	} else {
		struct xr_grh *ip = network;

		ip->payload_length = bpf_htons(udp_length);
#pragma unroll
		for (__u32 i = 0; i < XR_ARRAY_SIZE(ip->sgid.word); i++)
			sum += (__u64)ip->sgid.word[i] + ip->dgid.word[i];
		udp = (void *)(ip + 1);
	}
	udp->check = fold_checksum(sum);
	return udp;
}

static __noinline void build_headers(struct train *train, const struct xr_qp *qp,
				     const struct xr_ah *ah, __u32 psn)
{
	const __u32 segment = xr_request_bytes(&train->request);
	struct message message = {
		.request = &train->request,
		.ah = ah,
		.source = &train->untagged,
		.framing = train->framing == XR_FRAMING_IPV4 ? XR_FRAMING_IPV4 : XR_FRAMING_IPV6,
		.psn = psn,
		.pkey = qp->pkey,
		.ipv4_id = xr_train_id(psn),
	};
	struct udphdr *udp;

	train->untagged = train->origin.source;
	train->untagged.vlan = XR_NO_VLAN;
	train->icrc_term = build_roce_headers(train->bytes, &message).icrc_term;
	udp = stretch_headers(train, sizeof(*udp) + train->count * segment);
	copy_words(&train->transport, udp + 1, sizeof(train->transport));
	train->psn = psn;
	train->bth_address = bth_address(&train->request, message.pkey);
	message.source = &train->origin.source;
	*stamp_in(udp) = (struct stamp){ segment, message.source->vlan == XR_NO_VLAN
							  ? XR_NO_VLAN
							  : vlan_control(&message) };
}

/* False if it leaves the requests to a doorbell. */
XR_INLINE bool build_train(struct xdp_md *frame, const struct xr_port *port,
			   struct xr_send_ring *ring, struct train *train)
{
	struct xr_request *request = &train->request;
	const struct xr_ah *ah;
	enum xr_route route;
	struct xr_qp *qp;
	__u32 length;

	copy_words(request, request_at(ring, train->first), sizeof(*request));
	qp = own_qp(&train->origin, request->qpn);
	ah = own_ah(&train->origin, request->ah);
	if (!qp || !ah || check_request(port, &train->origin, request, qp, ah) != XR_SEND_PENDING)
		return false;
	route = XR_READ_ONCE(ah->route);
	train->framing = xr_av_framing(&ah->av, &train->origin.source);
	if (route != XR_ROUTE_WIRE || train->framing > XR_FRAMING_IPV6) {
		if (route != XR_ROUTE_NONE)
			request_at(ring, train->first)->status = XR_SEND_NO_TRAIN;
		return false;
	}
	length = xr_train_header_length(train->framing) + train->count * xr_request_bytes(request);
	if (length > XR_LONGEST_TRAIN || length != frame_size(frame) || is_bundle(port, request))
		return false;

	build_headers(train, qp, ah,
		      request->flags & XR_CONNECTED ? bpf_ntohl(bth_of(ring, train->first)->psn)
						    : XR_READ_ONCE(qp->psn));
	if (!build_packets(frame, ring, train))
		return false;
	if (request->flags & XR_CONNECTED)
		note_psn(qp, bth_of(ring, train->first + train->count - 1));
	count_sent(qp, train->count);
	pace_book(train->origin.context,
		  train->count *
			  (frame_length(request, &train->origin.source) + ETHERNET_WIRE_OVERHEAD));
	return true;
}

SEC("xdp.frags")
int xr_train(struct xdp_md *frame)
{
	const struct xr_doorbell *written = (void *)(long)frame->data;
	const __u32 tap = frame->ingress_ifindex ^ XR_TRAIN_TAP_BIT;
	struct xr_context *context = element_at(&xr_contexts, xr_context_of_tap(tap));
	struct xr_send_ring *ring = send_ring_of(xr_context_of_tap(tap));
	struct xr_counters *counters = element_at(&xr_counters, 0);
	struct train *train = element_at(&xr_train_state, 0);
	const struct xr_port *port = element_at(&xr_port, 0);
	struct xr_doorbell_answer answer = { .heard = true };
	struct xr_doorbell doorbell = {};

	if (!context || !ring || !counters || !train || !port || context->tap_ifindex != tap ||
	    port->header.unloaded || port->train_epoch != epoch)
		return XDP_DROP;
	if ((void *)(written + 1) <= (void *)(long)frame->data_end)
		doorbell = *written;
	answer.offers = port->trains ? XR_OFFERS_TRAINS : 0;

	if (doorbell.version != XR_RING_VERSION || doorbell.operation != XR_DOORBELL_SEND ||
	    doorbell.first >= doorbell.end || doorbell.end > XR_BATCH) {
		count_drop(counters, NULL, XR_DROP_bad_doorbell);
	} else if (port->trains && port->link_up) {
		counters->traffic.doorbells++;
		identify(&train->origin, tap);
		train->first = doorbell.first;
		train->count = doorbell.end - doorbell.first;
		answer.wait_ns = pace_wait_ns(port, context);
		if (answer.wait_ns)
			counters->traffic.paced_doorbells++;
		else if (build_train(frame, port, ring, train))
			answer.frames = train->count;
	}
	ring->answer = answer;
	return answer.frames ? XDP_PASS : XDP_DROP;
}
