// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The longest message, and the most connections. */
#include "fixture/connection.h"

#define QPS 4096
#define NOBODY 65534
#define LENGTH (32 << 10)

/* The sanitizers' shadow memory and slow copies would teach nothing more. */
#ifndef __SANITIZE_ADDRESS__
RULE(rc_carries_a_gibibyte_in_one_message, WIRE_JUMBO)
{
	const uint32_t length = 1 << 30, stride = (1 << 20) + 4099;
	struct connection c = connection_open(f);
	uint8_t *from = map_memory(length), *to = map_memory(length);
	struct send_request request;

	assert_int_equal(query_port(c.requester->context).max_msg_sz, length);
	/* The rest stays the zero page, and takes no memory. */
	for (uint32_t at = 0; at < length; at += stride)
		memcpy(from + at, &at, sizeof(at));
	from[length - 1] = 1;
	prepare_job(c.requester, JOB(IBV_WR_RDMA_WRITE_WITH_IMM, length), &request);
	request.sge[0] = (struct ibv_sge){ (uintptr_t)from, length,
					   register_memory(c.requester, from, length, 0)->lkey };
	aim_request(&request, (uintptr_t)to,
		    register_memory(c.responder, to, length, ALL_ACCESS)->rkey);
	post_receive_at(c.responder, 0, 0);
	assert_ok(try_post_request(c.requester, &request));
	/* Patience is for each stretch, not for the whole. */
	for (uint32_t at = stride; at < length; at += stride)
		eventually(!memcmp(to + at, from + at, sizeof(at)));
	expect_completion(c.requester->send_cq, 0, IBV_WC_SUCCESS);
	assert_int_equal(next_completion(c.responder->recv_cq).byte_len, length);
	assert_false(memcmp(to, from, length));
}
#endif

/* Ends that share all but their QPs with the first, which is given. */
static void multiply(struct end *ends)
{
	struct ibv_qp_init_attr init = { .send_cq = ends->send_cq,
					 .recv_cq = ends->recv_cq,
					 .cap = { 2, 1, 1, 1, 0 },
					 .qp_type = IBV_QPT_RC };

	for (int i = 1; i < QPS; i++) {
		ends[i] = ends[0];
		ends[i].qp = ibv_create_qp(ends->pd, &init);
		assert_non_null(ends[i].qp);
	}
}

static void use_all_at_once(struct fixture *f)
{
	static struct end ends[QPS];

	ends[0] = *end_open(f, REQUESTER, .depth = QPS, .context = open_first_device());
	multiply(ends);
	for (int i = 0; i < QPS; i++) {
		ends[i].peer = end_card(&ends[i ^ 1]);
		end_restart(&ends[i], IBV_QPS_RTS);
	}
	memset(ends->memory, 0, sizeof(uint64_t));
	for (int i = 0; i < QPS; i++) {
		post_job(&ends[i], JOB(i % 2 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, LENGTH, LENGTH,
				       2 * LENGTH));
		post_job(&ends[i], JOB(IBV_WR_ATOMIC_FETCH_AND_ADD, sizeof(uint64_t),
				       sizeof(uint64_t), .compare_add = 1));
	}
	for (int i = 0; i < 2 * QPS; i++)
		expect_completion(ends->send_cq, 0, IBV_WC_SUCCESS);
	assert_int_equal(*(uint64_t *)ends->memory, QPS);
}

RULE(rc_serves_4096_busy_qps_of_one_user, ONCE | DISRUPTIVE)
{
	const pid_t child = fork_child();

	if (!child) {
		assert_ok(setuid(NOBODY));
		use_all_at_once(f);
		_exit(EXIT_SUCCESS);
	}
	expect_success(child);
}
