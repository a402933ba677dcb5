// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <netinet/in.h>

#include "core/modify.h"
#include "core/port.h"
#include "core/progress.h"
#include "core/ring_size.h"
#include "os/log.h"

static bool transition_is_valid(const struct qp *qp, enum ibv_qp_state from, enum ibv_qp_state to,
				int mask)
{
	const struct transition *transition;

	mask &= ~IBV_QP_STATE;
	if ((unsigned int)to > IBV_QPS_ERR)
		return false;
	if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET))
		return !mask;
	transition = &qp->transport->transitions[from][to];
	return transition->allowed && (mask & ~transition->optional) == transition->required;
}

static enum ibv_qp_state current_state(struct qp *qp)
{
	ENGINE_LOCKED(qp->engine);

	engine_catch_up(qp->engine);
	/* The monitor may not have come to it yet. */
	if (context_of(qp)->gone)
		qp_fail(qp, IBV_QPS_ERR);
	return qp->state;
}

static void take_attributes(struct xr_qp_settings *settings, const struct ibv_qp_attr *attr,
			    int mask)
{
	settings->set = 0;
	if (mask & IBV_QP_PKEY_INDEX) {
		settings->set |= XR_SET_PKEY_INDEX;
		settings->pkey_index = attr->pkey_index;
	}
	if (mask & IBV_QP_SQ_PSN) {
		settings->set |= XR_SET_PSN;
		settings->psn = attr->sq_psn & XR_24_BITS;
	}
	if (mask & IBV_QP_QKEY) {
		settings->set |= XR_SET_QKEY;
		settings->qkey = attr->qkey;
	}
}

static int tell_service(struct qp *qp, const struct xr_qp_settings *settings)
{
	struct xr_call call = { .operation = XR_MODIFY_QP, .arguments.qp = *settings };
	int error;

	if (settings->set & XR_SET_QKEY && settings->qkey & XR_QKEY_CONTROLLED) {
		call.given.fd[0] = socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_RAW);
		if (call.given.fd[0] < 0)
			return EPERM;
		call.given.count = 1;
	}
	error = connection_call(&qp->engine->lane.connection, &call);
	xr_descriptors_close(&call.given);
	/* Programs take these two steps on their way out, which a lost port must not bar. */
	if (context_of(qp)->gone &&
	    (settings->state == XR_QP_RESET || settings->state == XR_QP_ERR))
		return 0;
	return error;
}

static void take_effect(struct qp *qp, enum ibv_qp_state from,
			const struct xr_qp_settings *settings, bool reports_drain)
{
	const enum ibv_qp_state to = settings->state;
	ENGINE_LOCKED(qp->engine);

	qp->settings = *settings;
	/* What arrived before an error completes; before a reset, it leaves its receive unused. */
	if (to == IBV_QPS_ERR)
		engine_catch_up(qp->engine);
	/* A failure in the meantime stands, unless this is the way out of it. */
	if (qp->state == from || qp->state < IBV_QPS_SQE || to == IBV_QPS_RESET ||
	    to == IBV_QPS_ERR)
		qp_enter(qp, to);
	if (to == IBV_QPS_RESET)
		engine_drain(qp->engine);
	qp->ibv.state = to;
	if (reports_drain)
		qp_raise(qp, IBV_EVENT_SQ_DRAINED);
}

static int modify(struct qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	LOCKED(&context_of(qp)->setup);
	const enum ibv_qp_state from = current_state(qp);
	const enum ibv_qp_state to = mask & IBV_QP_STATE ? attr->qp_state : from;
	const bool stops_sending = from == IBV_QPS_RTS && to != IBV_QPS_RTS;
	struct xr_qp_settings settings = qp->settings;
	int error = 0;

	if (!transition_is_valid(qp, from, to, mask) ||
	    (mask & IBV_QP_CUR_STATE && attr->cur_qp_state != from) ||
	    (mask & IBV_QP_PORT && attr->port_num != XR_PORT_NUMBER))
		return EINVAL;
	settings.state = to;
	take_attributes(&settings, attr, mask);
	if (to == IBV_QPS_INIT)
		error = ring_make_room(qp->engine, qp->receives);
	if (error)
		return error;
	/* XDP refuses the sends of a QP that is not in RTS, so they stop before it is told. */
	if (stops_sending)
		qp_pause(qp, true);
	error = tell_service(qp, &settings);
	if (!error && to == IBV_QPS_RTS && !qp->engine->sends) {
		qp->engine->sends = true;
		engine_open_trains(qp->engine);
	}
	if (!error)
		take_effect(qp, from, &settings,
			    mask & IBV_QP_EN_SQD_ASYNC_NOTIFY && attr->en_sqd_async_notify);
	qp_pause(qp, false);
	return error;
}

/* XDP sends by what the service has, so earlier sends leave first. */
int qp_modify(struct qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	int error;

	engine_settle(qp->engine, &qp->sender, NULL);
	error = modify(qp, attr, mask);
	if (error)
		debug("modifying QP %#x with mask %#x: %s", qp->ibv.qp_num, mask, strerror(error));
	return error;
}

/* Returns the settings to send, or a QP number of 0. */
static struct xr_qp_settings unreported_state(struct qp *qp)
{
	ENGINE_LOCKED(qp->engine);

	return (struct xr_qp_settings){
		.qpn = qp->state == qp->settings.state ? 0 : qp->ibv.qp_num,
		.state = qp->state,
	};
}

int qps_report_states(struct engine *engine)
{
	struct qp *qp;

	LIST_FOREACH(qp, &engine->qps, on_engine) {
		struct xr_call call = { .operation = XR_MODIFY_QP,
					.arguments.qp = unreported_state(qp) };
		int error;

		if (!call.arguments.qp.qpn)
			continue;
		error = connection_call_once(&engine->lane.connection, &call);
		if (error)
			return error;
		ENGINE_LOCKED(engine);
		qp->settings.state = call.arguments.qp.state;
	}
	return 0;
}

void qp_query(struct qp *qp, struct ibv_qp_attr *attr, struct ibv_qp_init_attr *init)
{
	struct xr_call call = { .operation = XR_QUERY_QP, .arguments.number = qp->ibv.qp_num };
	bool answered;

	/* The PSN is XDP's, and counts what has been rung. */
	current_state(qp);
	answered = !connection_query(&qp->engine->lane.connection, &call);
	ENGINE_LOCKED(qp->engine);
	qp->ibv.state = qp->state;
	*attr = (struct ibv_qp_attr){
		.qp_state = qp->state,
		.cur_qp_state = qp->state,
		.path_mtu = port_active_mtu(context_of(qp)),
		.qkey = qp->settings.qkey,
		.sq_psn = (answered ? call.result.qp.psn : qp->settings.psn) & XR_24_BITS,
		.cap = qp->cap,
		.pkey_index = qp->settings.pkey_index,
		.port_num = XR_PORT_NUMBER,
	};
	*init = (struct ibv_qp_init_attr){
		.qp_context = qp->ibv.qp_context,
		.send_cq = qp->ibv.send_cq,
		.recv_cq = qp->ibv.recv_cq,
		.srq = qp->ibv.srq,
		.cap = qp->cap,
		.qp_type = qp->ibv.qp_type,
		.sq_sig_all = qp->signal_all,
	};
}

int srq_modify(struct srq *srq, const struct ibv_srq_attr *attr, int mask)
{
	if (mask & IBV_SRQ_MAX_WR)
		return unsupported("resizing a shared receive queue");
	if (!mask)
		return 0;
	if (mask != IBV_SRQ_LIMIT || attr->srq_limit > srq->queue.max_wr)
		return EINVAL;
	QUEUE_LOCKED(srq);
	engine_catch_up(srq->engine);
	srq_set_limit(srq, attr->srq_limit);
	return 0;
}

void srq_query(struct srq *srq, struct ibv_srq_attr *attr)
{
	QUEUE_LOCKED(srq);

	engine_catch_up(srq->engine);
	*attr = (struct ibv_srq_attr){ srq->queue.max_wr, srq->queue.max_sge, srq->queue.limit };
}

int cq_modify_size(struct cq *cq, int cqe)
{
	QUEUE_LOCKED(cq);

	FOR_EACH_ENGINE(engine, context_of(cq), cq->engines)
		engine_catch_up(engine);
	return cq_resize(cq, cqe);
}
