// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Where UC is not RC: nothing is answered, and a fault costs one message. */
#include "fixture/connection.h"

RULE(uc_carries_sends_and_writes_of_every_size, TWO_QPS)
{
	struct connection c = connection_open(f, .type = IBV_QPT_UC);
	const uint32_t lengths[] = { 0,		 1,	     f->mtu - 1,     f->mtu,
				     f->mtu + 1, 2 * f->mtu, 40 * f->mtu + 3 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		for (enum ibv_wr_opcode opcode = 0; opcode < IBV_WR_RDMA_READ; opcode++)
			expect_transfer(c, opcode, lengths[i]);
}

RULE(uc_neither_reads_nor_does_atomics, ONCE)
{
	struct connection c = connection_open(f, .type = IBV_QPT_UC);
	struct send_request request;

	for (enum ibv_wr_opcode opcode = IBV_WR_RDMA_READ; opcode <= IBV_WR_ATOMIC_FETCH_AND_ADD;
	     opcode++) {
		prepare_job(c.requester, JOB(opcode, 8), &request);
		assert_int_equal(try_post_request(c.requester, &request), EINVAL);
	}
}

static void expect_dropped(struct fixture *f, struct connection c, uint32_t length,
			   const char *counter)
{
	const uint64_t before = host_drops(f->receiving_host, counter);

	run_job(c.requester, JOB(IBV_WR_SEND, length));
	eventually(host_drops(f->receiving_host, counter) == before + 1);
	expect_no_completion(c.responder->recv_cq);
}

RULE(uc_drops_what_it_cannot_take_and_goes_on, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f, .type = IBV_QPT_UC);
	const uint32_t room = 2 * f->mtu;

	memset(c.requester->memory, 0, END_SIZE);
	expect_dropped(f, c, 3 * f->mtu, "no_receive");
	post_receive_at(c.responder, 0, room);
	expect_dropped(f, c, room + 1, "short_buffer");
	run_job(c.requester, JOB(IBV_WR_RDMA_WRITE_WITH_IMM, 9000, .remote = END_SIZE - 8999));
	run_job(c.requester, JOB(IBV_WR_SEND, room));
	assert_int_equal(next_completion(c.responder->recv_cq).byte_len, room);
	assert_true(is_untouched(c.responder->memory + room, END_SIZE - room));
	assert_int_equal(end_query(c.responder).qp_state, IBV_QPS_RTS);
}

RULE(uc_send_error_stops_only_its_sends_until_rts, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f, .type = IBV_QPT_UC);
	struct send_request chain[3];

	for (uint32_t id = 0; id < 3; id++) {
		prepare_job(c.requester, JOB(IBV_WR_RDMA_WRITE, 9000, .id = id), &chain[id]);
		chain[id].wr.next = id < 2 ? &chain[id + 1].wr : NULL;
	}
	chain[1].sge->lkey ^= 1;
	assert_ok(try_post_request(c.requester, chain));
	expect_completion(c.requester->send_cq, 0, IBV_WC_SUCCESS);
	expect_completion(c.requester->send_cq, 1, IBV_WC_LOC_PROT_ERR);
	expect_completion(c.requester->send_cq, 2, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(end_query(c.requester).qp_state, IBV_QPS_SQE);
	post_job(c.requester, JOB(IBV_WR_SEND, .id = 3));
	expect_completion(c.requester->send_cq, 3, IBV_WC_WR_FLUSH_ERR);
	post_receive_at(c.requester, 0, 0);
	run_job(c.responder, JOB(IBV_WR_SEND));
	expect_completion(c.requester->recv_cq, 0, IBV_WC_SUCCESS);

	assert_ok(end_move(c.requester, IBV_QPS_RTS));
	post_receive_at(c.responder, 0, 9000);
	run_job(c.requester, JOB(IBV_WR_SEND, 9000));
	expect_completion(c.responder->recv_cq, 0, IBV_WC_SUCCESS);
}

RULE(uc_holds_its_sends_in_sqd, ONCE)
{
	struct connection c = connection_open(f, .type = IBV_QPT_UC);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = true };

	post_job(c.requester, JOB(IBV_WR_RDMA_WRITE, END_SIZE, .id = 1));
	assert_ok(ibv_modify_qp(c.requester->qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	post_job(c.requester, JOB(IBV_WR_RDMA_WRITE, 1, .id = 2));
	expect_qp_event(c.requester, IBV_EVENT_SQ_DRAINED);
	expect_completion(c.requester->send_cq, 1, IBV_WC_SUCCESS);
	expect_no_completion(c.requester->send_cq);
	assert_ok(end_move(c.requester, IBV_QPS_RTS));
	expect_completion(c.requester->send_cq, 2, IBV_WC_SUCCESS);
}
