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

static struct end ends[QPS];

/* Makes ends that share all but their QPs with this one. */
static void multiply(const struct end *first, struct end *many, int count)
{
	struct ibv_qp_init_attr init = { .send_cq = first->send_cq,
					 .recv_cq = first->recv_cq,
					 .cap = { 2, 1, 1, 1, 0 },
					 .qp_type = IBV_QPT_RC };

	many[0] = *first;
	for (int i = 1; i < count; i++) {
		many[i] = *first;
		many[i].qp = ibv_create_qp(first->pd, &init);
		defer(ibv_destroy_qp, many[i].qp);
	}
}

/* Each of the first half is connected to one of the second, and all are busy at once. */
static void use_all(int count)
{
	const uint32_t word = sizeof(uint64_t);

	for (int i = 0; i < count; i++) {
		ends[i].peer = end_card(&ends[(i + count / 2) % count]);
		end_restart(&ends[i], IBV_QPS_RTS);
		memset(ends[i].memory, 0, word);
	}
	for (int i = 0; i < count; i++) {
		post_job(&ends[i], JOB(i % 2 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, LENGTH, LENGTH,
				       2 * LENGTH));
		post_job(&ends[i], JOB(IBV_WR_ATOMIC_FETCH_AND_ADD, word, word, .compare_add = 1));
	}
	for (int i = 0; i < 2 * count; i++)
		expect_completion(ends[i / 2].send_cq, 0, IBV_WC_SUCCESS);
}

RULE(rc_serves_4096_busy_qps_of_one_user, ONCE | DISRUPTIVE)
{
	const pid_t child = fork_child();

	if (!child) {
		assert_ok(setuid(NOBODY));
		multiply(end_open(f, REQUESTER, .depth = QPS, .context = open_first_device()), ends,
			 QPS);
		use_all(QPS);
		assert_int_equal(*(uint64_t *)ends->memory, QPS);
		_exit(EXIT_SUCCESS);
	}
	expect_success(child);
}

RULE(rc_serves_a_thousand_busy_connections_across_the_wire, WIRE_IPV6 | DISRUPTIVE)
{
	const int count = 1000;

	multiply(end_open(f, REQUESTER, .depth = count), ends, count);
	multiply(end_open(f, RESPONDER, .depth = count), ends + count, count);
	use_all(2 * count);
	assert_int_equal(*(uint64_t *)ends[0].memory, count);
	assert_int_equal(*(uint64_t *)ends[count].memory, count);
}
