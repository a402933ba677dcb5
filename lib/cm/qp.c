// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm/qp.h"
#include "core/create_qp.h"
#include "core/modify.h"

/* Fills in what attr->qp_state needs, and returns the mask. */
static int describe_step(struct ibv_qp_attr *attr)
{
	*attr = (struct ibv_qp_attr){ .qp_state = attr->qp_state,
				      .qkey = RDMA_UDP_QKEY,
				      .port_num = XR_PORT_NUMBER };
	if (attr->qp_state == IBV_QPS_INIT)
		return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY;
	return IBV_QP_STATE | (attr->qp_state == IBV_QPS_RTS ? IBV_QP_SQ_PSN : 0);
}

/* Likewise, from what has been agreed so far. 0 if that is too little. */
static int describe_connected_step(const struct id *id, struct ibv_qp_attr *attr)
{
	const struct terms *terms = &id->terms;
	const int fetches =
		terms->responder_resources ? IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC : 0;

	*attr = (struct ibv_qp_attr){
		.qp_state = attr->qp_state,
		.port_num = XR_PORT_NUMBER,
		.qp_access_flags = id->state < ID_ASKING ? 0 : IBV_ACCESS_REMOTE_WRITE | fetches,
		.ah_attr = id->path,
		.path_mtu = id->path_record.mtu,
		.dest_qp_num = terms->peer_qpn,
		.rq_psn = terms->receive_psn,
		.sq_psn = terms->send_psn,
		.max_dest_rd_atomic = terms->responder_resources,
		.max_rd_atomic = terms->initiator_depth,
		.timeout = terms->ack_timeout,
		.retry_cnt = terms->retries,
		.rnr_retry = terms->rnr_retries,
	};
	if (attr->qp_state == IBV_QPS_INIT)
		return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
	if (id->state < ID_ASKED)
		return 0;
	if (attr->qp_state == IBV_QPS_RTR)
		return IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
		       IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (attr->qp_state == IBV_QPS_RTS)
		return IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
		       IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	return 0;
}

int cm_init_qp_attr(struct id *id, struct ibv_qp_attr *attr, int *mask)
{
	LOCKED(&id->mutex);

	if (!id->device)
		return EINVAL;
	*mask = id->space->wire == XR_TCP ? describe_connected_step(id, attr) : describe_step(attr);
	return *mask ? 0 : EINVAL;
}

/* INIT is always among the steps, since the access flags change with the terms. */
int cm_qp_connect(struct id *id, enum ibv_qp_state last)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT };
	struct ibv_qp *qp = id->source.rdma->qp;
	int error = 0;

	for (; qp && !error && attr.qp_state <= last; attr.qp_state++)
		error = qp_modify(to_qp(qp), &attr, describe_connected_step(id, &attr), 0);
	return error;
}

int cm_qp_make_ready(struct ibv_qp *qp, enum ibv_qp_state last)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT };
	int error = 0;

	for (; !error && attr.qp_state <= last; attr.qp_state++)
		error = qp_modify(to_qp(qp), &attr, describe_step(&attr), 0);
	return error;
}

static int make_cq(struct rdma_cm_id *rdma, uint32_t size, struct ibv_comp_channel **channel,
		   struct ibv_cq **cq)
{
	struct context *context = to_context(rdma->verbs);
	struct ibv_cq_init_attr_ex attr = { XR_MAX(size, 1), rdma,
					    .channel = channel_create(context) };

	*channel = attr.channel;
	*cq = *channel ? (struct ibv_cq *)cq_create(context, &attr) : NULL;
	return *cq ? 0 : errno;
}

static void remove_cq(struct ibv_comp_channel **channel, struct ibv_cq **cq)
{
	if (*cq)
		cq_destroy(to_cq(*cq));
	if (*channel)
		channel_destroy(to_channel(*channel));
	*channel = NULL;
	*cq = NULL;
}

/* What the program leaves out is the id's: its PD, its SRQ, and CQs that are made here. */
static int create_qp(struct id *id, struct ibv_qp_init_attr_ex *attr)
{
	struct rdma_cm_id *rdma = id->source.rdma;
	int error = 0;

	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd)
		attr->pd = rdma->pd;
	attr->comp_mask |= IBV_QP_INIT_ATTR_PD;
	attr->srq = attr->srq ?: rdma->srq;
	if (!attr->send_cq && !rdma->send_cq)
		error = make_cq(rdma, attr->cap.max_send_wr, &rdma->send_cq_channel,
				&rdma->send_cq);
	if (!error && !attr->recv_cq && !rdma->recv_cq)
		error = make_cq(rdma, attr->cap.max_recv_wr, &rdma->recv_cq_channel,
				&rdma->recv_cq);
	if (error)
		return error;
	attr->send_cq = attr->send_cq ?: rdma->send_cq;
	attr->recv_cq = attr->recv_cq ?: rdma->recv_cq;
	rdma->qp = qp_create(to_context(rdma->verbs), attr);
	if (!rdma->qp)
		return errno;
	return id->space->wire == XR_TCP ? cm_qp_connect(id, IBV_QPS_INIT)
					 : cm_qp_make_ready(rdma->qp, IBV_QPS_RTS);
}

int cm_create_qp(struct id *id, struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp_init_attr_ex completed = *attr;
	struct rdma_cm_id *rdma = id->source.rdma;
	LOCKED(&id->mutex);
	int error;

	if (!id->device || rdma->qp)
		return EINVAL;
	error = create_qp(id, &completed);
	if (!error) {
		*attr = completed;
		rdma->pd = attr->pd;
		return 0;
	}
	if (rdma->qp)
		qp_destroy(to_qp(rdma->qp));
	rdma->qp = NULL;
	remove_cq(&rdma->send_cq_channel, &rdma->send_cq);
	remove_cq(&rdma->recv_cq_channel, &rdma->recv_cq);
	return error;
}

int cm_qp_flush(struct id *id)
{
	const struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };
	struct ibv_qp *qp = id->source.rdma->qp;

	return qp ? qp_modify(to_qp(qp), &attr, IBV_QP_STATE, 0) : 0;
}
