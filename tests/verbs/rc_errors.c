// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* How an RC request fails: its status, the events at its peer, and what is left untouched. */
#include "fixture/connection.h"

#define WORD sizeof(uint64_t)
#define LONG 20000

/* Between one that must succeed and one that must be flushed. */
static void expect_failure(struct connection c, struct send_request *request,
			   enum ibv_wc_status status)
{
	struct send_request before, after;

	memset(c.requester->memory, 0, LONG);
	prepare_job(c.requester, JOB(IBV_WR_SEND, .id = 1), &before);
	prepare_job(c.requester, JOB(IBV_WR_RDMA_WRITE, 1, .id = 3, .unsignalled = true), &after);
	before.wr.next = &request->wr;
	request->wr.next = &after.wr;
	request->wr.wr_id = 2;
	request->wr.send_flags &= ~IBV_SEND_SIGNALED;
	post_receive_at(c.requester, 0, 1);
	assert_ok(try_post_request(c.requester, &before));
	request->wr.next = NULL;
	expect_completion(c.requester->send_cq, 1, IBV_WC_SUCCESS);
	expect_completion(c.requester->send_cq, 2, status);
	expect_completion(c.requester->send_cq, 3, IBV_WC_WR_FLUSH_ERR);
	expect_completion(c.requester->recv_cq, 0, IBV_WC_WR_FLUSH_ERR);
	expect_completion(c.responder->recv_cq, 0, IBV_WC_SUCCESS);
	assert_int_equal(end_query(c.requester).qp_state, IBV_QPS_ERR);
	assert_true(is_untouched(c.responder->memory, END_SIZE));
	assert_null(memchr(c.requester->memory, UNTOUCHED, LONG));
}

/* With the receive for the request that comes first. */
static void begin(struct connection c, const struct job *job, struct send_request *request)
{
	reconnect(c);
	post_receive_at(c.responder, 0, 0);
	prepare_job(c.requester, job, request);
}

static void expect_refusal(struct connection c, struct send_request *request,
			   enum ibv_wc_status status)
{
	post_receive_at(c.responder, 1, 1);
	expect_failure(c, request, status);
	expect_qp_event(c.responder, status == IBV_WC_REM_ACCESS_ERR ? IBV_EVENT_QP_ACCESS_ERR
								     : IBV_EVENT_QP_REQ_ERR);
	expect_completion(c.responder->recv_cq, 1, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(end_query(c.responder).qp_state, IBV_QPS_ERR);
}

static const struct {
	struct job job;
	unsigned int right;
} remote_jobs[] = {
	{ { .opcode = IBV_WR_RDMA_WRITE, .length = LONG }, IBV_ACCESS_REMOTE_WRITE },
	{ { .opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .length = WORD }, IBV_ACCESS_REMOTE_WRITE },
	{ { .opcode = IBV_WR_RDMA_READ, .length = LONG }, IBV_ACCESS_REMOTE_READ },
	{ { .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .length = WORD, .compare_add = 1 },
	  IBV_ACCESS_REMOTE_ATOMIC },
};

static uint32_t deregistered_key(const struct end *end)
{
	struct ibv_mr *mr = ibv_reg_mr(end->pd, end->memory, END_SIZE, ALL_ACCESS);
	uint32_t key;

	assert_non_null(mr);
	key = mr->rkey;
	assert_ok(ibv_dereg_mr(mr));
	return key;
}

RULE(rc_key_bounds_rights_and_domain_are_checked_first, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);
	const struct end *other = end_open(f, RESPONDER), *target = c.responder;
	const uint32_t key = target->mr->rkey;
	const uint64_t start = (uintptr_t)target->memory;
	struct send_request request;

	for (size_t i = 0; i < ARRAY_SIZE(remote_jobs); i++) {
		const unsigned int others = ALL_ACCESS & ~remote_jobs[i].right;
		const struct job *job = &remote_jobs[i].job;
		const struct card faults[] = {
			{ 0, key ^ 1, start },
			{ 0, 0, start },
			{ 0, key, start - WORD },
			{ 0, key, start + END_SIZE - job->length + WORD },
			{ 0, key, -WORD },
			{ 0, register_memory(target, target->memory, END_SIZE, others)->rkey,
			  start },
			{ 0, register_memory(other, target->memory, END_SIZE, ALL_ACCESS)->rkey,
			  start },
			{ 0, deregistered_key(target), start },
		};

		for (size_t j = 0; j < ARRAY_SIZE(faults); j++) {
			begin(c, job, &request);
			aim_request(&request, faults[j].address, faults[j].rkey);
			expect_refusal(c, &request, IBV_WC_REM_ACCESS_ERR);
		}
	}
}

RULE(rc_request_that_the_qp_does_not_take_is_invalid, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);
	struct send_request request;

	begin(c, JOB(IBV_WR_ATOMIC_FETCH_AND_ADD, WORD, .remote = 4, .compare_add = 1), &request);
	expect_refusal(c, &request, IBV_WC_REM_INV_REQ_ERR);
	for (size_t i = 0; i < ARRAY_SIZE(remote_jobs); i++) {
		c.responder->attr.qp_access_flags = REMOTE_ACCESS & ~remote_jobs[i].right;
		begin(c, &remote_jobs[i].job, &request);
		expect_refusal(c, &request, IBV_WC_REM_INV_REQ_ERR);
	}
	c.responder->attr.qp_access_flags = REMOTE_ACCESS;
	c.responder->attr.max_dest_rd_atomic = 0;
	begin(c, JOB(IBV_WR_RDMA_READ, 1), &request);
	expect_refusal(c, &request, IBV_WC_REM_INV_REQ_ERR);

	c.responder->attr.path_mtu = IBV_MTU_256;
	begin(c, JOB(IBV_WR_RDMA_WRITE, 257), &request);
	expect_refusal(c, &request, IBV_WC_REM_INV_REQ_ERR);
}

RULE(rc_bad_receive_fails_both_ends, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);
	const uint32_t read_only = register_memory(c.responder, c.responder->memory, 64, 0)->lkey;
	struct ibv_sge sge = end_sge(c.responder, 0, 64);
	struct send_request request;

	begin(c, JOB(IBV_WR_SEND, 65), &request);
	post_receive_list(c.responder, 1, &sge, 1);
	expect_failure(c, &request, IBV_WC_REM_INV_REQ_ERR);
	expect_completion(c.responder->recv_cq, 1, IBV_WC_LOC_LEN_ERR);
	assert_int_equal(end_query(c.responder).qp_state, IBV_QPS_ERR);

	begin(c, JOB(IBV_WR_SEND, 64), &request);
	sge.lkey = read_only;
	post_receive_list(c.responder, 1, &sge, 1);
	expect_failure(c, &request, IBV_WC_REM_OP_ERR);
	expect_completion(c.responder->recv_cq, 1, IBV_WC_LOC_PROT_ERR);
	assert_int_equal(end_query(c.responder).qp_state, IBV_QPS_ERR);
}

RULE(rc_bad_local_buffer_fails_before_the_peer_hears_of_it, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);
	const uint32_t read_only = register_memory(c.requester, c.requester->memory, LONG, 0)->lkey;
	struct send_request request;

	for (size_t i = 0; i < ARRAY_SIZE(remote_jobs); i++) {
		const struct job *job = &remote_jobs[i].job;

		begin(c, job, &request);
		if (job->opcode >= IBV_WR_RDMA_READ)
			request.sge->lkey = read_only;
		else
			request.sge->addr += END_SIZE - job->length + 1;
		expect_failure(c, &request, IBV_WC_LOC_PROT_ERR);
	}
	begin(c, JOB(IBV_WR_ATOMIC_FETCH_AND_ADD, WORD / 2, .compare_add = 1), &request);
	expect_failure(c, &request, IBV_WC_LOC_LEN_ERR);
	begin(c, JOB(IBV_WR_RDMA_WRITE, query_port(c.requester->context).max_msg_sz + 1), &request);
	expect_failure(c, &request, IBV_WC_LOC_LEN_ERR);
	assert_int_equal(end_query(c.responder).qp_state, IBV_QPS_RTS);
}

RULE(rc_waits_for_a_receive_as_often_as_it_is_told, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);
	struct send_request request;

	post_job(c.requester, JOB(IBV_WR_RDMA_WRITE_WITH_IMM, LONG, .id = 1));
	post_job(c.requester, JOB(IBV_WR_RDMA_READ, 1, .id = 2));
	await_connection_event(f->sending_host, "rnr_waits", c.requester);
	expect_no_completion(c.requester->send_cq);
	post_receive_at(c.responder, 0, 0);
	expect_completion(c.requester->send_cq, 1, IBV_WC_SUCCESS);
	expect_completion(c.requester->send_cq, 2, IBV_WC_SUCCESS);
	assert_int_equal(next_completion(c.responder->recv_cq).byte_len, LONG);

	for (uint8_t retries = 0; retries < RNR_FOREVER; retries += 3) {
		c.requester->attr.rnr_retry = retries;
		begin(c, JOB(IBV_WR_SEND, LONG), &request);
		expect_failure(c, &request, IBV_WC_RNR_RETRY_EXC_ERR);
		assert_int_equal(end_query(c.responder).qp_state, IBV_QPS_RTS);
	}
}

RULE(rc_gives_up_on_a_silent_peer_without_being_polled, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);
	struct ibv_cq *cq;
	void *unused;

	lose_patience(c.requester);
	reconnect(c);
	assert_ok(end_move(c.responder, IBV_QPS_ERR));
	assert_ok(ibv_req_notify_cq(c.requester->send_cq, true));
	post_job(c.requester, JOB(IBV_WR_RDMA_READ, LONG, .id = 1));
	post_job(c.requester, JOB(IBV_WR_RDMA_WRITE, LONG, .id = 2));
	assert_true(is_readable(c.requester->channel->fd, PATIENCE_SECONDS * 1000));
	assert_ok(ibv_get_cq_event(c.requester->channel, &cq, &unused));
	ibv_ack_cq_events(cq, 1);
	expect_completion(cq, 1, IBV_WC_RETRY_EXC_ERR);
	expect_completion(cq, 2, IBV_WC_WR_FLUSH_ERR);
}

RULE(rc_timers_still_run_after_the_last_qp_was_destroyed_while_it_waited, ONCE)
{
	struct end end = *end_open(f, REQUESTER);
	struct ibv_qp_init_attr init = { .send_cq = f->sender->send_cq,
					 .recv_cq = f->sender->recv_cq,
					 .cap.max_send_wr = 1,
					 .qp_type = IBV_QPT_RC };

	end.peer = end_card(&end);
	lose_patience(&end);
	end.qp = ibv_create_qp(end.pd, &init);
	assert_non_null(end.qp);
	end_restart(&end, IBV_QPS_RTS);
	post_job(&end, JOB(IBV_WR_SEND, .unsignalled = true));
	assert_ok(ibv_destroy_qp(end.qp));
	/* Its timeout passes on a lane with no connection. */
	usleep(50000);

	end.qp = ibv_create_qp(end.pd, &init);
	defer(ibv_destroy_qp, end.qp);
	end_restart(&end, IBV_QPS_RTS);
	post_job(&end, JOB(IBV_WR_SEND));
	expect_completion(init.send_cq, 0, IBV_WC_RETRY_EXC_ERR);
}

RULE(rc_post_refuses_what_the_qp_was_not_made_for, ONCE)
{
	struct connection c = connection_open(f, .depth = 4);
	struct send_request request;

	prepare_job(c.requester, JOB(IBV_WR_SEND, 1), &request);
	request.wr.num_sge = MAX_SGE + 1;
	assert_int_equal(try_post_request(c.requester, &request), EINVAL);
	for (enum ibv_wr_opcode opcode = IBV_WR_LOCAL_INV; opcode <= IBV_WR_DRIVER1; opcode++) {
		prepare_job(c.requester, JOB(opcode), &request);
		assert_int_equal(try_post_request(c.requester, &request), EINVAL);
	}
	/* With no receive for them, they stay in the queue. */
	prepare_job(c.requester, JOB(IBV_WR_SEND, .unsignalled = true), &request);
	for (int i = 0; i < 4; i++)
		assert_ok(try_post_request(c.requester, &request));
	assert_int_equal(try_post_request(c.requester, &request), ENOMEM);
}

RULE(rc_overrun_cq_fails_its_qp, ONCE)
{
	struct connection c = connection_open(f, .depth = 4);

	for (int i = 0; i <= c.responder->recv_cq->cqe; i++) {
		post_receive_at(c.responder, 0, 0);
		post_job(c.requester, JOB(IBV_WR_SEND));
		if (i < c.responder->recv_cq->cqe)
			expect_completion(c.requester->send_cq, 0, IBV_WC_SUCCESS);
	}
	expect_event(c.responder->context, IBV_EVENT_CQ_ERR);
	expect_qp_event(c.responder, IBV_EVENT_QP_FATAL);
}

static void expect_shut_out(struct end *intruder, const struct end *victim)
{
	intruder->peer = end_card(victim);
	lose_patience(intruder);
	end_restart(intruder, IBV_QPS_RTS);
	memset(intruder->memory, 0, WORD);
	post_job(intruder, JOB(IBV_WR_RDMA_WRITE, WORD));
	expect_completion(intruder->send_cq, 0,
			  intruder->qp->qp_type == IBV_QPT_RC ? IBV_WC_RETRY_EXC_ERR
							      : IBV_WC_SUCCESS);
}

RULE(rc_hears_nobody_but_its_peer, WIRE_AND_LOOPBACK | OTHER_PROCESS | INFINIBAND)
{
	struct connection c = connection_open(f);
	struct end *intruder = end_open(f, REQUESTER);
	const uint64_t before = host_drops(f->receiving_host, "wrong_peer");

	/* A frame names no source QP, so on the wire only another address tells it from the peer.
	 */
	if (f->path->id & WIRE) {
		intruder->attr.ah_attr.grh.dgid = parse_gid("fd00::2");
		intruder->attr.ah_attr.grh.sgid_index =
			find_gid(intruder->context, "fd00::1", f->path->gid_type);
	}
	post_receive_at(c.responder, 0, 4096);
	expect_shut_out(intruder, c.responder);
	eventually(host_drops(f->receiving_host, "wrong_peer") > before);
	expect_shut_out(end_open(f, REQUESTER, .type = IBV_QPT_UC), c.responder);
	f->message.qpn = c.responder->qp->qp_num;
	transmit(f);

	run_job(c.requester, JOB(IBV_WR_RDMA_READ, 1));
	expect_no_completion(c.responder->recv_cq);
	assert_true(is_untouched(c.responder->memory, END_SIZE));
}
