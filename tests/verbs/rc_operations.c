// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What RC's operations do when all is well, and the flags that they take. */
#include "fixture/connection.h"

#define READ_PART (128 << 10)
#define WORD sizeof(uint64_t)

static void expect_every_transfer(struct connection c, uint32_t length)
{
	for (enum ibv_wr_opcode opcode = 0; opcode <= IBV_WR_RDMA_READ; opcode++)
		expect_transfer(c, opcode, length);
}

RULE(rc_carries_every_size_at_every_path_mtu, TWO_QPS)
{
	struct connection c = connection_open(f);

	for (uint32_t length = 0; length <= 5; length++)
		expect_every_transfer(c, length);
	for (enum ibv_mtu mtu = c.requester->attr.path_mtu; mtu >= IBV_MTU_256; mtu--) {
		const uint32_t bytes = 128 << mtu;
		const uint32_t lengths[] = { bytes - 1,	    bytes,	    bytes + 1,	  2 * bytes,
					     2 * bytes + 1, 70 * bytes - 3, READ_PART + 1 };

		c.requester->attr.path_mtu = c.responder->attr.path_mtu = mtu;
		reconnect(c);
		for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
			expect_every_transfer(c, lengths[i]);
	}
}

RULE(rc_atomics_return_what_was_there, TWO_QPS)
{
	struct connection c = connection_open(f);
	const uint64_t *original = (uint64_t *)c.requester->memory, first = 0x0102030405060708;
	uint64_t *word = (uint64_t *)c.responder->memory;

	*word = first;
	run_job(c.requester, JOB(IBV_WR_ATOMIC_FETCH_AND_ADD, WORD, .compare_add = -9));
	assert_int_equal(*original, first);
	run_job(c.requester, JOB(IBV_WR_ATOMIC_CMP_AND_SWP, WORD, .compare_add = first, .swap = 1));
	assert_int_equal(*original, first - 9);
	assert_int_equal(*word, first - 9);
	run_job(c.requester,
		JOB(IBV_WR_ATOMIC_CMP_AND_SWP, WORD, .compare_add = first - 9, .swap = ~first));
	assert_int_equal(*original, first - 9);
	assert_int_equal(*word, ~first);
	assert_true(is_untouched(c.responder->memory + WORD, END_SIZE - WORD));
}

RULE(rc_qp_may_be_its_own_peer, SAME_QP | INFINIBAND)
{
	struct end *end = end_open(f, REQUESTER);

	end->peer = end_card(end);
	end_restart(end, IBV_QPS_RTS);
	fill_pattern(end->memory, 20000, 1);
	run_job(end, JOB(IBV_WR_RDMA_WRITE, 20000, .remote = 20000));
	run_job(end, JOB(IBV_WR_RDMA_READ, 20000, .local = 40000, .remote = 20000));
	assert_memory_equal(end->memory + 40000, end->memory, 20000);
}

/* In falling order of address, with an empty entry among them. */
static void cut_in_four(const struct end *end, struct ibv_sge *sges, uint32_t first,
			uint32_t second, uint32_t length)
{
	sges[0] = end_sge(end, 3 * length, first);
	sges[1] = (struct ibv_sge){ 0 };
	sges[2] = end_sge(end, 2 * length, second);
	sges[3] = end_sge(end, length, length - first - second);
}

static void expect_pieces(const struct ibv_sge *sges, const uint8_t *whole)
{
	for (int i = 0; i < MAX_SGE; whole += sges[i++].length) {
		const uint8_t *piece = (const uint8_t *)(uintptr_t)sges[i].addr;

		if (!piece)
			continue;
		assert_memory_equal(piece, whole, sges[i].length);
		assert_true(is_untouched(piece + sges[i].length, 1));
	}
}

RULE(rc_gathers_and_scatters_across_packets, WIRE_AND_LOOPBACK | WIRE_JUMBO)
{
	struct connection c = connection_open(f);
	const uint32_t length = 30 * f->mtu + 5;
	struct ibv_sge receive[MAX_SGE];
	struct send_request request;

	fill_pattern(c.responder->memory, length, 1);
	prepare_job(c.requester, JOB(IBV_WR_RDMA_READ), &request);
	cut_in_four(c.requester, request.sge, 1, 9 * f->mtu + 7, length);
	request.wr.num_sge = MAX_SGE;
	assert_ok(try_post_request(c.requester, &request));
	expect_completion(c.requester->send_cq, 0, IBV_WC_SUCCESS);
	expect_pieces(request.sge, c.responder->memory);

	cut_in_four(c.responder, receive, 2 * f->mtu, 3, length);
	post_receive_list(c.responder, 1, receive, MAX_SGE);
	request.wr.opcode = IBV_WR_SEND;
	assert_ok(try_post_request(c.requester, &request));
	expect_completion(c.responder->recv_cq, 1, IBV_WC_SUCCESS);
	expect_pieces(receive, c.responder->memory);
}

RULE(rc_inline_data_needs_no_key_and_outlives_its_buffer, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);
	uint8_t payload[4 * MAX_INLINE], expected[sizeof(payload)];
	struct send_request request;

	c.requester->attr.path_mtu = c.responder->attr.path_mtu = IBV_MTU_256;
	reconnect(c);
	fill_pattern(payload, sizeof(payload), 1);
	memcpy(expected, payload, sizeof(payload));
	prepare_job(c.requester, JOB(IBV_WR_SEND, .flags = IBV_SEND_INLINE), &request);
	request.sge[0] = (struct ibv_sge){ (uintptr_t)payload, 3, 0 };
	request.sge[1] = (struct ibv_sge){ (uintptr_t)payload + 3, sizeof(payload) - 3, 0 };
	request.wr.num_sge = 2;
	assert_ok(try_post_request(c.requester, &request));
	memset(payload, 0, sizeof(payload));
	/* So it has to be sent again. */
	await_connection_event(f->sending_host, "rnr_waits", c.requester);
	post_receive_at(c.responder, 0, sizeof(payload));
	expect_completion(c.responder->recv_cq, 0, IBV_WC_SUCCESS);
	assert_memory_equal(c.responder->memory, expected, sizeof(expected));

	request.sge[1].length++;
	assert_int_equal(try_post_request(c.requester, &request), EINVAL);
}

RULE(rc_empty_request_needs_no_key, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);

	c.requester->peer = (struct card){ 0 };
	run_job(c.requester, JOB(IBV_WR_RDMA_WRITE, .flags = IBV_SEND_INLINE));
	run_job(c.requester, JOB(IBV_WR_RDMA_READ));
	expect_transfer(c, IBV_WR_RDMA_WRITE_WITH_IMM, 0);
}

RULE(rc_region_is_addressed_by_its_iova, ONCE)
{
	struct connection c = connection_open(f);
	struct ibv_mr *mr =
		ibv_reg_mr_iova(c.responder->pd, c.responder->memory + 64, 64, 0x1000, ALL_ACCESS);

	defer(ibv_dereg_mr, mr);
	c.requester->peer = (struct card){ .rkey = mr->rkey, .address = 0x1000 };
	fill_pattern(c.requester->memory, 8, 1);
	run_job(c.requester, JOB(IBV_WR_RDMA_WRITE, 8, .remote = 56));
	assert_memory_equal(c.responder->memory + 120, c.requester->memory, 8);
}

RULE(rc_completes_in_order_and_only_what_is_signalled, WIRE_AND_LOOPBACK | WIRE_GENERIC)
{
	static const uint8_t opcodes[] = { IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE,
					   IBV_WR_ATOMIC_FETCH_AND_ADD };
	struct connection c = connection_open(f);

	for (uint32_t round = 0; round < 10; round++) {
		for (uint32_t id = 0; id < DEFAULT_DEPTH; id++)
			post_job(c.requester, JOB(opcodes[id % 3], id % 3 == 2 ? WORD : 3000 * id,
						  .id = id, .unsignalled = id % 7));
		for (uint32_t id = 0; id < DEFAULT_DEPTH; id += 7)
			expect_completion(c.requester->send_cq, id, IBV_WC_SUCCESS);
	}
	expect_no_completion(c.requester->send_cq);

	c = connection_open(f, .signal_all = true);
	run_job(c.requester, JOB(IBV_WR_RDMA_WRITE, 1, .unsignalled = true));
}

RULE(rc_only_a_solicited_message_wakes_a_solicited_wait, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);
	const int fd = c.responder->channel->fd;
	struct ibv_cq *cq;
	void *unused;

	for (enum ibv_wr_opcode opcode = IBV_WR_RDMA_WRITE_WITH_IMM; opcode <= IBV_WR_SEND;
	     opcode++) {
		assert_ok(ibv_req_notify_cq(c.responder->recv_cq, true));
		post_receive_at(c.responder, 0, 9000);
		post_receive_at(c.responder, 0, 9000);
		run_job(c.requester, JOB(opcode, 9000));
		run_job(c.requester, JOB(IBV_WR_RDMA_WRITE, 1, .flags = IBV_SEND_SOLICITED));
		assert_false(is_readable(fd, 0));
		post_job(c.requester,
			 JOB(opcode, 9000, .flags = IBV_SEND_SOLICITED, .unsignalled = true));
		assert_true(is_readable(fd, PATIENCE_SECONDS * 1000));
		assert_ok(ibv_get_cq_event(c.responder->channel, &cq, &unused));
		ibv_ack_cq_events(cq, 1);
		assert_ptr_equal(cq, c.responder->recv_cq);
	}
}

static void *await_event(void *channel)
{
	struct ibv_cq *cq;
	void *unused;

	if (ibv_get_cq_event(channel, &cq, &unused))
		return NULL;
	ibv_ack_cq_events(cq, 1);
	return cq;
}

RULE(rc_sleeper_is_woken_by_its_sends_completion, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);

	for (uint32_t id = 0; id < 20; id++) {
		struct task sleeper;

		assert_ok(ibv_req_notify_cq(c.requester->send_cq, false));
		sleeper = task_start(await_event, c.requester->channel);
		post_job(c.requester, JOB(id % 2 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
					  END_SIZE >> id / 2, .id = id));
		assert_ptr_equal(task_finish(&sleeper), c.requester->send_cq);
		expect_completion(c.requester->send_cq, id, IBV_WC_SUCCESS);
	}
}

RULE(rc_fence_waits_for_the_reads_before_it, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);
	const uint32_t half = END_SIZE / 2;
	struct send_request read, write;

	fill_pattern(c.responder->memory, half, 1);
	prepare_job(c.requester, JOB(IBV_WR_RDMA_READ, half, .unsignalled = true), &read);
	prepare_job(c.requester,
		    JOB(IBV_WR_RDMA_WRITE, half, .remote = half, .flags = IBV_SEND_FENCE), &write);
	read.wr.next = &write.wr;
	assert_ok(try_post_request(c.requester, &read));
	expect_completion(c.requester->send_cq, 0, IBV_WC_SUCCESS);
	assert_memory_equal(c.responder->memory + half, c.responder->memory, half);
}

RULE(rc_takes_more_atomics_than_any_read_depth, WIRE_AND_LOOPBACK)
{
	const uint32_t count = 400;
	struct connection c = connection_open(f, .depth = count);
	struct ibv_device_attr device;

	assert_ok(ibv_query_device(c.requester->context, &device));
	assert_int_not_equal(device.atomic_cap, IBV_ATOMIC_NONE);
	for (int depth = 0; depth <= device.max_qp_init_rd_atom;
	     depth += device.max_qp_init_rd_atom) {
		c.requester->attr.max_rd_atomic = depth;
		c.responder->attr.max_dest_rd_atomic = depth ? device.max_qp_rd_atom : 1;
		reconnect(c);
		memset(c.responder->memory, 0, WORD);
		for (uint32_t i = 0; i < count; i++)
			post_job(c.requester, JOB(IBV_WR_ATOMIC_FETCH_AND_ADD, WORD,
						  .local = i * WORD, .id = i, .compare_add = 1));
		for (uint32_t i = 0; i < count; i++) {
			expect_completion(c.requester->send_cq, i, IBV_WC_SUCCESS);
			assert_int_equal(((uint64_t *)c.requester->memory)[i], i);
		}
	}
}

RULE(rc_builds_every_operation_with_ibv_wr, WIRE_AND_LOOPBACK)
{
	const uint32_t operations = IBV_WR_ATOMIC_FETCH_AND_ADD + 1;
	struct connection c = connection_open(f, .send_operations = (1 << operations) - 1);
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(c.requester->qp);
	const uint64_t *local = (uint64_t *)c.requester->memory, at = c.requester->peer.address;
	const uint64_t *remote = (uint64_t *)c.responder->memory;
	const uint32_t lkey = c.requester->mr->lkey, rkey = c.requester->peer.rkey;
	uint64_t value = 5;

	post_receive_at(c.responder, 0, 0);
	post_receive_at(c.responder, 2 * WORD, WORD);
	post_receive_at(c.responder, 3 * WORD, WORD);
	ibv_wr_start(qp);
	qp->wr_id = 0;
	qp->wr_flags = IBV_SEND_SIGNALED | IBV_SEND_FENCE;
	ibv_wr_rdma_write(qp, rkey, at);
	ibv_wr_set_inline_data(qp, &value, WORD);
	ibv_wr_atomic_fetch_add(qp, rkey, at, 2);
	ibv_wr_set_sge(qp, lkey, (uintptr_t)&local[0], WORD);
	ibv_wr_atomic_cmp_swp(qp, rkey, at, 7, 9);
	ibv_wr_set_sge(qp, lkey, (uintptr_t)&local[1], WORD);
	ibv_wr_rdma_read(qp, rkey, at);
	ibv_wr_set_sge(qp, lkey, (uintptr_t)&local[2], WORD);
	ibv_wr_rdma_write_imm(qp, rkey, at + WORD, 1);
	ibv_wr_set_sge(qp, lkey, (uintptr_t)&local[0], WORD);
	ibv_wr_send_imm(qp, 2);
	ibv_wr_set_sge(qp, lkey, (uintptr_t)&local[1], WORD);
	ibv_wr_send(qp);
	ibv_wr_set_sge(qp, lkey, (uintptr_t)&local[2], WORD);
	assert_ok(ibv_wr_complete(qp));

	for (uint32_t i = 0; i < operations; i++)
		expect_completion(c.requester->send_cq, 0, IBV_WC_SUCCESS);
	for (uint32_t i = 1; i <= 3; i++)
		assert_int_equal(next_completion(c.responder->recv_cq).imm_data, i % 3);
	assert_memory_equal(remote, ((uint64_t[]){ 9, 5, 7, 9 }), 4 * WORD);
}
