// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <linux/virtio_net.h>
#include <netinet/udp.h>
#include <sys/uio.h>

#include "lane/trains.h"
#include "os/descriptor.h"

/* VIRTIO_NET_HDR_GSO_UDP_L4, from Linux 6.2. */
#define GSO_UDP_L4 5

/* A train takes a write of its own, which costs as much as this many clones. */
#define SHORTEST_AMONG_CLONES 8
/* In the place of the only doorbell. */
#define SHORTEST_ALONE 2

static bool may_ride(const struct xr_request *request, const struct send *send)
{
	return request->status == XR_SEND_PENDING && request->flags & XR_HAS_CRC &&
	       !atomic_load_explicit(&send->route->no_trains, memory_order_relaxed);
}

static bool are_alike(const struct xr_request *a, const struct xr_request *b)
{
	return !memcmp(a, b, offsetof(struct xr_request, immediate)) && a->length == b->length &&
	       a->flags == b->flags && a->status == b->status;
}

/* Parts of nearly one size leave no stub that is too short for a train. */
static struct span first_part(struct span run, const struct xr_request *request,
			      const struct send *send)
{
	const uint32_t most = train_room(send) / xr_request_bytes(request);
	const uint32_t count = run.end - run.first, parts = (count + most - 1) / most;

	return (struct span){ run.first, run.first + (count + parts - 1) / parts };
}

struct span trains_find(const struct tap *tap, const struct send *sends, struct span among)
{
	const struct xr_request *requests = tap->shared->requests;
	const uint32_t shortest =
		XR_MAX(XR_MIN(among.end - among.first, SHORTEST_AMONG_CLONES), SHORTEST_ALONE);

	for (struct span run = { among.first, among.first }; run.end < among.end;
	     run.first = run.end) {
		const struct xr_request *first = &requests[run.first];

		run.end++;
		if (!may_ride(first, &sends[run.first]))
			continue;
		while (run.end < among.end && are_alike(first, &requests[run.end]))
			run.end++;
		if (run.end - run.first >= shortest)
			return first_part(run, first, &sends[run.first]);
	}
	return (struct span){ among.end, among.end };
}

/* Adds the payloads to the first part, with room around each for XDP. Returns how many parts. */
static int lay_out(const struct tap *tap, const struct send *sends, struct span train,
		   struct iovec *parts)
{
	static const uint8_t filler[XR_BATCH * (XR_SHORT_PAYLOAD + XR_HEADER_ALLOWANCE)];
	const struct xr_request *requests = tap->shared->requests;
	const struct xr_request *first = &requests[train.first];
	const size_t in_lines = xr_request_headers(first), length = first->length - in_lines;
	const size_t headers = xr_request_prefix(first) + in_lines,
		     segment = xr_request_bytes(first);
	struct iovec *part = parts + 1;

	if (first->length <= XR_SHORT_PAYLOAD) {
		*part = (struct iovec){ (void *)filler, (train.end - train.first) * segment };
		return 2;
	}
	parts->iov_len += headers;
	for (uint32_t i = train.first; i < train.end; i++) {
		*part++ = (struct iovec){
			(void *)(sends[i].borrowed
					 ?: tap_payload(tap, requests[i].payload_line) + in_lines),
			length
		};
		*part++ = (struct iovec){ (void *)filler, segment - length };
	}
	part[-1].iov_len -= headers;
	return (int)(part - parts);
}

bool trains_send(struct tap *tap, const struct send *sends, struct span train)
{
	const uint32_t header_length = xr_train_header_length(framing_of(&sends[train.first]));
	const struct xr_doorbell doorbell = { XR_RING_VERSION, XR_DOORBELL_SEND, train.first,
					      train.end, .qpn = 0 };
	const struct xr_request *first = &tap->shared->requests[train.first];
	struct {
		struct virtio_net_hdr virtio;
		uint8_t frame[XR_HEADER_ALLOWANCE + XR_LONGEST_TRANSPORT];
	} head = { .virtio = {
			   .flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
			   .gso_type = GSO_UDP_L4,
			   .hdr_len = header_length,
			   .gso_size = xr_request_bytes(first),
			   .csum_start = header_length - sizeof(struct udphdr),
			   .csum_offset = offsetof(struct udphdr, check),
		   } };
	struct iovec parts[1 + 2 * XR_BATCH];
	struct xr_doorbell_answer *answer = &tap->shared->answer;

	memcpy(head.frame, &doorbell, sizeof(doorbell));
	parts[0] = (struct iovec){ &head, sizeof(head.virtio) + header_length };
	*answer = (struct xr_doorbell_answer){ 0 };
	if (unlikely(writev_uncancelled(tap->train_fd, parts, lay_out(tap, sends, train, parts)) <
		     0))
		return false;
	/* The kernel had no memory for it, or the next service will give a new tap. */
	if (unlikely(!answer->heard))
		return false;
	tap->trains = answer->offers & XR_OFFERS_TRAINS;
	tap->by_hop |= answer->frames != 0;
	return answer->frames || answer->wait_ns;
}
