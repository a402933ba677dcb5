// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lane/clones.h"

/* The pending requests that one doorbell announces. */
struct load {
	uint32_t first;
	uint32_t end;
	uint32_t frames;
	uint32_t longest_frame;
	bool has_references;
};

/* Ends before a request that has failed, whose QP must not send what follows it. */
static struct load survey(const struct xr_request *requests, uint32_t first, uint32_t end)
{
	struct load load = { .first = first };

	for (load.end = first; load.end < end; load.end++) {
		const struct xr_request *request = &requests[load.end];

		if (request->status == XR_SEND_DONE || request->status == SEND_CANCELLED)
			continue;
		if (request->status != XR_SEND_PENDING)
			break;
		load.has_references |= request->flags & XR_BY_REFERENCE;
		if (request->flags & XR_HAS_CRC) {
			load.frames++;
			load.longest_frame = XR_MAX(load.longest_frame, request->length);
		}
	}
	return load;
}

static bool announce(struct tap *tap, const struct load *load, unsigned int refused)
{
	struct xr_doorbell doorbell = { .first = load->first,
					.end = load->end,
					.by_hop = tap->by_hop };
	size_t length = sizeof(doorbell);

	if (unlikely(refused > 1)) {
		doorbell.operation = XR_DOORBELL_DISCARD;
	} else if (load->frames) {
		/* Longer is a bundle whose peer's address has left this port. XDP refuses it. */
		length = xr_doorbell_length(XR_MIN(load->longest_frame, XR_LONGEST_PACKET));
		tap_set_blocking(tap, tap->generic || tap->by_hop || refused);
		if (tap->blocks || length > XR_NATIVE_DOORBELL)
			doorbell.operation = XR_DOORBELL_SEND_GENERIC;
	} else if (!tap->generic && !tap->by_hop) {
		tap_set_blocking(tap, false);
	}
	if (load->has_references)
		doorbell.operation = XR_DOORBELL_SEND_REFERENCES;
	return tap_ring(tap, doorbell, length);
}

static uint32_t frames_pending(const struct xr_request *requests, const struct load *load)
{
	uint32_t frames = 0;

	for (uint32_t i = load->first; i < load->end; i++)
		frames += requests[i].status == XR_SEND_PENDING && requests[i].flags & XR_HAS_CRC;
	return frames;
}

bool clones_send(struct tap *tap, struct span among, unsigned int *refused)
{
	const struct xr_request *requests = tap->shared->requests;
	const struct load load = survey(requests, among.first, among.end);

	if (unlikely(!announce(tap, &load, *refused)))
		return false;
	if (!tap->shared->answer.frames)
		return true;
	tap->sent_natively |= !tap->blocks;
	*refused = frames_pending(requests, &load) == load.frames ? *refused + 1 : 0;
	return true;
}
