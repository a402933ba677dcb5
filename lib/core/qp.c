// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/qp.h"
#include "os/log.h"

void qp_raise(struct qp *qp, enum ibv_event_type type)
{
	async_raise(&context_of(qp)->async, type, qp, &qp->async_events_given);
}

void qp_set_holding(struct qp *qp, bool holding)
{
	if (holding && !qp->holding)
		TAILQ_INSERT_TAIL(&qp->engine->holding, qp, on_holding);
	else if (!holding && qp->holding)
		TAILQ_REMOVE(&qp->engine->holding, qp, on_holding);
	qp->holding = holding;
}

void qp_set_deadline(struct qp *qp, uint64_t deadline)
{
	struct engine *engine = qp->engine;

	if (deadline && !qp->is_timed)
		LIST_INSERT_HEAD(&engine->timed, qp, on_timed);
	else if (!deadline && qp->is_timed)
		LIST_REMOVE(qp, on_timed);
	engine->timed_count += !!deadline - qp->is_timed;
	qp->is_timed = deadline;
	if (deadline && (!engine->first_deadline || deadline < engine->first_deadline)) {
		engine->first_deadline = XR_MAX(deadline, engine->next_expiry);
		timer_wake_by(&engine->lane.timer, engine->first_deadline);
	}
}

void qp_report_drain(struct qp *qp)
{
	qp->reports_drain = false;
	qp_raise(qp, IBV_EVENT_SQ_DRAINED);
}

void qp_fail_receive(struct qp *qp, uint64_t wr_id, enum ibv_wc_status status)
{
	struct cq *cq = to_cq(qp->ibv.recv_cq);
	struct completion *entry = cq_reserve(cq);

	if (!entry)
		return;
	*entry = (struct completion){
		.wc = { .wr_id = wr_id,
			.status = status,
			.opcode = IBV_WC_RECV,
			.qp_num = qp->ibv.qp_num },
	};
	cq_commit(cq, entry, true);
}

void qp_drop_receives(struct qp *qp, bool flush)
{
	struct receive_queue *queue = qp->receives;

	if (qp->ibv.srq)
		return;
	receive_queue_withdraw(queue, qp->engine);
	for (; receives_posted(queue); queue->tail++)
		if (flush)
			qp_fail_receive(qp, receive_at(queue, queue->tail)->wr_id,
					IBV_WC_WR_FLUSH_ERR);
}

/* Their completions are about to go, and the program would never learn what became of them. */
static void put_back_unwritten_receives(struct qp *qp)
{
	const struct cq *cq = to_cq(qp->ibv.recv_cq);

	for (uint32_t i = cq->head; i != cq->tail; i--) {
		const struct completion *entry = &cq->entries[(i - 1) & cq->mask];

		if (entry->wc.qp_num == qp->ibv.qp_num && entry->wc.opcode & IBV_WC_RECV &&
		    entry->parked)
			receive_queue_put_back(qp->receives, entry->wc.wr_id, &entry->parked->list);
	}
}

void qp_enter(struct qp *qp, enum ibv_qp_state state)
{
	if (state == qp->state)
		return;
	debug("QP %#x goes from state %d to %d", qp->ibv.qp_num, qp->state, state);
	qp->state = state;
	if (state == IBV_QPS_RESET || state == IBV_QPS_SQE || state == IBV_QPS_ERR) {
		/* RC's last packets may be an ACK that it owes, or say why it fails. */
		if (state == IBV_QPS_RESET || !qp_is_reliable(qp))
			batch_cancel(&qp->engine->lane.batch, &qp->sender);
		qp->transport->drop_sends(qp, state != IBV_QPS_RESET);
	}
	if (state == IBV_QPS_RESET || state == IBV_QPS_ERR)
		qp_drop_receives(qp, state == IBV_QPS_ERR);
	if (state == IBV_QPS_RESET) {
		if (qp->ibv.srq)
			put_back_unwritten_receives(qp);
		cq_purge(to_cq(qp->ibv.send_cq), qp->ibv.qp_num);
		cq_purge(to_cq(qp->ibv.recv_cq), qp->ibv.qp_num);
		qp->sends_outstanding = 0;
	}
	if (state == IBV_QPS_ERR && qp->ibv.srq)
		qp_raise(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
}

void qp_fail(struct qp *qp, enum ibv_qp_state state)
{
	if (qp->state == IBV_QPS_RESET || qp->state == IBV_QPS_ERR)
		return;
	qp_enter(qp, state);
	engine_queue_work(qp->engine, WORK_REPORT_STATES);
}
