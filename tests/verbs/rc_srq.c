// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Shared receive queues behind connections. */
#include "fixture/connection.h"

static struct ibv_srq *create_srq(const struct fixture *f)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 8, .max_sge = 1 } };
	struct ibv_srq *srq = ibv_create_srq(f->receiver->pd, &init);

	defer(ibv_destroy_srq, srq);
	return srq;
}

RULE(rc_messages_that_interleave_each_keep_their_shared_receive, WIRE_AND_LOOPBACK)
{
	struct ibv_srq *srq = create_srq(f);
	const struct connection both[] = { connection_open(f, .srq = srq),
					   connection_open(f, .srq = srq) };
	const struct end *owner = both->responder;
	const uint32_t half = END_SIZE / 2;

	for (int i = 0; i < 2; i++) {
		fill_pattern(both[i].requester->memory, half, i);
		post_job(both[i].requester, JOB(IBV_WR_SEND, half));
	}
	post_receive_at(owner, 0, half);
	post_receive_at(owner, half, half);
	for (int i = 0; i < 2; i++) {
		const struct ibv_wc wc = next_completion(both[i].responder->recv_cq);

		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_int_equal(wc.qp_num, both[i].responder->qp->qp_num);
		assert_memory_equal(owner->memory + wc.wr_id, both[i].requester->memory, half);
	}
}

RULE(rc_uc_and_ud_draw_on_one_srq, WIRE_AND_LOOPBACK)
{
	struct ibv_srq *srq = create_srq(f);
	struct connection rc = connection_open(f, .srq = srq);
	struct connection uc = connection_open(f, .type = IBV_QPT_UC, .srq = srq);

	f->receiver = endpoint_open(srq->context, .srq = srq);
	f->message.qpn = f->receiver->qp->qp_num;
	for (int round = 0; round < 20; round++) {
		expect_transfer(rc, IBV_WR_SEND, 9000);
		expect_delivery(f);
		expect_transfer(uc, IBV_WR_RDMA_WRITE_WITH_IMM, 9000);
	}
	/* XDP has seen a credit for the receive that RC then takes. */
	post_receives(f->receiver, 2);
	transmit(f);
	expect_message(f->receiver, &f->message);
	run_job(rc.requester, JOB(IBV_WR_SEND, 1));
	expect_completion(rc.responder->recv_cq, 1, IBV_WC_SUCCESS);
	expect_drop(f, "no_receive");
	expect_drop(f, "no_receive");
	expect_delivery(f);
}

RULE(rc_reaches_the_srq_limit, ONCE)
{
	struct ibv_srq *srq = create_srq(f);
	struct connection c = connection_open(f, .srq = srq);

	for (int i = 0; i < 3; i++)
		post_receive_at(c.responder, 0, 0);
	assert_ok(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .srq_limit = 2 }, IBV_SRQ_LIMIT));
	run_job(c.requester, JOB(IBV_WR_SEND));
	assert_false(is_readable(srq->context->async_fd, 0));
	run_job(c.requester, JOB(IBV_WR_SEND));
	assert_ptr_equal(expect_event(srq->context, IBV_EVENT_SRQ_LIMIT_REACHED).element.srq, srq);
}

/* The message's second buffer is deregistered while it waits, so its end never comes. */
static void leave_half_received(const struct fixture *f, struct connection c, uint32_t offset)
{
	const uint32_t first_psn = end_query(c.responder).rq_psn;
	struct ibv_mr *mr = ibv_reg_mr(c.requester->pd, c.requester->memory, 1, 0);
	struct send_request request;

	assert_non_null(mr);
	assert_ok(end_move(c.requester, IBV_QPS_SQD));
	prepare_job(c.requester, JOB(IBV_WR_SEND, 2 * f->mtu), &request);
	request.sge[request.wr.num_sge++] = (struct ibv_sge){ (uintptr_t)mr->addr, 1, mr->lkey };
	assert_ok(try_post_request(c.requester, &request));
	assert_ok(ibv_dereg_mr(mr));
	post_receive_at(c.responder, offset, 3 * f->mtu);
	assert_ok(end_move(c.requester, IBV_QPS_RTS));
	expect_completion(c.requester->send_cq, 0, IBV_WC_LOC_PROT_ERR);
	eventually(end_query(c.responder).rq_psn != first_psn);
}

RULE(rc_error_flushes_only_the_shared_receive_in_use_and_says_so, WIRE_AND_LOOPBACK)
{
	struct ibv_srq *srq = create_srq(f);
	struct connection c = connection_open(f, .srq = srq);

	leave_half_received(f, c, 1);
	post_receive_at(c.responder, 2, 1);
	assert_ok(end_move(c.responder, IBV_QPS_ERR));
	expect_qp_event(c.responder, IBV_EVENT_QP_LAST_WQE_REACHED);
	expect_completion(c.responder->recv_cq, 1, IBV_WC_WR_FLUSH_ERR);
	expect_no_completion(c.responder->recv_cq);

	/* The same event follows an error that the peer causes. */
	reconnect(c);
	post_job(c.requester, JOB(IBV_WR_SEND, 2));
	expect_qp_event(c.responder, IBV_EVENT_QP_LAST_WQE_REACHED);
	expect_completion(c.responder->recv_cq, 2, IBV_WC_LOC_LEN_ERR);
}

RULE(rc_reset_gives_the_shared_receive_in_use_back, ONCE)
{
	struct connection c = connection_open(f, .srq = create_srq(f));

	leave_half_received(f, c, 1);
	reconnect(c);
	run_job(c.requester, JOB(IBV_WR_SEND, 1));
	expect_completion(c.responder->recv_cq, 1, IBV_WC_SUCCESS);
}
