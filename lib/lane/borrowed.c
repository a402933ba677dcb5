// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lane/borrowed.h"
#include "lane/crc.h"
#include "os/guard.h"

/* Each read by XDP costs as much to begin as copying this many bytes. */
#define SHORTEST_STRETCH 2048

struct crc_job {
	const uint8_t *bytes;
	uint32_t length;
	uint32_t crc;
};

static void run_crc(void *argument)
{
	struct crc_job *job = argument;

	job->crc = continue_crc(job->crc, job->bytes, job->length);
}

void borrowed_add_crc(const struct tap *tap, struct xr_request *request, const struct send *send)
{
	static const uint8_t pad[3];
	const uint32_t headers = xr_request_headers(request);
	struct crc_job job = { send->borrowed, request->length - headers,
			       continue_crc(0, tap_payload(tap, request->payload_line), headers) };

	if (likely(guarded(run_crc, &job)))
		request->payload_crc = continue_crc(job.crc, pad, xr_pad_length(request->length));
	else
		request->status = SEND_PAYLOAD_LOST;
}

void borrowed_copy(const struct tap *tap, struct send *sends, struct span span)
{
	for (uint32_t i = span.first; i < span.end; i++) {
		struct xr_request *request = &tap->shared->requests[i];
		const uint32_t length = request->length, headers = xr_request_headers(request);
		uint8_t *lines = tap_payload(tap, request->payload_line);

		if (!sends[i].borrowed)
			continue;
		if (request->status != XR_SEND_DONE &&
		    unlikely(!guarded_copy(lines + headers, sends[i].borrowed, length - headers)))
			request->status = SEND_PAYLOAD_LOST;
		memset(lines + length, 0, -length % XR_CACHE_LINE);
		request->flags &= ~XR_BY_REFERENCE;
		request->stretch = 0;
		sends[i].borrowed = NULL;
	}
}

/* Only whole lines, as the receiver would see whatever lay between two payloads. */
static bool follows(const struct xr_request *requests, const struct send *sends, uint32_t i)
{
	const uint32_t length = requests[i - 1].length;

	return length % XR_CACHE_LINE == 0 &&
	       !((requests[i - 1].flags | requests[i].flags) & XR_CONNECTED) &&
	       sends[i].borrowed == sends[i - 1].borrowed + length;
}

static void refer(const struct tap *tap, const struct send *sends, struct span stretch)
{
	for (uint32_t i = stretch.first; i < stretch.end; i++) {
		struct xr_request *request = &tap->shared->requests[i];
		const uint64_t address = (uintptr_t)sends[i].borrowed;

		memcpy(tap_payload(tap, request->payload_line) + XR_REFERENCE_OFFSET, &address,
		       sizeof(address));
		request->flags |= XR_BY_REFERENCE;
		request->stretch = stretch.first;
	}
}

void borrowed_refer(const struct tap *tap, struct send *sends, struct span span)
{
	const struct xr_request *requests = tap->shared->requests;

	for (struct span stretch = { span.first, span.first }; stretch.end < span.end;
	     stretch.first = stretch.end) {
		uint32_t bytes = requests[stretch.end++].length;

		if (!sends[stretch.first].borrowed)
			continue;
		while (stretch.end < span.end && follows(requests, sends, stretch.end))
			bytes += requests[stretch.end++].length;
		if (bytes >= SHORTEST_STRETCH)
			refer(tap, sends, stretch);
		else
			borrowed_copy(tap, sends, stretch);
	}
}
