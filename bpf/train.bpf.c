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
	struct xr_transport transport;
};

/*
 * Read anew for each short packet. Kept in registers, each turn of the loop would teach the
 * verifier other bounds, and Linux 6.12 would give up.
 */
struct layout {
	__u32 at;
	__u32 headers;
	__u32 length;
	__u32 icrc_at;
};

struct train {
	struct xr_request request; /* the first, checked */
	struct origin origin;
	struct xr_gid_entry untagged; /* its source */
	struct xr_transport transport; /* of the first packet */
	struct psn_step steps[PSN_STEPS];
	struct seam seam;
	volatile struct layout layout;
	enum xr_framing framing;
	__u32 first;
	__u32 count;
	__u32 icrc_term; /* of the first packet */
	__u8 bytes[LONGEST_SHORT_TRAIN + 2 * LONGEST_SHORT_SEGMENT] XR_LINE_ALIGNED;
};

PER_CPU(xr_train_state, struct train);

/* What moves on from packet to packet. */
struct packet {
	__u32 psn;
	__u32 icrc_term;
};

/* Writes the transport headers of a request's packet, and returns its ICRC. */
XR_INLINE __u32 build_packet(struct train *train, struct packet *packet, struct xr_request *request,
			     struct xr_transport *to, __u32 words)
{
	const __be32 psn = bpf_htonl(packet->psn), immediate = XR_READ_ONCE(request->immediate);
	__u32 icrc = packet->icrc_term ^ request->payload_crc;

	copy_words(to, &train->transport, sizeof(*to));
	to->bth.psn = psn;
	if (immediate != train->transport.immediate && train->request.flags & XR_HAS_IMMEDIATE) {
		to->immediate = immediate;
		icrc ^= crc_change(immediate ^ train->transport.immediate,
				   xr_padded(train->request.length) / 4 + 1);
	}
	packet->psn = (packet->psn + 1) & XR_24_BITS;
	packet->icrc_term ^= icrc_step(train->steps, psn ^ bpf_htonl(packet->psn), words,
				       train->framing == XR_FRAMING_IPV4);
	request->status = XR_SEND_DONE;
	return icrc;
}

XR_INLINE struct packet first_packet(const struct train *train)
{
	return (struct packet){ bpf_ntohl(train->transport.bth.psn), train->icrc_term };
}

XR_INLINE __u32 transport_length(const struct train *train)
{
	return xr_transport_length(xr_request_opcode(&train->request));
}

/*
 * Puts the whole train together beside the frame, which one helper call then fills. Copies go by
 * lines, and what follows overwrites their excess. These two are global, so that the verifier
 * walks each loop once.
 */
__noinline int build_short_packets(struct xdp_md *frame, struct xr_send_ring *ring,
				   struct train *train)
{
	struct packet packet;
	__u32 words;

	if (!ring || !train)
		return false;
	packet = first_packet(train);
	words = words_from_psn(&train->request);
	train->layout.at = xr_train_header_length(train->framing);
	train->layout.headers = transport_length(train);
	train->layout.length = train->request.length;
	train->layout.icrc_at = xr_request_bytes(&train->request) - XR_ICRC_LEN;
#pragma nounroll
	for (__u32 i = 0; i < XR_BATCH && i < train->count; i++) {
		struct xr_request *request = request_at(ring, train->first + i);
		const __u8 *payload = payload_at(ring, XR_READ_ONCE(request->payload_line));
		__u8 *to = &train->bytes[at_most(train->layout.at, LONGEST_SHORT_TRAIN)];
		const __u32 icrc = build_packet(train, &packet, request, (void *)to, words);
		__u8 *body = to + at_most(train->layout.headers, sizeof(struct xr_transport));

#pragma unroll
		for (__u64 line = 0; line < XR_SHORT_PAYLOAD; line += XR_CACHE_LINE)
			if (line < train->layout.length)
				copy_words(body + line, payload + line, XR_CACHE_LINE);
		*(__u32 *)(body + at_most(train->layout.length, XR_SHORT_PAYLOAD)) = 0;
		*(__u32 *)(to + at_most(train->layout.icrc_at, LONGEST_SHORT_SEGMENT)) = icrc;
		train->layout.at += train->layout.icrc_at + XR_ICRC_LEN;
	}
	return !bpf_xdp_store_bytes(frame, 0, train->bytes,
				    at_most(train->layout.at - 1, LONGEST_SHORT_TRAIN - 1) + 1);
}

/* Stores the seam from its pad on, as far as that many bytes of its transport headers. */
XR_INLINE bool store_seam(struct xdp_md *frame, struct train *train, __u32 next_packet,
			  __u64 headers)
{
	const __u64 pad = xr_pad_length(train->request.length);

	return !bpf_xdp_store_bytes(
		frame, next_packet - XR_ICRC_LEN - pad,
		(__u8 *)&train->seam +
			at_most(sizeof(train->seam.pad) - pad, sizeof(train->seam.pad)),
		at_most(pad + XR_ICRC_LEN + headers - 1, sizeof(train->seam) - 1) + 1);
}

/* The payloads are in the frame, and one helper call for each fills the gap that follows it. */
__noinline int build_long_packets(struct xdp_md *frame, struct xr_send_ring *ring,
				  struct train *train)
{
	__u32 at, segment, words, icrc;
	struct packet packet;
	bool stored;

	if (!ring || !train)
		return false;
	packet = first_packet(train);
	words = words_from_psn(&train->request);
	segment = xr_request_bytes(&train->request);
	at = xr_train_header_length(train->framing);
	stored = !bpf_xdp_store_bytes(
		frame, 0, train->bytes,
		at_most(at + transport_length(train) - 1, XR_HEADER_ALLOWANCE - 1) + 1);
	/* The first packet's headers are those just stored, whatever its request says by now. */
	icrc = build_packet(train, &packet, &train->request, &train->seam.transport, words);
	request_at(ring, train->first)->status = XR_SEND_DONE;
#pragma nounroll
	for (__u32 i = 1; stored && i < XR_BATCH && i < train->count; i++) {
		at += segment;
		train->seam.icrc = icrc;
		icrc = build_packet(train, &packet, request_at(ring, train->first + i),
				    &train->seam.transport, words);
		stored = store_seam(frame, train, at, transport_length(train));
	}
	train->seam.icrc = icrc;
	return stored && store_seam(frame, train, at + segment, 0);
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
				     const struct xr_ah *ah)
{
	const __u32 psn = XR_READ_ONCE(qp->psn);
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
	if (length > XR_LONGEST_TRAIN || length != frame_size(frame))
		return false;

	build_headers(train, qp, ah);
	if (!(request->length <= XR_SHORT_PAYLOAD ? build_short_packets(frame, ring, train)
						  : build_long_packets(frame, ring, train)))
		return false;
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
