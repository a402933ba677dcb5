// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "connection.h"

#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define READ_DEPTH 16
#define MOST_RETRIES 7
#define RNR_TIMER_10_MS 20

static int free_memory(void *memory)
{
	free(memory);
	return 0;
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, enum ibv_qp_type type)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(pd->context);
	struct ibv_qp_init_attr attr = {
		.cap = { CONNECTION_DEPTH, CONNECTION_DEPTH, 1, 1 },
		.qp_type = type,
		.sq_sig_all = true,
	};
	struct ibv_qp *qp;

	defer(ibv_destroy_comp_channel, channel);
	attr.send_cq = ibv_create_cq(pd->context, 2 * CONNECTION_DEPTH, NULL, channel, 0);
	attr.recv_cq = attr.send_cq;
	defer(ibv_destroy_cq, attr.send_cq);
	qp = ibv_create_qp(pd, &attr);
	assert_non_null(qp);
	defer(ibv_destroy_qp, qp);
	return qp;
}

static void move_to_init(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = PORT,
				    .qp_access_flags = REMOTE_ACCESS };

	assert_ok(ibv_modify_qp(
		qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
}

struct connection connection_open(struct ibv_context *context, enum ibv_qp_type type, size_t size)
{
	struct ibv_pd *pd = ibv_alloc_pd(context);
	uint8_t *memory = calloc(1, size);
	struct ibv_mr *mr;
	struct ibv_qp *qp;

	defer(ibv_dealloc_pd, pd);
	defer(free_memory, memory);
	mr = ibv_reg_mr(pd, memory, size, IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS);
	assert_non_null(mr);
	defer(ibv_dereg_mr, mr);
	qp = create_qp(pd, type);
	move_to_init(qp);
	return (struct connection){ qp, mr, memory, qp->qp_num, mr->rkey };
}

void connection_reset(const struct connection *connection)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RESET };

	assert_ok(ibv_modify_qp(connection->qp, &attr, IBV_QP_STATE));
	move_to_init(connection->qp);
}

void connection_start(const struct connection *connection, const struct peer_path *path)
{
	int to_rtr = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	int to_rts = IBV_QP_STATE | IBV_QP_SQ_PSN;
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.ah_attr = { .is_global = true,
			     .port_num = PORT,
			     .grh = { .dgid = path->gid,
				      .sgid_index = path->sgid_index,
				      .hop_limit = 64 } },
		.path_mtu = path->mtu,
		.dest_qp_num = path->qpn,
		.rq_psn = path->psn,
		.sq_psn = path->psn,
		.max_rd_atomic = READ_DEPTH,
		.max_dest_rd_atomic = READ_DEPTH,
		.min_rnr_timer = RNR_TIMER_10_MS,
		.timeout = path->timeout,
		.retry_cnt = MOST_RETRIES,
		.rnr_retry = MOST_RETRIES,
	};

	if (connection->qp->qp_type == IBV_QPT_RC) {
		to_rtr |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		to_rts |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			  IBV_QP_MAX_QP_RD_ATOMIC;
	}
	assert_ok(ibv_modify_qp(connection->qp, &attr, to_rtr));
	attr.qp_state = IBV_QPS_RTS;
	assert_ok(ibv_modify_qp(connection->qp, &attr, to_rts));
}

void connection_post_receive(const struct connection *connection, uint64_t id, size_t offset,
			     uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)connection->memory + offset, length,
			       connection->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 }, *bad;

	assert_ok(ibv_post_recv(connection->qp, &wr, &bad));
}
