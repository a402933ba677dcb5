// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The exported verbs that open a device and make, change and destroy its objects. */
#include "api/device.h"
#include "api/query.h"
#include "api/unsupported.h"
#include "core/adjust.h"
#include "core/ah.h"
#include "core/cq_ex.h"
#include "core/create_qp.h"
#include "core/events.h"
#include "core/memory.h"
#include "core/modify.h"
#include "core/multicast.h"
#include "core/open.h"
#include "core/poll.h"
#include "core/post.h"
#include "rc/rc.h"
#include "ud/ud.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	NO_CANCEL;

	return qp_create(to_context(context), attr);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	static const struct transport *const transports[] = { &ud_transport, &rc_transport,
							      &uc_transport, NULL };
	struct verbs_context verbs = {
		.query_port = query_port,
		.query_rt_values = query_clock,
		.create_cq_ex = create_cq_ex,
		.query_device_ex = query_device_ex,
		.create_qp_ex = create_qp_ex,
		.sz = sizeof(verbs),
		.context = {
			.device = device,
			.ops.poll_cq = poll_cq,
			.ops.req_notify_cq = req_notify_cq,
			.ops.post_srq_recv = post_srq_recv,
			.ops.post_send = post_send,
			.ops.post_recv = post_recv,
			.cmd_fd = -1,
			.num_comp_vectors = 1,
			.mutex = PTHREAD_MUTEX_INITIALIZER,
			.abi_compat = __VERBS_ABI_IS_EXTENDED,
		},
	};
	struct context *context;

	OURS_OR_REAL(&verbs.context, ibv_open_device, device);
	refuse_unsupported(&verbs);
	context = context_open(&verbs, device_number(device), transports);
	return context ? &context->verbs.context : NULL;
}

int ibv_close_device(struct ibv_context *context)
{
	OURS_OR_REAL(context, ibv_close_device, context);
	context_close(to_context(context));
	return 0;
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	if (!is_ours(context))
		return REAL(ibv_get_async_event)(context, event);
	return fail_negative(get_async_event(to_context(context), event));
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	OURS_OR_REAL(context, ibv_alloc_pd, context);
	return pd_create(to_context(context));
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	OURS_OR_REAL(pd->context, ibv_dealloc_pd, pd);
	return fail(pd_destroy(pd));
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
				unsigned int access)
{
	OURS_OR_REAL(pd->context, ibv_reg_mr_iova2, pd, address, length, iova, access);
	return mr_create(pd, address, length, iova, access);
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
			       int access)
{
	return ibv_reg_mr_iova2(pd, address, length, iova, access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, address, length, (uintptr_t)address, access);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	OURS_OR_REAL(mr->context, ibv_dereg_mr, mr);
	mr_destroy(mr);
	return 0;
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	OURS_OR_REAL(context, ibv_create_comp_channel, context);
	return channel_create(to_context(context));
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	OURS_OR_REAL(channel->context, ibv_destroy_comp_channel, channel);
	return fail(channel_destroy(to_channel(channel)));
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	if (!is_ours(channel->context))
		return REAL(ibv_get_cq_event)(channel, cq, cq_context);
	return fail_negative(get_cq_event(to_channel(channel), cq, cq_context));
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int comp_vector)
{
	const struct ibv_cq_init_attr_ex attr = { cqe, cq_context, channel,
						  .comp_vector = comp_vector };

	OURS_OR_REAL(context, ibv_create_cq, context, cqe, cq_context, channel, comp_vector);
	return (struct ibv_cq *)cq_create(to_context(context), &attr);
}

int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
	OURS_OR_REAL(cq->context, ibv_resize_cq, cq, cqe);
	return fail(cq_modify_size(to_cq(cq), cqe));
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	OURS_OR_REAL(cq->context, ibv_destroy_cq, cq);
	return fail(cq_destroy(to_cq(cq)));
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	OURS_OR_REAL(pd->context, ibv_create_srq, pd, attr);
	return srq_create(pd, attr);
}

int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	OURS_OR_REAL(srq->context, ibv_modify_srq, srq, attr, mask);
	return fail(srq_modify(to_srq(srq), attr, mask));
}

int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr)
{
	OURS_OR_REAL(srq->context, ibv_query_srq, srq, attr);
	srq_query(to_srq(srq), attr);
	return 0;
}

int ibv_destroy_srq(struct ibv_srq *srq)
{
	OURS_OR_REAL(srq->context, ibv_destroy_srq, srq);
	return fail(srq_destroy(to_srq(srq)));
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex extended = { .comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd };
	struct ibv_qp *qp;

	OURS_OR_REAL(pd->context, ibv_create_qp, pd, attr);
	memcpy(&extended, attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	qp = qp_create(to_context(pd->context), &extended);
	attr->cap = extended.cap;
	return qp;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	OURS_OR_REAL(qp->context, ibv_qp_to_qp_ex, qp);
	return to_qp(qp)->builder ? &to_qp(qp)->ex : NULL;
}

static int static_rate_mbps(const struct ibv_ah_attr *attr)
{
	return attr->static_rate ? REAL(ibv_rate_to_mbps)(attr->static_rate) : 0;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	OURS_OR_REAL(qp->context, ibv_modify_qp, qp, attr, mask);
	return fail(qp_modify(to_qp(qp), attr, mask,
			      mask & IBV_QP_AV ? static_rate_mbps(&attr->ah_attr) : 0));
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		 struct ibv_qp_init_attr *init)
{
	OURS_OR_REAL(qp->context, ibv_query_qp, qp, attr, mask, init);
	qp_query(to_qp(qp), attr, init);
	return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	OURS_OR_REAL(qp->context, ibv_destroy_qp, qp);
	return fail(qp_destroy(to_qp(qp)));
}

int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	OURS_OR_REAL(qp->context, ibv_attach_mcast, qp, gid, lid);
	return fail(multicast_attach(to_qp(qp), gid));
}

int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	OURS_OR_REAL(qp->context, ibv_detach_mcast, qp, gid, lid);
	return fail(multicast_detach(to_qp(qp), gid));
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	OURS_OR_REAL(pd->context, ibv_create_ah, pd, attr);
	return ah_create(pd, attr, static_rate_mbps(attr));
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
	OURS_OR_REAL(ah->context, ibv_destroy_ah, ah);
	return fail(ah_destroy(to_ah(ah)));
}

int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port, struct ibv_wc *wc,
			struct ibv_grh *grh, struct ibv_ah_attr *attr)
{
	struct xr_gid_entry local;
	int error;

	OURS_OR_REAL(context, ibv_init_ah_from_wc, context, port, wc, grh, attr);
	error = ah_reply_address(to_context(context), wc, grh, attr, &local);
	attr->port_num = port;
	return fail_negative(error);
}

struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh,
				     uint8_t port)
{
	struct ibv_ah_attr attr;

	if (ibv_init_ah_from_wc(pd->context, port, wc, grh, &attr))
		return NULL;
	return ibv_create_ah(pd, &attr);
}
