// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/post.h"
#include "core/qp_ex.h"
#include "os/log.h"

struct builder {
	pthread_mutex_t mutex; /* from ibv_wr_start() to the chain's end; before any other lock */
	uint32_t count;
	int error;
	size_t stride;
	/* Each request is followed by room for its SGEs and then for its inline data. */
	struct ibv_send_wr requests[];
};

static struct qp *from_ex(struct ibv_qp_ex *ex)
{
	return container_of(ex, struct qp, ex);
}

static struct ibv_send_wr *request_at(struct builder *builder, uint32_t index)
{
	return (struct ibv_send_wr *)((char *)builder->requests + index * builder->stride);
}

/* The request being built, or NULL if the chain has failed or fails now for not being valid. */
static struct ibv_send_wr *current_request(struct ibv_qp_ex *ex, bool valid)
{
	struct builder *builder = from_ex(ex)->builder;

	if (!builder->error && (!valid || !builder->count))
		builder->error = EINVAL;
	return builder->error ? NULL : request_at(builder, builder->count - 1);
}

static void wr_start(struct ibv_qp_ex *ex)
{
	struct builder *builder = from_ex(ex)->builder;

	pthread_mutex_lock(&builder->mutex);
	builder->count = 0;
	builder->error = 0;
}

static void wr_abort(struct ibv_qp_ex *ex)
{
	pthread_mutex_unlock(&from_ex(ex)->builder->mutex);
}

static int wr_complete(struct ibv_qp_ex *ex)
{
	struct builder *builder = from_ex(ex)->builder;
	int error = builder->error;

	if (!error && builder->count)
		error = post_send_whole(from_ex(ex), builder->requests, builder->count);
	pthread_mutex_unlock(&builder->mutex);
	return error;
}

/* NULL if the chain has failed. */
static struct ibv_send_wr *begin_request(struct ibv_qp_ex *ex, enum ibv_wr_opcode opcode,
					 __be32 immediate)
{
	struct builder *builder = from_ex(ex)->builder;
	struct ibv_send_wr *wr;

	if (builder->count == from_ex(ex)->cap.max_send_wr)
		builder->error = ENOMEM;
	if (builder->error)
		return NULL;
	wr = request_at(builder, builder->count);
	*wr = (struct ibv_send_wr){
		.wr_id = ex->wr_id,
		.sg_list = (struct ibv_sge *)(wr + 1),
		.opcode = opcode,
		.send_flags = ex->wr_flags & ~IBV_SEND_INLINE,
		.imm_data = immediate,
	};
	if (builder->count)
		request_at(builder, builder->count - 1)->next = wr;
	builder->count++;
	return wr;
}

static void wr_send(struct ibv_qp_ex *ex)
{
	begin_request(ex, IBV_WR_SEND, 0);
}

static void wr_send_imm(struct ibv_qp_ex *ex, __be32 immediate)
{
	begin_request(ex, IBV_WR_SEND_WITH_IMM, immediate);
}

static void aim(struct ibv_send_wr *wr, uint32_t key, uint64_t address)
{
	if (!wr)
		return;
	wr->wr.rdma.remote_addr = address;
	wr->wr.rdma.rkey = key;
}

static void wr_rdma_write(struct ibv_qp_ex *ex, uint32_t key, uint64_t address)
{
	aim(begin_request(ex, IBV_WR_RDMA_WRITE, 0), key, address);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t key, uint64_t address,
			      __be32 immediate)
{
	aim(begin_request(ex, IBV_WR_RDMA_WRITE_WITH_IMM, immediate), key, address);
}

static void wr_rdma_read(struct ibv_qp_ex *ex, uint32_t key, uint64_t address)
{
	aim(begin_request(ex, IBV_WR_RDMA_READ, 0), key, address);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *ex, uint32_t key, uint64_t address,
			      uint64_t compare, uint64_t swap)
{
	struct ibv_send_wr *wr = begin_request(ex, IBV_WR_ATOMIC_CMP_AND_SWP, 0);

	if (wr)
		wr->wr.atomic = (typeof(wr->wr.atomic)){ address, compare, swap, key };
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *ex, uint32_t key, uint64_t address, uint64_t add)
{
	struct ibv_send_wr *wr = begin_request(ex, IBV_WR_ATOMIC_FETCH_AND_ADD, 0);

	if (wr)
		wr->wr.atomic = (typeof(wr->wr.atomic)){ address, add, 0, key };
}

static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	struct ibv_send_wr *wr = current_request(ex, true);

	if (!wr)
		return;
	wr->wr.ud.ah = ah;
	wr->wr.ud.remote_qpn = qpn;
	wr->wr.ud.remote_qkey = qkey;
}

static void wr_set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *sges)
{
	struct ibv_send_wr *wr = current_request(ex, count <= from_ex(ex)->cap.max_send_sge);

	if (!wr)
		return;
	wr->num_sge = count;
	for (size_t i = 0; i < count; i++)
		wr->sg_list[i] = sges[i];
}

static void wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t address, uint32_t length)
{
	wr_set_sge_list(ex, 1, &(struct ibv_sge){ address, length, lkey });
}

/* The program may reuse these buffers as soon as this returns. */
static void wr_set_inline_data_list(struct ibv_qp_ex *ex, size_t count,
				    const struct ibv_data_buf *buffers)
{
	const struct ibv_qp_cap *cap = &from_ex(ex)->cap;
	struct ibv_send_wr *wr = current_request(ex, true);
	uint32_t length = 0;
	uint8_t *data;

	if (!wr)
		return;
	data = (uint8_t *)(wr->sg_list + cap->max_send_sge);
	for (size_t i = 0; i < count; i++) {
		if (!current_request(ex, buffers[i].length <= cap->max_inline_data - length))
			return;
		memcpy(data + length, buffers[i].addr, buffers[i].length);
		length += buffers[i].length;
	}
	wr->send_flags |= IBV_SEND_INLINE;
	wr_set_sge(ex, 0, (uintptr_t)data, length);
}

static void wr_set_inline_data(struct ibv_qp_ex *ex, void *address, size_t length)
{
	wr_set_inline_data_list(ex, 1, &(struct ibv_data_buf){ address, length });
}

int builder_create(struct qp *qp, uint64_t operations)
{
	size_t stride = sizeof(struct ibv_send_wr) + qp->cap.max_send_sge * sizeof(struct ibv_sge) +
			XR_ROUND_UP(qp->cap.max_inline_data, sizeof(uint64_t));
	struct ibv_qp_ex *ex = &qp->ex;

	if (operations & ~qp->transport->send_operations)
		return unsupported(
			"some of the send operations that this type of queue pair is asked for");
	qp->builder = calloc(1, sizeof(*qp->builder) + qp->cap.max_send_wr * stride);
	if (!qp->builder)
		return ENOMEM;
	pthread_mutex_init(&qp->builder->mutex, NULL);
	qp->builder->stride = stride;
	ex->wr_start = wr_start;
	ex->wr_abort = wr_abort;
	ex->wr_complete = wr_complete;
	ex->wr_send = wr_send;
	ex->wr_send_imm = wr_send_imm;
	ex->wr_rdma_write = wr_rdma_write;
	ex->wr_rdma_write_imm = wr_rdma_write_imm;
	ex->wr_rdma_read = wr_rdma_read;
	ex->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	ex->wr_atomic_fetch_add = wr_atomic_fetch_add;
	ex->wr_set_ud_addr = wr_set_ud_addr;
	ex->wr_set_sge = wr_set_sge;
	ex->wr_set_sge_list = wr_set_sge_list;
	ex->wr_set_inline_data = wr_set_inline_data;
	ex->wr_set_inline_data_list = wr_set_inline_data_list;
	return 0;
}
