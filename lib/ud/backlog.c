// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/ah.h"
#include "ud/backlog.h"

struct held_send {
	STAILQ_ENTRY(held_send) link;
	struct send send;
	struct xr_request request;
	enum ibv_wc_status status;
	uint8_t payload[];
};

static struct ud_qp *to_ud(struct qp *qp)
{
	return container_of(qp, struct ud_qp, qp);
}

int backlog_init(struct qp *qp)
{
	STAILQ_INIT(&to_ud(qp)->backlog);
	return 0;
}

int backlog_add(struct qp *qp, const struct reservation *packet, enum ibv_wc_status status)
{
	const uint32_t length = packet->request->length;
	struct held_send *held = malloc(sizeof(*held) + length);

	if (!held)
		return ENOMEM;
	held->send = *packet->send;
	held->request = *packet->request;
	held->status = status;
	memcpy(held->payload, packet->payload, length);
	STAILQ_INSERT_TAIL(&to_ud(qp)->backlog, held, link);
	qp_set_holding(qp, true);
	return 0;
}

static struct held_send *take_first(struct qp *qp)
{
	struct held_send *held = STAILQ_FIRST(&to_ud(qp)->backlog);

	STAILQ_REMOVE_HEAD(&to_ud(qp)->backlog, link);
	qp_set_holding(qp, !STAILQ_EMPTY(&to_ud(qp)->backlog));
	return held;
}

void backlog_drop(struct qp *qp, bool flush)
{
	while (qp->holding) {
		struct held_send *held = take_first(qp);

		if (flush)
			qp_complete_send(qp, &held->send, IBV_WC_SEND, IBV_WC_WR_FLUSH_ERR, 0);
		free(held);
	}
}

void backlog_fail_route(struct qp *qp, const struct route *route)
{
	struct held_send *held;

	STAILQ_FOREACH(held, &to_ud(qp)->backlog, link)
		if (held->send.route == route && !held->status)
			held->status = IBV_WC_LOC_QP_OP_ERR;
}

/* Earlier sends complete first, and may themselves fail. */
static bool fail_first(struct qp *qp, enum ibv_wc_status status)
{
	struct lane *lane = &qp->engine->lane;
	struct held_send *held;

	if (batch_ticket(&lane->batch, &qp->sender, NULL)) {
		batch_flush(&lane->batch);
		if (lane->batch.resume_at)
			timer_wake_by(&lane->timer, lane->batch.resume_at);
		return !lane->batch.resume_at;
	}
	held = take_first(qp);
	qp_complete_send(qp, &held->send, IBV_WC_SEND, status, 0);
	free(held);
	qp_fail(qp, IBV_QPS_SQE);
	return true;
}

static bool send_first(struct qp *qp, const struct held_send *first, uint64_t now)
{
	struct ah *ah = container_of(first->send.route, struct ah, route);
	struct lane *lane = &qp->engine->lane;
	struct reservation room = batch_reserve(&lane->batch);
	struct held_send *held;

	if (ah->destroying || !ah_is_free(ah, &lane->timer, now))
		return false;
	ah_charge(ah, first->request.length, now);
	held = take_first(qp);
	*room.send = held->send;
	*room.request = held->request;
	memcpy(room.payload, held->payload, held->request.length);
	if (!batch_commit(&lane->batch)) {
		free(held);
		return true;
	}
	held->status = IBV_WC_GENERAL_ERR;
	STAILQ_INSERT_HEAD(&to_ud(qp)->backlog, held, link);
	qp_set_holding(qp, true);
	return true;
}

bool backlog_release(struct qp *qp, uint64_t now)
{
	bool released = false;

	if (qp->state != IBV_QPS_RTS && qp->state != IBV_QPS_SQD)
		backlog_drop(qp, true);
	for (; qp->holding && qp_may_send(qp); released = true) {
		const struct held_send *first = STAILQ_FIRST(&to_ud(qp)->backlog);

		if (!(first->status ? fail_first(qp, first->status) : send_first(qp, first, now)))
			break;
	}
	return released;
}
