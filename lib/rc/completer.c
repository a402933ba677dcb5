// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/clock.h"
#include "rc/completer.h"
#include "rc/requester.h"

#define TIMEOUT_UNIT 4096ULL
/* Longer than a doorbell is ever put off. */
#define SHORTEST_PROBE_DELAY (2 * MILLISECOND)
#define RNR_RETRY_FOREVER 7

/* The codes go up by half and a third in turn, from 10 µs; 0 follows the last. */
static uint64_t rnr_delay(uint32_t code)
{
	code = code ?: XR_SYNDROME_VALUE + 1;
	return (code % 2 && code > 1 ? 15 * MICROSECOND : 10 * MICROSECOND) << code / 2;
}

/* Everything before psn is done. */
static void advance(struct endpoint *endpoint, uint64_t psn, uint64_t now)
{
	struct requester *requester = &endpoint->requester;

	congestion_note_arrival(&requester->congestion, psn - requester->acked_psn, psn, now);
	requester->acked_psn = psn;
	requester->waiting_since = now;
	requester->retries = requester->rnr_retries = requester->probes = 0;
	requester->rnr_until = 0;
	requester->met_rnr = false;
	while (!requester_is_empty(requester) && work_end_psn(oldest_work(requester)) <= psn)
		requester_complete(endpoint, IBV_WC_SUCCESS);
	if (requester->next_psn < psn)
		requester_rewind(requester);
}

void completer_note_sent(struct endpoint *endpoint, uint64_t end_psn)
{
	if (end_psn > endpoint->requester.acked_psn && !endpoint->failure)
		advance(endpoint, end_psn, 0);
}

/* The peer has all before psn. False if that goes past a response which has not come. */
static bool acknowledge(struct endpoint *endpoint, uint64_t psn, uint64_t now)
{
	const struct requester *requester = &endpoint->requester;
	uint64_t reached = requester->acked_psn;

	for (uint32_t i = requester->queue.tail; reached < psn; i++) {
		const struct work *work = work_at(&requester->queue, i);

		if (work_fetches(work))
			break;
		reached = XR_MIN(work_end_psn(work), psn);
	}
	if (reached > requester->acked_psn)
		advance(endpoint, reached, now);
	return reached == psn;
}

static void retry(struct endpoint *endpoint, uint64_t now)
{
	struct requester *requester = &endpoint->requester;

	if (requester->retries++ >= endpoint->attributes->retry_cnt) {
		count_event(endpoint, XR_EVENT_retries_exceeded, 1);
		requester_complete(endpoint, IBV_WC_RETRY_EXC_ERR);
		return;
	}
	congestion_back_off(&requester->congestion, requester->acked_psn, requester->sent_psn);
	requester->rewound_psn = requester->acked_psn;
	requester->waiting_since = now;
	requester_rewind(requester);
}

/* All that was in flight behind a loss tells of it again. */
static void note_loss(struct endpoint *endpoint, uint64_t now)
{
	const struct requester *requester = &endpoint->requester;

	if (requester->rewound_psn != requester->acked_psn && !requester->rnr_until)
		retry(endpoint, now);
}

static void wait_for_receive(struct endpoint *endpoint, uint32_t timer, uint64_t now)
{
	struct requester *requester = &endpoint->requester;
	const uint8_t allowed = endpoint->attributes->rnr_retry;

	if (requester->rnr_until)
		return;
	if (allowed != RNR_RETRY_FOREVER && requester->rnr_retries++ >= allowed) {
		count_event(endpoint, XR_EVENT_retries_exceeded, 1);
		requester_complete(endpoint, IBV_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	count_event(endpoint, XR_EVENT_rnr_waits, 1);
	requester->retries = requester->probes = 0;
	requester->rnr_until = now + rnr_delay(timer);
	requester->met_rnr = true;
	requester_rewind(requester);
}

static enum ibv_wc_status status_of(uint8_t syndrome)
{
	switch (syndrome) {
	case XR_SYNDROME_NAK | XR_NAK_INVALID_REQUEST:
		return IBV_WC_REM_INV_REQ_ERR;
	case XR_SYNDROME_NAK | XR_NAK_ACCESS:
		return IBV_WC_REM_ACCESS_ERR;
	case XR_SYNDROME_NAK | XR_NAK_OPERATION:
		return IBV_WC_REM_OP_ERR;
	default:
		return IBV_WC_BAD_RESP_ERR;
	}
}

static void take_acknowledgement(struct endpoint *endpoint, uint8_t syndrome, uint64_t psn,
				 uint64_t now)
{
	const uint8_t kind = syndrome & ~XR_SYNDROME_VALUE;

	if (syndrome == (XR_SYNDROME_NAK | XR_NAK_SEQUENCE)) {
		count_event(endpoint, XR_EVENT_naks_received, 1);
		acknowledge(endpoint, psn, now);
		note_loss(endpoint, now);
	} else if (!acknowledge(endpoint, psn + (kind == XR_SYNDROME_ACK), now)) {
		note_loss(endpoint, now);
	} else if (kind == XR_SYNDROME_RNR) {
		wait_for_receive(endpoint, syndrome & XR_SYNDROME_VALUE, now);
	} else if (kind != XR_SYNDROME_ACK) {
		requester_complete(endpoint, status_of(syndrome));
	}
}

/*
 * How many PSNs of the work the response answers, or 0 if it does not fit. Where a response to a
 * read begins and ends depends on what was asked again, so its opcode is not held against it.
 */
static uint32_t check_response(const struct endpoint *endpoint, const struct work *work,
			       const struct packet *packet, uint64_t psn)
{
	const uint32_t count = packet_count(packet, endpoint->mtu);
	const uint32_t left = work->length - (psn - work->first_psn) * endpoint->mtu;

	if (packet_has(packet, XR_OP_ATOMIC))
		return work_is_atomic(work) && !packet->length;
	if (work->opcode != IBV_WR_RDMA_READ || psn + count > read_part_end(endpoint, work, psn))
		return 0;
	return packet->length == XR_MIN(left, count * endpoint->mtu) ? count : 0;
}

static bool store_response(const struct endpoint *endpoint, const struct work *work,
			   const struct packet *packet, uint64_t psn)
{
	const struct scatter_list list = buffers_of(endpoint, work);
	uint64_t original;

	if (!work_is_atomic(work))
		return scatter(endpoint->regions, &list, (psn - work->first_psn) * endpoint->mtu,
			       packet->payload, packet->length);
	memcpy(&original, packet->payload - sizeof(original), sizeof(original));
	original = be64toh(original);
	return scatter(endpoint->regions, &list, 0, &original, sizeof(original));
}

static void take_response(struct endpoint *endpoint, const struct packet *packet, uint64_t psn,
			  uint64_t now)
{
	struct requester *requester = &endpoint->requester;
	const struct work *work;
	uint32_t count;

	if (unlikely(!acknowledge(endpoint, psn, now))) {
		count_event(endpoint, XR_EVENT_out_of_sequence, 1);
		note_loss(endpoint, now);
		return;
	}
	work = oldest_work(requester);
	count = check_response(endpoint, work, packet, psn);
	if (unlikely(!count || !store_response(endpoint, work, packet, psn))) {
		requester_complete(endpoint, count ? IBV_WC_LOC_PROT_ERR : IBV_WC_BAD_RESP_ERR);
		return;
	}
	if (psn < requester->next_psn && psn + count == read_part_end(endpoint, work, psn))
		requester->reads--;
	if (unlikely(packet->congested))
		congestion_back_off(&requester->congestion, psn, requester->sent_psn);
	advance(endpoint, psn + count, now);
}

void completer_receive(struct endpoint *endpoint, const struct packet *packet, uint64_t now)
{
	struct requester *requester = &endpoint->requester;
	const uint64_t psn = psn_near(requester->acked_psn, packet->psn);

	if (packet->opcode == XR_OPCODE_CNP) {
		if (requester->sent_psn)
			congestion_back_off(&requester->congestion, requester->acked_psn,
					    requester->sent_psn + 1);
	} else if (psn < requester->acked_psn || psn >= requester->sent_psn) {
		count_event(endpoint, XR_EVENT_duplicates, 1);
	} else if (packet->opcode == XR_OPCODE_ACK) {
		take_acknowledgement(endpoint, *packet->headers, psn, now);
	} else {
		take_response(endpoint, packet, psn, now);
	}
}

static uint64_t timeout_at(const struct endpoint *endpoint)
{
	return endpoint->requester.waiting_since +
	       (TIMEOUT_UNIT << XR_MAX(endpoint->attributes->timeout, SHORTEST_TIMEOUT));
}

/*
 * A loss with nothing behind it draws no NAK, and programs choose timeouts for networks that lose
 * nothing. So a peer that has been answering is probed well before the first, at no cost in
 * retries.
 */
static uint64_t probe_at(const struct endpoint *endpoint)
{
	const struct requester *requester = &endpoint->requester;
	const uint64_t round_trip = requester->congestion.round_trip;

	if (!round_trip || requester->probes == UINT8_MAX || !endpoint->attributes->retry_cnt)
		return UINT64_MAX;
	return requester->waiting_since +
	       (XR_MAX(3 * round_trip, SHORTEST_PROBE_DELAY) << requester->probes);
}

uint64_t completer_deadline(const struct endpoint *endpoint)
{
	const struct requester *requester = &endpoint->requester;

	if (requester->rnr_until)
		return requester->rnr_until;
	if (requester->acked_psn == requester->sent_psn || !is_reliable(endpoint) ||
	    !endpoint->attributes->timeout)
		return 0;
	return XR_MIN(timeout_at(endpoint), probe_at(endpoint));
}

void completer_expire(struct endpoint *endpoint, uint64_t now)
{
	struct requester *requester = &endpoint->requester;
	const uint64_t deadline = completer_deadline(endpoint);

	if (!deadline || now < deadline || endpoint->failure)
		return;
	if (requester->rnr_until) {
		requester->rnr_until = 0;
		requester->waiting_since = now;
	} else if (now < timeout_at(endpoint)) {
		count_event(endpoint, XR_EVENT_probes, 1);
		requester->probes++;
		requester->probe_packets = 2;
		requester->congestion.timed_psn = 0;
	} else {
		count_event(endpoint, XR_EVENT_timeouts, 1);
		requester->probes = UINT8_MAX;
		retry(endpoint, now);
		congestion_collapse(&requester->congestion);
	}
}
