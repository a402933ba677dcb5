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

int cm_init_qp_attr(struct id *id, struct ibv_qp_attr *attr, int *mask)
{
	LOCKED(&id->mutex);

	if (!id->device)
		return EINVAL;
	*mask = describe_step(attr);
	return 0;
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
static int create_qp(struct rdma_cm_id *rdma, struct ibv_qp_init_attr_ex *attr)
{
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
	return rdma->qp ? cm_qp_make_ready(rdma->qp, IBV_QPS_RTS) : errno;
}

int cm_create_qp(struct id *id, struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp_init_attr_ex completed = *attr;
	struct rdma_cm_id *rdma = id->source.rdma;
	LOCKED(&id->mutex);
	int error;

	if (!id->device || rdma->qp)
		return EINVAL;
	error = create_qp(rdma, &completed);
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

static bool has_asked(struct id *id)
{
	LOCKED(&id->mutex);

	return id->state >= ID_ASKING;
}

int cm_disconnect(struct id *id)
{
	const struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };
	struct ibv_qp *qp = id->source.rdma->qp;

	if (!has_asked(id))
		return EINVAL;
	return qp ? qp_modify(to_qp(qp), &attr, IBV_QP_STATE, 0) : 0;
}
