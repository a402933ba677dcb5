// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/port.h"
#include "rc/completer.h"
#include "rc/connected_qp.h"
#include "rc/requester.h"
#include "rc/responder.h"

static struct qp *qp_of(struct endpoint *endpoint)
{
	return &container_of(endpoint, struct connected_qp, endpoint)->qp;
}

static void complete_send(struct endpoint *endpoint, const struct work *work,
			  enum ibv_wc_status status)
{
	static const uint8_t opcodes[] = {
		[IBV_WR_SEND] = IBV_WC_SEND,
		[IBV_WR_SEND_WITH_IMM] = IBV_WC_SEND,
		[IBV_WR_RDMA_WRITE] = IBV_WC_RDMA_WRITE,
		[IBV_WR_RDMA_WRITE_WITH_IMM] = IBV_WC_RDMA_WRITE,
		[IBV_WR_RDMA_READ] = IBV_WC_RDMA_READ,
		[IBV_WR_ATOMIC_CMP_AND_SWP] = IBV_WC_COMP_SWAP,
		[IBV_WR_ATOMIC_FETCH_AND_ADD] = IBV_WC_FETCH_ADD,
	};
	const struct send send = { .id = work->id, .signaled = work->flags & IBV_SEND_SIGNALED };

	qp_complete_send(qp_of(endpoint), &send, opcodes[work->opcode], status,
			 status ? 0 : work->length);
}

static bool take_receive(struct endpoint *endpoint, struct taken_receive *taken)
{
	struct qp *qp = qp_of(endpoint);
	struct receive_queue *queue = qp->receives;
	const struct receive *receive = receive_at(queue, queue->tail);

	if (!receives_posted(queue))
		return false;
	taken->wr_id = receive->wr_id;
	taken->list = (struct scatter_list){ queue->pd, taken->sges, receive->num_sge };
	for (uint32_t i = 0; i < receive->num_sge; i++)
		taken->sges[i] = receive->sges[i];
	/* XDP took no credit for it, and a UD QP may share the queue. */
	grant_credits(queue, -1);
	qp_consume_receive(qp);
	return true;
}

static void complete_receive(struct endpoint *endpoint, const struct ibv_wc *wc, bool solicited)
{
	struct qp *qp = qp_of(endpoint);
	struct cq *cq = to_cq(qp->ibv.recv_cq);
	struct completion *entry = cq_reserve(cq);

	if (unlikely(!entry))
		return;
	entry->wc = *wc;
	entry->wc.qp_num = qp->ibv.qp_num;
	entry->wc.src_qp = qp->attributes.dest_qp_num;
	entry->parked = NULL;
	cq_commit(cq, entry, solicited);
}

int connected_init(struct qp *qp)
{
	static const struct endpoint_ops ops = { complete_send, take_receive, complete_receive };
	struct endpoint *endpoint = endpoint_of(qp);

	guard_install();
	endpoint->ops = &ops;
	endpoint->regions = &context_of(qp)->regions;
	endpoint->pd = qp->ibv.pd;
	endpoint->attributes = &qp->attributes;
	endpoint->service = xr_service_of(qp->transport->wire_type);
	endpoint->mtu = XR_MAX_PAYLOAD;
	return send_queue_init(&endpoint->requester.queue, &qp->cap);
}

void connected_free(struct qp *qp)
{
	free(endpoint_of(qp)->requester.queue.entries);
	responder_stop(endpoint_of(qp));
}

void connected_configure(struct qp *qp, int mask)
{
	struct endpoint *endpoint = endpoint_of(qp);

	if (mask & IBV_QP_PATH_MTU)
		endpoint->mtu = mtu_bytes(qp->attributes.path_mtu);
	if (mask & IBV_QP_RQ_PSN)
		responder_start(endpoint);
	if (mask & IBV_QP_SQ_PSN)
		requester_start(endpoint);
	qp_set_holding(qp, qp->path);
	connected_settle(qp);
}

void connected_query(struct qp *qp, struct ibv_qp_attr *attr)
{
	const struct endpoint *endpoint = endpoint_of(qp);

	if (qp->state == IBV_QPS_RESET || qp->state == IBV_QPS_INIT)
		return;
	attr->rq_psn = endpoint->responder.expected_psn & XR_24_BITS;
	attr->sq_psn = qp->state == IBV_QPS_RTR ? 0 : endpoint->requester.sent_psn & XR_24_BITS;
	attr->sq_draining = qp->state == IBV_QPS_SQD && !requester_is_drained(&endpoint->requester);
}

static void give_up_receive(struct qp *qp, bool flush)
{
	const struct responder *responder = &endpoint_of(qp)->responder;

	if (responder->has_receive && flush)
		qp_fail_receive(qp, responder->receive.wr_id, IBV_WC_WR_FLUSH_ERR);
	else if (responder->has_receive && qp->ibv.srq)
		receive_queue_put_back(qp->receives, responder->receive.wr_id,
				       &responder->receive.list);
}

void connected_drop(struct qp *qp, bool flush)
{
	struct endpoint *endpoint = endpoint_of(qp);

	requester_drop(endpoint, flush);
	if (qp->state != IBV_QPS_SQE) {
		give_up_receive(qp, flush);
		responder_stop(endpoint);
	}
	endpoint->failure = NO_FAILURE;
	qp->reports_drain = false;
	qp_set_holding(qp, false);
	qp_set_deadline(qp, 0);
}

static void fail_qp(struct qp *qp, enum failure failure)
{
	if (failure == REQUEST_INVALID || failure == ACCESS_DENIED)
		qp_raise(qp,
			 failure == ACCESS_DENIED ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR);
	qp_fail(qp, failure == SEND_FAILED && !is_reliable(endpoint_of(qp)) ? IBV_QPS_SQE
									    : IBV_QPS_ERR);
}

static void report_events(struct qp *qp)
{
	struct endpoint *endpoint = endpoint_of(qp);

	for (; endpoint->happened; endpoint->happened &= endpoint->happened - 1) {
		const enum xr_event event = __builtin_ctz(endpoint->happened);

		tap_count_events(&qp->engine->lane.tap, qp->ibv.qp_num, event,
				 endpoint->events[event]);
		endpoint->events[event] = 0;
	}
}

void connected_settle(struct qp *qp)
{
	const struct endpoint *endpoint = endpoint_of(qp);

	if (unlikely(endpoint->happened))
		report_events(qp);
	if (unlikely(endpoint->failure))
		fail_qp(qp, endpoint->failure);
	if (unlikely(qp->reports_drain) && requester_is_drained(&endpoint->requester))
		qp_report_drain(qp);
	qp_set_deadline(qp, completer_deadline(endpoint));
}
