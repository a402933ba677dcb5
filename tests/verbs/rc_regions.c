// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Regions that go away while a connection uses them, and their keys. */
#include "fixture/connection.h"

#include <sys/mman.h>

#define STREAM 32
#define GONE_SIZE (64 << 10)

/* The region is the target of writes, or else where the responses to reads go. */
static void expect_silence_after_dereg(struct connection c, bool reads)
{
	const struct end *owner = reads ? c.requester : c.responder;
	struct ibv_mr *mr = ibv_reg_mr(owner->pd, owner->memory, END_SIZE, ALL_ACCESS);
	enum ibv_wc_status status = IBV_WC_SUCCESS;
	struct send_request request;

	assert_non_null(mr);
	reconnect(c);
	memset(owner->memory, UNTOUCHED, END_SIZE);
	memset((reads ? c.responder : c.requester)->memory, 0, END_SIZE);
	prepare_job(c.requester, JOB(reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, END_SIZE),
		    &request);
	*(reads ? &request.sge->lkey : &request.wr.wr.rdma.rkey) = mr->lkey;
	for (int i = 0; i < STREAM; i++)
		assert_ok(try_post_request(c.requester, &request));
	eventually(__atomic_load_n(owner->memory, __ATOMIC_RELAXED) != UNTOUCHED);
	assert_ok(ibv_dereg_mr(mr));
	memset(owner->memory, UNTOUCHED, END_SIZE);
	/* In case the stream was over by then. */
	assert_ok(try_post_request(c.requester, &request));
	while (!status)
		status = next_completion(c.requester->send_cq).status;
	assert_int_equal(status, reads ? IBV_WC_LOC_PROT_ERR : IBV_WC_REM_ACCESS_ERR);
	assert_true(is_untouched(owner->memory, END_SIZE));
}

RULE(rc_writes_nothing_once_dereg_has_returned, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);

	for (int round = 0; round < 10; round++)
		expect_silence_after_dereg(c, round % 2);
}

/* Its addresses stay reserved, so that nothing else comes to lie there. */
static struct ibv_sge unmapped_region(const struct end *end, uint32_t length)
{
	uint8_t *memory = map_memory(GONE_SIZE);
	const struct ibv_mr *mr = register_memory(end, memory, GONE_SIZE, ALL_ACCESS);

	assert_ptr_equal(
		mmap(memory, GONE_SIZE, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		memory);
	return (struct ibv_sge){ (uintptr_t)memory, length, mr->lkey };
}

static const struct job jobs[] = {
	{ .opcode = IBV_WR_RDMA_WRITE, .length = 8 },
	{ .opcode = IBV_WR_RDMA_WRITE, .length = 1000 },
	{ .opcode = IBV_WR_RDMA_WRITE, .length = GONE_SIZE },
	{ .opcode = IBV_WR_RDMA_READ, .length = 8 },
	{ .opcode = IBV_WR_RDMA_READ, .length = 1000 },
	{ .opcode = IBV_WR_RDMA_READ, .length = GONE_SIZE },
	{ .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .length = 8 },
};

RULE(rc_unmapped_target_is_an_access_error, WIRE_AND_LOOPBACK | WIRE_NATIVE)
{
	struct connection c = connection_open(f);
	struct ibv_sge gone = unmapped_region(c.responder, GONE_SIZE);
	struct send_request request;

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		prepare_job(c.requester, &jobs[i], &request);
		aim_request(&request, gone.addr, gone.lkey);
		assert_ok(try_post_request(c.requester, &request));
		expect_completion(c.requester->send_cq, 0, IBV_WC_REM_ACCESS_ERR);
		expect_qp_event(c.responder, IBV_EVENT_QP_ACCESS_ERR);
		reconnect(c);
	}
	post_receive_list(c.responder, 1, &gone, 1);
	post_job(c.requester, JOB(IBV_WR_SEND, 1));
	expect_completion(c.requester->send_cq, 0, IBV_WC_REM_OP_ERR);
	expect_completion(c.responder->recv_cq, 1, IBV_WC_LOC_PROT_ERR);
}

RULE(connected_qps_unmapped_buffer_is_a_local_error, WIRE_AND_LOOPBACK | WIRE_NATIVE)
{
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= IBV_QPT_UC; type++) {
		struct connection c = connection_open(f, .type = type);
		struct send_request before, request;

		/* No timer may be needed to find it out. */
		c.requester->attr.timeout = 0;
		reconnect(c);
		for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
			if (type == IBV_QPT_UC && jobs[i].opcode != IBV_WR_RDMA_WRITE)
				continue;
			prepare_job(c.requester, JOB(IBV_WR_RDMA_WRITE, 9000, .id = 1), &before);
			prepare_job(c.requester, &jobs[i], &request);
			request.sge[0] = unmapped_region(c.requester, jobs[i].length);
			before.wr.next = &request.wr;
			assert_ok(try_post_request(c.requester, &before));
			expect_completion(c.requester->send_cq, 1, IBV_WC_SUCCESS);
			expect_completion(c.requester->send_cq, 0, IBV_WC_LOC_PROT_ERR);
			expect_no_completion(c.requester->send_cq);
			reconnect(c);
		}
		expect_transfer(c, IBV_WR_SEND, 9000);
	}
}

RULE(uc_sends_nothing_that_it_flushes_behind_an_unmapped_buffer, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f, .type = IBV_QPT_UC);
	struct send_request bad, flushed;

	prepare_job(c.requester, JOB(IBV_WR_RDMA_WRITE, 1000, .id = 1), &bad);
	prepare_job(c.requester, JOB(IBV_WR_SEND, 1, .id = 2), &flushed);
	bad.sge[0] = unmapped_region(c.requester, 1000);
	bad.wr.next = &flushed.wr;
	post_receive_at(c.responder, 0, 2);
	assert_ok(try_post_request(c.requester, &bad));
	expect_completion(c.requester->send_cq, 1, IBV_WC_LOC_PROT_ERR);
	expect_completion(c.requester->send_cq, 2, IBV_WC_WR_FLUSH_ERR);

	assert_ok(end_move(c.requester, IBV_QPS_RTS));
	run_job(c.requester, JOB(IBV_WR_SEND, 2));
	assert_int_equal(next_completion(c.responder->recv_cq).byte_len, 2);
}

static uint32_t next_key(struct ibv_pd *pd)
{
	static uint8_t byte;
	struct ibv_mr *mr = ibv_reg_mr(pd, &byte, 1, IBV_ACCESS_REMOTE_READ);
	uint32_t key;

	assert_non_null(mr);
	key = mr->rkey;
	assert_ok(ibv_dereg_mr(mr));
	return key;
}

RULE(remote_keys_follow_from_neither_the_last_nor_another_contexts, ONCE)
{
	uint32_t last = next_key(f->receiver->pd), step = 0, repeats = 0, high_bits = 0;

	for (int i = 0; i < 100; i++) {
		const uint32_t key = next_key(f->receiver->pd);

		assert_int_not_equal(key, last);
		repeats += key - last == step;
		step = key - last;
		last = key;
	}
	assert_in_range(repeats, 0, 10);
	for (int i = 0; i < 4; i++) {
		struct ibv_context *context = open_first_device();
		struct ibv_pd *pd = ibv_alloc_pd(context);

		defer(ibv_close_device, context);
		defer(ibv_dealloc_pd, pd);
		high_bits |= (next_key(pd) ^ last) >> 20;
	}
	assert_true(high_bits);
}
