/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The packets that a lane has yet to send, in order: reserve, commit, flush. The first of them lie
 * in the send ring. Nothing here sleeps: when the link has no room the batch stalls, later packets
 * queue behind it, and the next flush after resume_at goes on. The lane's lock covers all of it.
 */
#ifndef XROCE_LIB_LANE_BATCH_H
#define XROCE_LIB_LANE_BATCH_H

#include <sys/queue.h>

#include <xroce/abi/train.h>

#include "lane/borrowed.h"
#include "lane/crc.h"
#include "lane/send.h"
#include "lane/tap.h"
#include "lane/timer.h"

enum send_failure {
	SEND_FLUSHED, /* by batch_cancel() */
	SEND_TOO_LONG,
	SEND_REFUSED,
	SEND_STUCK,
	SEND_UNREADABLE, /* what it borrowed has been unmapped */
	SEND_PORT_LOST,
};

/* Each packet is reported once, in order. These may cancel, but neither commit nor flush. */
struct sender {
	void (*sent)(const struct send *sends, const struct xr_request *requests, uint32_t count);
	void (*failed)(const struct send *send, enum send_failure failure);
};

struct batch;

struct batch_ops {
	/* GIDs may be changing their indices. Call batch_retry() once the service has finished. */
	void (*source_missing)(struct batch *batch);
	void (*port_lost)(struct batch *batch);
};

struct queued_packet;

struct batch {
	struct tap *tap;
	struct timer *timer;
	const struct batch_ops *ops;
	uint32_t next; /* the first request in the ring that has not been reported */
	uint32_t count;
	uint32_t lines;
	uint32_t frames;
	bool full;
	bool owes_ack;
	bool borrows; /* some send may */
	uint64_t rung_at;
	uint64_t streak; /* of flushes of several packets; the timer's owner ends it */
	uint64_t resume_at; /* 0 unless stalled */
	uint64_t reported; /* packets before those in the ring */
	struct send sends[XR_BATCH];

	uint32_t queued;
	STAILQ_HEAD(, queued_packet) queue;
	struct { /* reserved while the ring is full */
		struct xr_request request;
		struct send send;
		uint8_t payload[XR_MAX_PAYLOAD];
	} spill;
};

struct reservation {
	struct xr_request *request;
	struct send *send;
	uint8_t *payload; /* room for XR_MAX_PAYLOAD, and unless the batch is full for a bundle */
};

void batch_init(struct batch *batch, struct tap *tap, struct timer *timer,
		const struct batch_ops *ops);

/* Forgets all packets without a word. */
void batch_clear(struct batch *batch);

/* Sends what can be sent now. */
void batch_flush(struct batch *batch);

/* If all that it holds is one ACK, leaves that for the next flush or for the service to send. */
bool batch_owe_ack(struct batch *batch);

/* As batch_flush(), even if it has stalled. */
void batch_retry(struct batch *batch);

/* Fails all of a sender's packets with SEND_FLUSHED. */
void batch_cancel(struct batch *batch, const struct sender *sender);

/* A ticket for the last packet of that sender and on that route; NULL matches any. */
uint64_t batch_ticket(const struct batch *batch, const struct sender *sender,
		      const struct route *route);

XR_INLINE bool batch_has_reported(const struct batch *batch, uint64_t ticket)
{
	return batch->reported + batch->next >= ticket;
}

/* Valid until the next call on the batch. It need not be committed. */
XR_INLINE struct reservation batch_reserve(struct batch *batch)
{
	if (unlikely(batch->full))
		return (struct reservation){ &batch->spill.request, &batch->spill.send,
					     batch->spill.payload };
	return (struct reservation){ &batch->tap->shared->requests[batch->count],
				     &batch->sends[batch->count],
				     tap_payload(batch->tap, batch->lines) };
}

/*
 * Whether a payload may stay where it is, as its send's borrowed, in place of being copied to the
 * reservation. It must be there until batch_return_payloads().
 */
XR_INLINE bool batch_may_borrow(const struct batch *batch, uint32_t length)
{
	return length > XR_SHORT_PAYLOAD && !batch->full;
}

/* Copies into the ring what it has borrowed and not sent. */
void batch_return_payloads(struct batch *batch);

XR_INLINE void batch_add_crc(const struct batch *batch, struct xr_request *request,
			     const struct send *send)
{
	request->flags |= XR_HAS_CRC;
	if (send->borrowed)
		borrowed_add_crc(batch->tap, request, send);
	else
		request->payload_crc = payload_crc(tap_payload(batch->tap, request->payload_line),
						   xr_padded(request->length));
}

XR_INLINE void batch_append(struct batch *batch)
{
	struct xr_request *request = &batch->tap->shared->requests[batch->count];
	const struct send *send = &batch->sends[batch->count];

	request->payload_line = batch->lines;
	if (send->borrowed)
		batch->borrows = true;
	else
		tap_end_payload(batch->tap, request);
	if (atomic_load_explicit(&send->route->wire, memory_order_relaxed)) {
		batch_add_crc(batch, request, send);
		batch->frames++;
	}
	batch->lines += xr_lines(request->length);
	batch->full = ++batch->count == XR_BATCH || batch->lines >= xr_lines(XR_SEND_BYTES) ||
		      (batch->frames >= XR_FAN_OUT && !batch->tap->trains);
}

int batch_queue_spill(struct batch *batch);

/* Takes in what was reserved, and may report it at once. Only a stalled batch can give ENOMEM. */
XR_INLINE int batch_commit(struct batch *batch)
{
	if (unlikely(batch->full))
		return batch_queue_spill(batch);
	batch_append(batch);
	if (batch->full)
		batch_flush(batch);
	return 0;
}

#endif
