// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The synchronous short cuts: rdma_create_ep() and its companions. */
#include <rdma/rdma_verbs.h>

#include "api/rdma_channel.h"

static int prepare_passive(struct rdma_cm_id *rdma, struct rdma_addrinfo *info, struct ibv_pd *pd,
			   const struct ibv_qp_init_attr *attr)
{
	struct id *id;

	if (rdma_bind_addr(rdma, info->ai_src_addr))
		return errno;
	id = id_find(rdma);
	if (!id)
		return ENODEV;
	rdma->pd = pd ?: rdma->pd;
	if (!attr)
		return 0;
	id->request_qp = malloc(sizeof(*attr));
	if (!id->request_qp)
		return ENOMEM;
	*id->request_qp = *attr;
	id->request_qp->qp_type = rdma->qp_type;
	return 0;
}

static int prepare_active(struct rdma_cm_id *rdma, struct rdma_addrinfo *info, struct ibv_pd *pd,
			  struct ibv_qp_init_attr *attr)
{
	const int timeout_ms = 2000;

	if (rdma_resolve_addr(rdma, info->ai_src_addr, info->ai_dst_addr, timeout_ms) ||
	    rdma_resolve_route(rdma, timeout_ms))
		return errno;
	if (!attr)
		return 0;
	attr->qp_type = rdma->qp_type;
	return rdma_create_qp(rdma, pd, attr) ? errno : 0;
}

int rdma_create_ep(struct rdma_cm_id **made, struct rdma_addrinfo *info, struct ibv_pd *pd,
		   struct ibv_qp_init_attr *attr)
{
	struct rdma_cm_id *rdma;
	bool ours;
	int error;
	NO_CANCEL;

	if (our_space(info->ai_port_space)) {
		if (rdma_create_id(NULL, &rdma, NULL, info->ai_port_space))
			return -1;
		error = info->ai_flags & RAI_PASSIVE ? prepare_passive(rdma, info, pd, attr)
						     : prepare_active(rdma, info, pd, attr);
		if (!error) {
			*made = rdma;
			return 0;
		}
		ours = id_find(rdma);
		rdma_destroy_ep(rdma);
		if (ours)
			return fail_negative(error);
	}
	return REAL_WITH_CHANNEL(rdma_create_ep, made, info, pd, attr)
		       ? fail_negative(explain_absence(errno))
		       : 0;
}

void rdma_destroy_ep(struct rdma_cm_id *rdma)
{
	NO_CANCEL;

	if (!id_find(rdma)) {
		REAL(rdma_destroy_ep)(rdma);
		return;
	}
	if (rdma->qp)
		REAL(rdma_destroy_qp)(rdma);
	if (rdma->srq)
		REAL(rdma_destroy_srq)(rdma);
	rdma_destroy_id(rdma);
}

int rdma_get_request(struct rdma_cm_id *rdma, struct rdma_cm_id **request)
{
	OUR_ID_OR_REAL(rdma_get_request, rdma, request);
	struct ibv_qp_init_attr attr;
	struct rdma_cm_event *event;

	if (conclude(id, id->synchronous && id->state == ID_LISTENING ? 0 : EINVAL))
		return -1;
	NO_CANCEL;
	event = rdma->event;
	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return fail_negative(ENODEV);
	if (id->request_qp)
		attr = *id->request_qp;
	if (rdma_migrate_id(event->id, NULL) ||
	    (id->request_qp && rdma_create_qp(event->id, rdma->pd, &attr))) {
		int error = errno;

		rdma_destroy_id(event->id);
		return fail_negative(error);
	}
	rdma->event = NULL;
	event->id->event = event;
	*request = event->id;
	return 0;
}
