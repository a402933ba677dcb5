// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/ah.h"
#include "core/create_qp.h"
#include "core/multicast.h"
#include "core/progress.h"
#include "core/qp_ex.h"
#include "core/ring_size.h"
#include "os/log.h"

#define KNOWN_FIELDS                                                                               \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)

static uint32_t create_flags(const struct ibv_qp_init_attr_ex *attr)
{
	return attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS ? attr->create_flags : 0;
}

static const struct transport *find_transport(const struct context *context, enum ibv_qp_type type)
{
	const struct transport *const *transport = context->transports;

	while (*transport && (*transport)->type != type)
		transport++;
	return *transport;
}

static int check_attributes(const struct ibv_context *context,
			    const struct ibv_qp_init_attr_ex *attr)
{
	const struct ibv_qp_cap *cap = &attr->cap;

	if (attr->comp_mask & ~KNOWN_FIELDS ||
	    create_flags(attr) & ~IBV_QP_CREATE_BLOCK_SELF_MCAST_LB)
		return unsupported("QP creation options, but for blocking one's own multicast");
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd || attr->pd->context != context ||
	    !attr->send_cq || attr->send_cq->context != context || !attr->recv_cq ||
	    attr->recv_cq->context != context || (attr->srq && attr->srq->context != context))
		return EINVAL;
	if (cap->max_send_wr > MAX_WR || cap->max_send_sge > MAX_SGE ||
	    cap->max_inline_data > MAX_INLINE)
		return EINVAL;
	return !attr->srq && (cap->max_recv_wr > MAX_WR || cap->max_recv_sge > MAX_SGE) ? EINVAL
											: 0;
}

static int qp_init(struct qp *qp, const struct transport *transport,
		   const struct ibv_qp_init_attr_ex *attr)
{
	qp->ibv = (struct ibv_qp){
		.context = attr->pd->context,
		.qp_context = attr->qp_context,
		.pd = attr->pd,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.qp_type = transport->type,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.cond = PTHREAD_COND_INITIALIZER,
	};
	qp->transport = transport;
	qp->sender = transport->sender;
	qp->cap = attr->cap;
	qp->cap.max_send_sge = XR_MAX(qp->cap.max_send_sge, 1);
	qp->cap.max_inline_data = XR_MAX(qp->cap.max_inline_data, MIN_INLINE);
	if (attr->srq)
		qp->cap.max_recv_wr = qp->cap.max_recv_sge = 0;
	qp->signal_all = attr->sq_sig_all;
	qp->receives = attr->srq ? &to_srq(attr->srq)->queue : &qp->own_receives;
	qp->settings.receive_cq = attr->recv_cq->handle;
	qp->settings.block_own_multicast = !!create_flags(attr);
	qp->settings.type = transport->wire_type;
	return transport->init(qp);
}

static void count_users(struct qp *qp, int change)
{
	to_pd(qp->ibv.pd)->users += change;
	to_cq(qp->ibv.send_cq)->users += change;
	to_cq(qp->ibv.recv_cq)->users += change;
	if (qp->ibv.srq)
		to_srq(qp->ibv.srq)->users += change;
}

static bool needs_hints(const struct qp *qp)
{
	return qp->ibv.recv_cq->channel || qp_is_connected(qp);
}

/* Another lane is only a gain, so the QP takes none that lacks what it will need. */
static struct engine *engine_apart(const struct qp *qp)
{
	struct context *context = context_of(qp);
	struct engine *engine = engine_choose(context), *first = context->engines[0];
	const uint32_t receives = qp->ibv.srq ? qp->receives->max_wr : qp->cap.max_recv_wr;

	if (engine == first || ring_prepare(engine, qp_is_reliable(qp) ? 1 : receives) ||
	    (needs_hints(qp) && engine_open_hints(engine)))
		return first;
	return engine;
}

/* An SRQ's credits lie in one lane, so it decides; a CQ can gather from several. */
static struct engine *engine_for(const struct qp *qp)
{
	const struct cq *send_cq = to_cq(qp->ibv.send_cq), *recv_cq = to_cq(qp->ibv.recv_cq);
	const struct srq *srq = to_srq(qp->ibv.srq);

	if (srq && srq->attached)
		return srq->engine;
	if (recv_cq->engines || recv_cq->internal)
		return recv_cq->engine;
	return send_cq->engines ? send_cq->engine : engine_apart(qp);
}

static void join_engine(struct qp *qp)
{
	struct engine *engine = qp->engine;
	struct srq *srq = to_srq(qp->ibv.srq);

	/* What completes a connection's sends comes through the ring too. */
	cq_attach(to_cq(qp->ibv.send_cq), engine, qp_is_connected(qp));
	cq_attach(to_cq(qp->ibv.recv_cq), engine, true);
	if (srq && !srq->attached)
		srq_attach(srq, engine);
	count_users(qp, 1);
	ENGINE_LOCKED(engine);
	if (!srq)
		receive_queue_offer(qp->receives, engine);
	else if (!qp_is_connected(qp))
		srq_note_datagram_qp(srq);
	engine->qp_by_index[xr_qp_index(qp->ibv.qp_num)] = qp;
	LIST_INSERT_HEAD(&engine->qps, qp, on_engine);
	if (qp_is_connected(qp) && !engine->connections++)
		engine_watch_connections(engine);
}

static int qp_register(struct qp *qp)
{
	LOCKED(&context_of(qp)->setup);
	struct xr_call call = { .operation = qp_is_connected(qp) ? XR_CREATE_CONNECTED_QP
								 : XR_CREATE_QP };
	struct engine *engine = qp->engine = engine_for(qp);
	int error = needs_hints(qp) ? engine_open_hints(engine) : 0;

	if (!error && !qp->ibv.srq)
		error = receive_queue_init(qp->receives, qp->ibv.pd, qp->cap.max_recv_wr,
					   qp->cap.max_recv_sge);
	if (error)
		return error;
	qp->settings.receive_queue = qp->receives->index;
	call.arguments.qp = qp->settings;
	error = connection_call(&engine->lane.connection, &call);
	if (error == EOPNOTSUPP)
		warn_once("the service is too old for RC and UC: run `sudo xroce upgrade`");
	if (!error) {
		qp->ibv.handle = qp->ibv.qp_num = qp->settings.qpn = call.result.qp.qpn;
		join_engine(qp);
	} else if (!qp->ibv.srq) {
		receive_queue_free(qp->receives, engine);
	}
	return error;
}

static void qp_free(struct qp *qp)
{
	if (qp->path)
		ah_destroy(qp->path);
	if (qp->transport->free)
		qp->transport->free(qp);
	multicast_forget(qp);
	free(qp->builder);
	free(qp);
}

struct ibv_qp *qp_create(struct context *context, struct ibv_qp_init_attr_ex *attr)
{
	const struct transport *transport = find_transport(context, attr->qp_type);
	struct qp *qp;
	int error;

	if (!transport)
		return fail_null(unsupported("queue pairs other than RC, UC and UD"));
	error = check_attributes(&context->verbs.context, attr);
	if (error)
		return fail_null(error);
	qp = allocate_lines(transport->qp_size);
	if (!qp)
		return NULL;
	error = qp_init(qp, transport, attr);
	if (!error && attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		error = builder_create(qp, attr->send_ops_flags);
	error = error ?: qp_register(qp);
	if (error) {
		qp_free(qp);
		return fail_null(error);
	}
	attr->cap = qp->cap;
	return &qp->ibv;
}

static void leave_engine(struct qp *qp)
{
	struct engine *engine = qp->engine;
	ENGINE_LOCKED(engine);

	qp_enter(qp, IBV_QPS_RESET);
	engine->qp_by_index[xr_qp_index(qp->ibv.qp_num)] = NULL;
	LIST_REMOVE(qp, on_engine);
	srq_note_destroyed_qp(engine, qp->ibv.qp_num,
			      qp_is_connected(qp) ? NULL : to_srq(qp->ibv.srq));
	engine_drain(engine);
	engine->connections -= qp_is_connected(qp);
	if (!qp->ibv.srq)
		receive_queue_free(qp->receives, engine);
}

static int qp_unregister(struct qp *qp)
{
	struct xr_call call = { .operation = XR_DESTROY_QP, .arguments.number = qp->ibv.qp_num };
	LOCKED(&context_of(qp)->setup);
	int error;

	if (!LIST_EMPTY(&qp->groups) && !context_of(qp)->gone)
		return EBUSY;
	qp_pause(qp, true);
	error = connection_call(&qp->engine->lane.connection, &call);
	if (error)
		qp_pause(qp, false);
	else
		leave_engine(qp);
	return error;
}

int qp_destroy(struct qp *qp)
{
	struct context *context = context_of(qp);
	int error;

	engine_settle(qp->engine, &qp->sender, NULL);
	error = qp_unregister(qp);
	if (error)
		return error;
	async_forget(&context->async, qp);
	context_await_acks(context, &qp->ibv.mutex, &qp->ibv.cond, &qp->ibv.events_completed,
			   qp->async_events_given);
	count_users(qp, -1);
	qp_free(qp);
	return 0;
}
