// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <netinet/in.h>

#include "core/ah.h"
#include "core/attributes.h"
#include "core/modify.h"
#include "core/port.h"
#include "core/progress.h"
#include "core/ring_size.h"
#include "os/log.h"

/* One call of ibv_modify_qp(). */
struct change {
	const struct ibv_qp_attr *attr;
	int mask;
	struct ah *path; /* the new one; afterwards, whichever is not in use */
	struct xr_qp_settings settings;
};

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

static void take_attributes(const struct qp *qp, struct change *change)
{
	struct xr_qp_settings *settings = &change->settings;
	const struct ibv_qp_attr *attr = change->attr;
	const int mask = change->mask;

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
	if (change->path) {
		settings->set |= XR_SET_PEER;
		settings->ah = change->path->ibv.handle;
		settings->peer_qpn = (mask & IBV_QP_DEST_QPN ? attr : &qp->attributes)->dest_qp_num;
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

static void reconnect(struct qp *qp, struct change *change)
{
	struct ah *before = qp->path;

	if (change->path || qp->state == IBV_QPS_RESET) {
		qp->path = change->path;
		change->path = before;
	}
	if (qp->state == IBV_QPS_RESET)
		qp->attributes = (struct ibv_qp_attr){ 0 };
	attributes_copy(&qp->attributes, change->attr, change->mask);
	qp->transport->configure(qp, change->mask);
}

static void take_effect(struct qp *qp, enum ibv_qp_state from, struct change *change)
{
	const enum ibv_qp_state to = change->settings.state;
	ENGINE_LOCKED(qp->engine);

	qp->settings = change->settings;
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
	if (to != from)
		qp->reports_drain = qp->state == IBV_QPS_SQD &&
				    change->mask & IBV_QP_EN_SQD_ASYNC_NOTIFY &&
				    change->attr->en_sqd_async_notify;
	if (qp_is_connected(qp))
		reconnect(qp, change);
	else if (qp->reports_drain)
		qp_report_drain(qp);
}

static int check_change(const struct qp *qp, enum ibv_qp_state from, const struct change *change)
{
	const struct ibv_qp_attr *attr = change->attr;
	const int mask = change->mask;

	if (!transition_is_valid(qp, from, mask & IBV_QP_STATE ? attr->qp_state : from, mask) ||
	    (mask & IBV_QP_CUR_STATE && attr->cur_qp_state != from) ||
	    (mask & IBV_QP_PORT && attr->port_num != XR_PORT_NUMBER))
		return EINVAL;
	return attributes_check(context_of(qp), attr, mask);
}

static int modify(struct qp *qp, struct change *change)
{
	LOCKED(&context_of(qp)->setup);
	const enum ibv_qp_state from = current_state(qp);
	const enum ibv_qp_state to = change->mask & IBV_QP_STATE ? change->attr->qp_state : from;
	const bool stops_sending = (from == IBV_QPS_RTS && to != IBV_QPS_RTS) || change->path;
	int error = check_change(qp, from, change);

	/* Only RC has a window to keep its peer within the ring. */
	if (!error && to == IBV_QPS_INIT)
		error = ring_make_room(qp->engine, qp_is_reliable(qp) ? NULL : qp->receives);
	if (error)
		return error;
	change->settings = qp->settings;
	change->settings.state = to;
	take_attributes(qp, change);
	/* XDP refuses the sends of a QP that is not in RTS, so they stop before it is told. */
	if (stops_sending)
		qp_pause(qp, true);
	error = tell_service(qp, &change->settings);
	if (!error && (to == IBV_QPS_RTS || change->path) && !qp->engine->sends) {
		qp->engine->sends = true;
		engine_open_trains(qp->engine);
	}
	if (!error)
		take_effect(qp, from, change);
	qp_pause(qp, false);
	return error;
}

/* Before any lock is taken, since it may wait for the neighbour. */
static int find_path(struct qp *qp, struct change *change, int mbps)
{
	struct ibv_ah_attr vector = change->attr->ah_attr;
	const int error = check_change(qp, current_state(qp), change);

	if (error)
		return error;
	/* RC heeds the marks that switches set in place of dropping. */
	if (qp_is_reliable(qp))
		vector.grh.traffic_class =
			(vector.grh.traffic_class & ~XR_ECN_MASK) | XR_ECN_CAPABLE;
	/* Programs that know one port only leave it out here, and adapters go by the QP's. */
	vector.port_num = vector.port_num ?: XR_PORT_NUMBER;
	change->path = to_ah(ah_create(qp->ibv.pd, &vector, mbps));
	return change->path ? 0 : errno;
}

int qp_modify(struct qp *qp, const struct ibv_qp_attr *attr, int mask, int mbps)
{
	struct change change = { .attr = attr, .mask = mask };
	int error = mask & IBV_QP_AV ? find_path(qp, &change, mbps) : 0;

	/* XDP sends by what the service has, so earlier sends leave first. */
	engine_settle(qp->engine, &qp->sender, NULL);
	error = error ?: modify(qp, &change);
	if (change.path)
		ah_destroy(change.path);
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

	/* UD's PSN is XDP's, and counts what has been rung. */
	current_state(qp);
	answered = !qp_is_connected(qp) && !connection_query(&qp->engine->lane.connection, &call);
	ENGINE_LOCKED(qp->engine);
	qp->ibv.state = qp->state;
	*attr = qp->attributes;
	attr->qp_state = attr->cur_qp_state = qp->state;
	attr->path_mtu = attr->path_mtu ?: port_active_mtu(context_of(qp));
	attr->qkey = qp->settings.qkey;
	attr->sq_psn = (answered ? call.result.qp.psn : qp->settings.psn) & XR_24_BITS;
	attr->cap = qp->cap;
	attr->pkey_index = qp->settings.pkey_index;
	attr->port_num = XR_PORT_NUMBER;
	if (qp_is_connected(qp))
		qp->transport->query(qp, attr);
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
