// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/ah.h"
#include "lane/trains.h"
#include "rc/completer.h"
#include "rc/connected_qp.h"
#include "rc/replies.h"
#include "rc/requester.h"
#include "rc/transmit.h"

/* After this much the lane's other QPs get their turn. UC's own ring may be where it all goes. */
#define RC_TURN_BYTES QP_WINDOW_BYTES
#define UC_TURN_BYTES (QP_WINDOW_BYTES / 4)

int connected_check_send(const struct qp *qp, const struct ibv_send_wr *wr)
{
	_Static_assert(IBV_QP_EX_WITH_RDMA_READ == 1 << IBV_WR_RDMA_READ, "a bit for each opcode");

	if (unlikely((uint32_t)wr->opcode > IBV_WR_ATOMIC_FETCH_AND_ADD ||
		     !(qp->transport->send_operations >> wr->opcode & 1)))
		return EINVAL;
	/* Programs give reads the flags of their writes, and adapters pass over this one. */
	return qp_check_buffers(qp, wr, wr->opcode < IBV_WR_RDMA_READ);
}

static struct allowance allowance_of(const struct qp *qp, const struct endpoint *endpoint)
{
	const uint32_t lane = packets_for(LANE_WINDOW_BYTES, endpoint->mtu);
	const uint32_t busy = qp->engine->timed_count + !qp->is_timed;

	return (struct allowance){ busy > 2 ? lane / busy ?: 1 : lane, qp->state == IBV_QPS_RTS };
}

static struct outgoing room_in(struct batch *batch, const struct route *route,
			       const struct endpoint *endpoint)
{
	const bool is_local = !atomic_load_explicit(&route->wire, memory_order_relaxed);

	return (struct outgoing){
		.bytes = batch_reserve(batch).payload,
		.most = is_local && batch->tap->bundles
				? packets_for(XR_LONGEST_BUNDLE - XR_LONGEST_TRANSPORT,
					      endpoint->mtu) -
					  1
				: 1,
		.may_borrow = true,
		.may_borrow_any = is_local,
	};
}

static void commit(struct qp *qp, struct batch *batch, const struct outgoing *out)
{
	const struct reservation room = batch_reserve(batch);

	*room.send = (struct send){
		.sender = &qp->sender,
		.route = &qp->path->route,
		.borrowed = out->borrowed,
		.id = endpoint_of(qp)->requester.next_psn,
	};
	*room.request = (struct xr_request){
		.qpn = qp->ibv.qp_num,
		.ah = qp->path->ibv.handle,
		.headers = out->headers,
		.length = out->length,
		.flags = XR_CONNECTED,
	};
	batch_commit(batch);
}

/*
 * A batch that left only when full would end within a train, whose rest would cost another write.
 * So it leaves after the last whole train that it has room for. Riders are the packets of its
 * unfinished train; this counts the latest one in.
 */
static uint32_t end_on_whole_train(struct batch *batch, uint32_t riders)
{
	const struct xr_request *last;

	if (!batch->frames || !batch->tap->trains)
		return 0;
	last = &batch->tap->shared->requests[batch->count - 1];
	riders = riders && batch->count > 1 && last->length == last[-1].length ? riders + 1 : 1;
	if ((riders + 1) * xr_request_bytes(last) <= train_room(&batch->sends[batch->count - 1]))
		return riders;
	if (batch->count + riders > XR_BATCH)
		batch_flush(batch);
	return 0;
}

/* False if the link or the handle's rate holds it up. The lane's timer is then set. */
static bool has_room(struct qp *qp, uint64_t now)
{
	struct lane *lane = &qp->engine->lane;

	if (unlikely(lane->batch.full))
		batch_flush(&lane->batch);
	if (unlikely(lane->batch.full))
		return false;
	return likely(!qp->path->picoseconds_per_byte) || ah_is_free(qp->path, &lane->timer, now);
}

static bool sends_requests(const struct qp *qp)
{
	return (qp->state == IBV_QPS_RTS || qp->state == IBV_QPS_SQD) && !qp->paused;
}

static bool write_next(struct qp *qp, struct allowance allowance, uint64_t now,
		       struct outgoing *out)
{
	struct endpoint *endpoint = endpoint_of(qp);
	const struct responder *responder = &endpoint->responder;

	if (unlikely(to_connected(qp)->requests_go_first) && responses_are_due(responder) &&
	    sends_requests(qp) && requester_next(endpoint, allowance, now, out))
		return true;
	return !endpoint->failure &&
	       ((replies_are_due(responder) && replies_next(endpoint, out)) ||
		(sends_requests(qp) && requester_next(endpoint, allowance, now, out)));
}

/* Behind whatever waits for the link. There it leaves, even if the QP is destroyed at once. */
static bool queue_answer(struct qp *qp)
{
	struct endpoint *endpoint = endpoint_of(qp);
	struct batch *batch = &qp->engine->lane.batch;
	struct outgoing out = room_in(batch, &qp->path->route, endpoint);

	if (responses_are_due(&endpoint->responder) || endpoint->failure ||
	    !replies_next(endpoint, &out))
		return false;
	commit(qp, batch, &out);
	return true;
}

static uint32_t turn_bytes(struct qp *qp)
{
	const struct ring *ring = &qp->engine->lane.ring;

	if (is_reliable(endpoint_of(qp)))
		return RC_TURN_BYTES;
	return ring->memory && ring_is_crowded(ring) ? 0 : UC_TURN_BYTES;
}

/* Returns how many packets it has put in the batch. The QP holds if it may have more. */
static uint32_t transmit(struct qp *qp, uint64_t now)
{
	struct endpoint *endpoint = endpoint_of(qp);
	const struct allowance allowance = allowance_of(qp, endpoint);
	const uint32_t turn = turn_bytes(qp);
	struct lane *lane = &qp->engine->lane;
	uint32_t count = 0, bytes = 0, riders = 0;
	bool has_more = qp->path;

	for (; has_more && bytes < turn && has_room(qp, now); count++) {
		struct outgoing out = room_in(&lane->batch, &qp->path->route, endpoint);

		has_more = write_next(qp, allowance, now, &out);
		if (!has_more)
			break;
		bytes += out.length;
		if (unlikely(qp->path->picoseconds_per_byte))
			ah_charge(qp->path, out.length - out.headers, now);
		commit(qp, &lane->batch, &out);
		riders = end_on_whole_train(&lane->batch, riders);
	}
	if (unlikely(has_more)) {
		to_connected(qp)->requests_go_first ^= !!count;
		while (queue_answer(qp))
			count++;
		if (bytes >= turn)
			timer_wake_when_idle(&lane->timer, now_ns(), 0);
	}
	qp_set_holding(qp, has_more || (qp->paused && !requester_is_empty(&endpoint->requester)));
	connected_settle(qp);
	return count;
}

bool connected_release(struct qp *qp, uint64_t now)
{
	return transmit(qp, now);
}

void connected_expire(struct qp *qp, uint64_t now)
{
	completer_expire(endpoint_of(qp), now);
	qp_set_holding(qp, true);
}

static int post_one(struct qp *qp, const struct ibv_send_wr *wr)
{
	const int error = unlikely(qp->state < IBV_QPS_RTS) ? EINVAL : connected_check_send(qp, wr);

	if (unlikely(error || !qp_has_room(qp, 1)))
		return error ?: ENOMEM;
	qp->sends_outstanding++;
	requester_post(endpoint_of(qp), wr, qp->signal_all);
	return 0;
}

int connected_post_send(struct qp *qp, struct ibv_send_wr **wr, uint32_t *posted)
{
	struct endpoint *endpoint = endpoint_of(qp);
	const bool was_idle = requester_is_empty(&endpoint->requester);
	int error = 0;

	while (*wr && likely(!(error = post_one(qp, *wr))))
		*wr = (*wr)->next;
	if (unlikely(qp->state > IBV_QPS_SQD)) {
		requester_drop(endpoint, true);
		return error;
	}
	*posted += transmit(qp, requester_needs_time(&endpoint->requester) ||
						qp->path->picoseconds_per_byte
					? now_ns()
					: 0);
	/* Its ACKs make any QP look like one that streams. */
	if (was_idle && is_reliable(endpoint))
		batch_flush(&qp->engine->lane.batch);
	return error;
}

/* This is the middle of a flush, so whatever follows from it is left to the QP's next turn. */
static void note_sent(struct qp *qp, const struct send *last)
{
	struct endpoint *endpoint = endpoint_of(qp);

	if (is_reliable(endpoint))
		return;
	completer_note_sent(endpoint, last->id);
	if (unlikely(qp->reports_drain || (!requester_is_empty(&endpoint->requester) &&
					   oldest_work(&endpoint->requester)->status))) {
		qp_set_holding(qp, true);
		engine_wake(qp->engine);
	}
}

void connected_sent(const struct send *sends, const struct xr_request *requests UNUSED,
		    uint32_t count)
{
	note_sent(container_of(sends->sender, struct qp, sender), &sends[count - 1]);
}

/* A request goes again as a copy, which finds out whose fault it was. A read is refused. */
static void note_unreadable(struct qp *qp, const struct send *send)
{
	struct endpoint *endpoint = endpoint_of(qp);
	const struct batch *batch = &qp->engine->lane.batch;
	const struct xr_request *request = &batch->tap->shared->requests[send - batch->sends];
	const struct xr_bth *bth = (const void *)tap_payload(batch->tap, request->payload_line);

	if (qp->state == IBV_QPS_ERR)
		return;
	if (!xr_opcode_has(bth->opcode, XR_OP_RESPONSE))
		requester_rewind(&endpoint->requester);
	else if (!endpoint->responder.refuses)
		replies_abandon(endpoint,
				psn_near(endpoint->responder.expected_psn, be32toh(bth->psn)));
	qp_set_holding(qp, true);
	engine_wake(qp->engine);
}

/* A packet that XDP has refused, and counted, is as one that the network has lost. */
void connected_send_failed(const struct send *send, enum send_failure failure)
{
	struct qp *qp = container_of(send->sender, struct qp, sender);
	struct endpoint *endpoint = endpoint_of(qp);

	if (failure == SEND_PORT_LOST) {
		qp_fail(qp, IBV_QPS_ERR);
	} else if (failure == SEND_UNREADABLE && is_reliable(endpoint)) {
		note_unreadable(qp, send);
	} else if (failure == SEND_UNREADABLE && send->id > endpoint->requester.acked_psn) {
		requester_complete(endpoint, IBV_WC_LOC_PROT_ERR);
		qp_fail(qp, IBV_QPS_SQE);
	} else if (failure != SEND_FLUSHED) {
		note_sent(qp, send);
	}
}
