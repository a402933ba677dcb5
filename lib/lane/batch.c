// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lane/batch.h"
#include "lane/clones.h"
#include "lane/trains.h"
#include "os/clock.h"

/* Doorbells in a row that may achieve nothing before the oldest request is given up. */
#define MAX_FRUITLESS 64
/* No longer than a doorbell takes, so one such wait for the link is spun out and not queued for. */
#define LONGEST_SPIN (20 * MICROSECOND)
/* For a service that does not answer. */
#define SOURCE_PATIENCE (250 * MILLISECOND)

#define STREAK_BATCH 8

/* For native clones, which have NIC queues of their own, to leave before a lane's first train. */
#define NATIVE_DRAIN MILLISECOND

struct queued_packet {
	STAILQ_ENTRY(queued_packet) link;
	struct xr_request request;
	struct send send;
	uint8_t payload[];
};

/* Of one flush. */
struct attempts {
	unsigned int refused;
	unsigned int fruitless;
	bool has_spun;
	bool no_trains;
	bool port_lost;
};

void batch_init(struct batch *batch, struct tap *tap, struct timer *timer,
		const struct batch_ops *ops)
{
	batch->tap = tap;
	batch->timer = timer;
	batch->ops = ops;
	STAILQ_INIT(&batch->queue);
}

int batch_queue_spill(struct batch *batch)
{
	const uint32_t length = batch->spill.request.length;
	struct queued_packet *packet = malloc(sizeof(*packet) + length);

	if (!packet)
		return ENOMEM;
	packet->request = batch->spill.request;
	packet->send = batch->spill.send;
	memcpy(packet->payload, batch->spill.payload, length);
	STAILQ_INSERT_TAIL(&batch->queue, packet, link);
	batch->queued++;
	return 0;
}

void batch_return_payloads(struct batch *batch)
{
	if (batch->borrows)
		borrowed_copy(batch->tap, batch->sends, (struct span){ batch->next, batch->count });
	batch->borrows = false;
}

static struct queued_packet *dequeue(struct batch *batch)
{
	struct queued_packet *packet = STAILQ_FIRST(&batch->queue);

	STAILQ_REMOVE_HEAD(&batch->queue, link);
	batch->queued--;
	return packet;
}

static void empty_ring(struct batch *batch)
{
	batch->reported += batch->count;
	batch->next = batch->count = batch->lines = batch->frames = 0;
	if (batch->owes_ack)
		batch->tap->shared->owes_ack = false;
	batch->full = batch->borrows = batch->owes_ack = false;
}

void batch_clear(struct batch *batch)
{
	batch->reported += batch->queued;
	while (batch->queued)
		free(dequeue(batch));
	empty_ring(batch);
	batch->resume_at = 0;
}

static void refill_ring(struct batch *batch)
{
	while (batch->queued && !batch->full) {
		struct queued_packet *packet = dequeue(batch);
		struct reservation room = batch_reserve(batch);

		*room.request = packet->request;
		*room.send = packet->send;
		memcpy(room.payload, packet->payload, packet->request.length);
		batch_append(batch);
		free(packet);
	}
}

static void cancel(struct send *send, struct xr_request *request)
{
	static struct route nowhere;

	send->sender->failed(send, SEND_FLUSHED);
	*send = (struct send){ .route = &nowhere };
	request->status = SEND_CANCELLED;
}

void batch_cancel(struct batch *batch, const struct sender *sender)
{
	struct queued_packet *packet;

	for (uint32_t i = batch->next; i < batch->count; i++)
		if (batch->sends[i].sender == sender)
			cancel(&batch->sends[i], &batch->tap->shared->requests[i]);
	STAILQ_FOREACH(packet, &batch->queue, link)
		if (packet->send.sender == sender)
			cancel(&packet->send, &packet->request);
}

static bool matches(const struct send *send, const struct sender *sender, const struct route *route)
{
	return (!sender || send->sender == sender) && (!route || send->route == route);
}

uint64_t batch_ticket(const struct batch *batch, const struct sender *sender,
		      const struct route *route)
{
	uint64_t position = batch->reported + batch->count, ticket = 0;
	const struct queued_packet *packet;

	for (uint32_t i = batch->next; i < batch->count; i++)
		if (matches(&batch->sends[i], sender, route))
			ticket = batch->reported + i + 1;
	STAILQ_FOREACH(packet, &batch->queue, link) {
		position++;
		if (matches(&packet->send, sender, route))
			ticket = position;
	}
	return ticket;
}

static void report_sent(struct batch *batch)
{
	const struct xr_request *requests = batch->tap->shared->requests;
	struct sender *sender = batch->sends[batch->next].sender;
	uint32_t first = batch->next, end = first + 1;

	while (end < batch->count && requests[end].status == XR_SEND_DONE &&
	       batch->sends[end].sender == sender)
		end++;
	batch->next = end;
	sender->sent(&batch->sends[first], &requests[first], end - first);
}

static void report_failed(struct batch *batch, enum send_failure failure)
{
	const struct send *send = &batch->sends[batch->next++];

	send->sender->failed(send, failure);
}

static void wait_for_link(struct batch *batch, uint32_t wait, struct attempts *attempts)
{
	uint64_t end = now_ns() + wait;

	if (wait > LONGEST_SPIN || attempts->has_spun)
		batch->resume_at = end;
	else
		pause_until(end);
	attempts->has_spun = true;
}

static void send_train(struct batch *batch, struct span train, struct attempts *attempts)
{
	struct tap *tap = batch->tap;

	if (likely(!tap->sent_natively)) {
		attempts->no_trains = !trains_send(tap, batch->sends, train);
		return;
	}
	tap->by_hop = true;
	tap->sent_natively = false;
	tap->shared->answer = (struct xr_doorbell_answer){ .wait_ns = NATIVE_DRAIN };
}

/* One write, for a train or for the clones that come before the next. False if the port is gone. */
static bool send_some(struct batch *batch, struct attempts *attempts)
{
	struct span span = { batch->next, batch->count };

	if (batch->frames && batch->tap->trains && !attempts->no_trains) {
		struct span train = trains_find(batch->tap, batch->sends, span);

		/* What comes before it takes a write anyway, so there a short run will do. */
		if (train.first != span.first && train.first != span.end) {
			span.end = train.first;
			train = trains_find(batch->tap, batch->sends, span);
		}
		if (train.first == span.first) {
			send_train(batch, train, attempts);
			return true;
		}
		span.end = train.first;
	}
	if (batch->borrows && batch->tap->references && !batch->frames)
		borrowed_refer(batch->tap, batch->sends, span);
	else if (batch->borrows)
		borrowed_copy(batch->tap, batch->sends, span);
	return clones_send(batch->tap, span, &attempts->refused);
}

static void ring_doorbell(struct batch *batch, struct attempts *attempts)
{
	const struct xr_doorbell_answer *answer = &batch->tap->shared->answer;

	if (unlikely(attempts->port_lost || !send_some(batch, attempts))) {
		attempts->port_lost = true;
		report_failed(batch, SEND_PORT_LOST);
	} else if (unlikely(answer->wait_ns)) {
		wait_for_link(batch, answer->wait_ns, attempts);
	} else if (unlikely(++attempts->fruitless > MAX_FRUITLESS) &&
		   batch->tap->shared->requests[batch->next].status == XR_SEND_PENDING) {
		report_failed(batch, SEND_STUCK);
	}
}

static enum send_failure failure_of(uint8_t status)
{
	return status == XR_SEND_TOO_LONG    ? SEND_TOO_LONG
	       : status == SEND_PAYLOAD_LOST ? SEND_UNREADABLE
					     : SEND_REFUSED;
}

/* Makes the request pending again if what XDP objected to can be put right. */
static void repair_or_fail(struct batch *batch, struct xr_request *request)
{
	const uint8_t status = request->status;

	request->status = XR_SEND_PENDING;
	if (status == XR_SEND_NEEDS_CRC) {
		batch->sends[batch->next].route->wire = true;
		batch_return_payloads(batch);
		batch->frames++;
		batch_add_crc(batch, request, &batch->sends[batch->next]);
	} else if (status == XR_SEND_NEEDS_COPY) {
		batch_return_payloads(batch);
	} else if (status == XR_SEND_NO_TRAIN) {
		batch->sends[batch->next].route->no_trains = true;
	} else if (status == XR_SEND_NO_SOURCE && !(request->flags & XR_SOURCE_AWAITED)) {
		request->flags |= XR_SOURCE_AWAITED;
		batch->resume_at = now_ns() + SOURCE_PATIENCE;
		batch->ops->source_missing(batch);
	} else {
		request->status = status;
		report_failed(batch, failure_of(status));
	}
}

/* False if it has stalled. */
static bool send_ring(struct batch *batch, struct attempts *attempts)
{
	while (batch->next < batch->count) {
		struct xr_request *request = &batch->tap->shared->requests[batch->next];

		if (likely(request->status == XR_SEND_DONE)) {
			report_sent(batch);
			attempts->fruitless = 0;
		} else if (request->status == SEND_CANCELLED) {
			batch->next++;
		} else if (request->status != XR_SEND_PENDING) {
			repair_or_fail(batch, request);
		} else if (unlikely(batch->resume_at)) {
			return false;
		} else {
			ring_doorbell(batch, attempts);
		}
	}
	return true;
}

/* A program that keeps calling resumes the batch itself, sooner than a thread could wake. */
static void set_timer(struct batch *batch, uint64_t now)
{
	if (batch->resume_at > now + SHORTEST_SLEEP)
		timer_wake_by(batch->timer, batch->resume_at);
	else
		timer_wake_when_idle(batch->timer, now, 0);
}

void batch_retry(struct batch *batch)
{
	struct attempts attempts = { 0 };

	batch->resume_at = 0;
	batch->streak += batch->count >= STREAK_BATCH;
	while (batch->count && send_ring(batch, &attempts)) {
		empty_ring(batch);
		refill_ring(batch);
	}
	batch->rung_at = now_ns();
	if (likely(!batch->count))
		batch->resume_at = 0;
	else
		set_timer(batch, batch->rung_at);
	if (unlikely(attempts.port_lost))
		batch->ops->port_lost(batch);
}

bool batch_owe_ack(struct batch *batch)
{
	const struct xr_bth *bth = (const void *)tap_payload(batch->tap, 0);

	if (batch->count != 1 || batch->resume_at ||
	    !(batch->tap->shared->requests->flags & XR_CONNECTED) || bth->opcode != XR_OPCODE_ACK)
		return false;
	batch->tap->shared->owes_ack = batch->owes_ack = true;
	return true;
}

void batch_flush(struct batch *batch)
{
	uint64_t now = unlikely(batch->resume_at) ? now_ns() : 0;

	if (now < batch->resume_at)
		set_timer(batch, now);
	else if (batch->count)
		batch_retry(batch);
}
