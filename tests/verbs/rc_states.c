// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The states and attributes of RC and UC queue pairs. */
#include "fixture/connection.h"

#define STATES(state) for (enum ibv_qp_state state = 0; (state) <= IBV_QPS_ERR; (state)++)
#define TYPES(type) for (enum ibv_qp_type type = IBV_QPT_RC; (type) <= IBV_QPT_UC; (type)++)

static int modify(struct end *end, enum ibv_qp_state state, int mask)
{
	end->attr.qp_state = state;
	return ibv_modify_qp(end->qp, &end->attr, mask);
}

static bool is_step_up(enum ibv_qp_state from, enum ibv_qp_state to)
{
	return to == from + 1 && to <= IBV_QPS_RTS;
}

static bool is_allowed(enum ibv_qp_state from, enum ibv_qp_state to)
{
	if (to == IBV_QPS_RESET || to == IBV_QPS_ERR)
		return to == IBV_QPS_RESET || from != IBV_QPS_RESET;
	if (from == IBV_QPS_RTS || from == IBV_QPS_SQD)
		return to == IBV_QPS_RTS || to == IBV_QPS_SQD;
	return is_step_up(from, to) || (from == IBV_QPS_INIT && to == from);
}

RULE(connected_qp_takes_exactly_the_lawful_transitions, ONCE)
{
	TYPES(type)
	{
		struct end *end = connection_open(f, .type = type).requester;

		STATES(from)
		{
			STATES(to)
			{
				const int mask = is_step_up(from, to) ? required_mask(type, to)
								      : IBV_QP_STATE;

				if (from == IBV_QPS_SQE)
					continue;
				end_restart(end, from);
				assert_int_equal(modify(end, to, mask),
						 is_allowed(from, to) ? 0 : EINVAL);
				assert_int_equal(end_query(end).qp_state,
						 is_allowed(from, to) ? to : from);
			}
		}
	}
}

RULE(connected_qp_needs_each_required_attribute_and_takes_no_foreign_one, ONCE)
{
	TYPES(type)
	{
		struct end *end = connection_open(f, .type = type).requester;

		for (enum ibv_qp_state to = IBV_QPS_INIT; to <= IBV_QPS_RTS; to++) {
			const int mask = required_mask(type, to),
				  of_rc = required_mask(IBV_QPT_RC, to);

			end_restart(end, to - 1);
			for (int bit = IBV_QP_STATE << 1; bit <= mask; bit <<= 1)
				if (mask & bit)
					assert_int_equal(modify(end, to, mask & ~bit), EINVAL);
			assert_int_equal(modify(end, to, mask | IBV_QP_QKEY), EINVAL);
			assert_int_equal(modify(end, to, of_rc), of_rc == mask ? 0 : EINVAL);
		}
	}
}

#define EXPECT_OUT_OF_RANGE(end, state, field, value)                                              \
	do {                                                                                       \
		struct ibv_qp_attr attr = (end)->attr;                                             \
                                                                                                   \
		attr.qp_state = state;                                                             \
		attr.field = value;                                                                \
		assert_int_equal(                                                                  \
			ibv_modify_qp((end)->qp, &attr, required_mask(IBV_QPT_RC, state)),         \
			EINVAL);                                                                   \
	} while (0)

RULE(rc_refuses_attributes_out_of_range, ONCE)
{
	struct connection c = connection_open(f);
	struct end *end = c.requester;
	struct ibv_device_attr device;

	assert_ok(ibv_query_device(end->context, &device));
	end_restart(end, IBV_QPS_RESET);
	EXPECT_OUT_OF_RANGE(end, IBV_QPS_INIT, port_num, PORT + 1);
	EXPECT_OUT_OF_RANGE(end, IBV_QPS_INIT, pkey_index, device.max_pkeys);
	end_restart(end, IBV_QPS_INIT);
	EXPECT_OUT_OF_RANGE(end, IBV_QPS_RTR, path_mtu, 0);
	EXPECT_OUT_OF_RANGE(end, IBV_QPS_RTR, path_mtu, end->attr.path_mtu + 1);
	EXPECT_OUT_OF_RANGE(end, IBV_QPS_RTR, dest_qp_num, 1 << 24);
	EXPECT_OUT_OF_RANGE(end, IBV_QPS_RTR, min_rnr_timer, 32);
	EXPECT_OUT_OF_RANGE(end, IBV_QPS_RTR, max_dest_rd_atomic, device.max_qp_rd_atom + 1);
	EXPECT_OUT_OF_RANGE(end, IBV_QPS_RTR, ah_attr.grh.dgid, parse_gid(f->path->group));
	EXPECT_OUT_OF_RANGE(end, IBV_QPS_RTR, ah_attr.is_global, false);
	end_restart(end, IBV_QPS_RTR);
	EXPECT_OUT_OF_RANGE(end, IBV_QPS_RTS, timeout, 32);
	EXPECT_OUT_OF_RANGE(end, IBV_QPS_RTS, retry_cnt, 8);
	EXPECT_OUT_OF_RANGE(end, IBV_QPS_RTS, rnr_retry, 8);
	EXPECT_OUT_OF_RANGE(end, IBV_QPS_RTS, max_rd_atomic, device.max_qp_init_rd_atom + 1);
	assert_int_equal(
		modify(end, IBV_QPS_RTS, required_mask(IBV_QPT_RC, IBV_QPS_RTS) | IBV_QP_ALT_PATH),
		EOPNOTSUPP);
	assert_ok(modify(end, IBV_QPS_RTS, required_mask(IBV_QPT_RC, IBV_QPS_RTS)));
	expect_transfer(c, IBV_WR_SEND, 1);
}

RULE(rc_query_gives_what_was_set_and_the_current_psns, ONCE)
{
	struct connection c = connection_open(f);
	struct ibv_qp_attr *set = &c.requester->attr, attr;

	set->max_rd_atomic = 3;
	set->retry_cnt = 6;
	set->rnr_retry = 5;
	set->qp_access_flags = IBV_ACCESS_REMOTE_READ;
	set->rq_psn = 0x123456;
	end_restart(c.requester, IBV_QPS_RTS);
	run_job(c.requester, JOB(IBV_WR_RDMA_WRITE, 20 * f->mtu));
	run_job(c.requester, JOB(IBV_WR_RDMA_READ, 5 * f->mtu));
	attr = end_query(c.requester);
	assert_int_equal(attr.sq_psn, (FIRST_PSN + 25) & 0xffffff);
	assert_int_equal(end_query(c.responder).rq_psn, attr.sq_psn);
	assert_int_equal(attr.rq_psn, set->rq_psn);
	assert_int_equal(attr.path_mtu, set->path_mtu);
	assert_int_equal(attr.dest_qp_num, set->dest_qp_num);
	assert_int_equal(attr.qp_access_flags, set->qp_access_flags);
	assert_int_equal(attr.max_rd_atomic, set->max_rd_atomic);
	assert_int_equal(attr.max_dest_rd_atomic, set->max_dest_rd_atomic);
	assert_int_equal(attr.min_rnr_timer, set->min_rnr_timer);
	assert_int_equal(attr.timeout, set->timeout);
	assert_int_equal(attr.retry_cnt, set->retry_cnt);
	assert_int_equal(attr.rnr_retry, set->rnr_retry);
	assert_int_equal(attr.ah_attr.grh.sgid_index, set->ah_attr.grh.sgid_index);
	assert_memory_equal(&attr.ah_attr.grh.dgid, &set->ah_attr.grh.dgid, sizeof(union ibv_gid));
}

RULE(rc_attributes_change_on_their_own_as_librdmacm_changes_them, ONCE)
{
	struct connection c = connection_open(f);
	struct end *end = c.responder;

	end_restart(end, IBV_QPS_INIT);
	assert_ok(modify(end, IBV_QPS_INIT, required_mask(IBV_QPT_RC, IBV_QPS_INIT)));
	end_restart(end, IBV_QPS_RTS);
	expect_transfer(c, IBV_WR_RDMA_WRITE, 1);
	end->attr.min_rnr_timer = 0;
	assert_ok(modify(end, IBV_QPS_ERR, IBV_QP_MIN_RNR_TIMER));
	assert_int_equal(end_query(end).min_rnr_timer, 0);
	expect_transfer(c, IBV_WR_SEND, 1);

	end->attr.qp_access_flags = 0;
	assert_ok(modify(end, IBV_QPS_RTS, IBV_QP_ACCESS_FLAGS));
	post_job(c.requester, JOB(IBV_WR_RDMA_WRITE, 1));
	expect_completion(c.requester->send_cq, 0, IBV_WC_REM_INV_REQ_ERR);
}

RULE(connected_qp_takes_work_as_its_state_allows, ONCE)
{
	TYPES(type)
	{
		struct end *end = connection_open(f, .type = type).requester;
		struct ibv_recv_wr receive = { 0 }, *bad;
		struct send_request request;

		prepare_job(end, JOB(IBV_WR_SEND), &request);
		for (enum ibv_qp_state state = IBV_QPS_RESET; state < IBV_QPS_RTS; state++) {
			end_restart(end, state);
			assert_int_equal(try_post_request(end, &request), EINVAL);
			assert_int_equal(ibv_post_recv(end->qp, &receive, &bad),
					 state ? 0 : EINVAL);
		}
		end_restart(end, IBV_QPS_INIT);
		assert_ok(end_move(end, IBV_QPS_ERR));
		post_job(end, JOB(IBV_WR_RDMA_WRITE, 9000, .id = 1, .unsignalled = true));
		post_receive_at(end, 2, 1);
		expect_completion(end->send_cq, 1, IBV_WC_WR_FLUSH_ERR);
		expect_completion(end->recv_cq, 2, IBV_WC_WR_FLUSH_ERR);
	}
}

RULE(rc_responds_in_rtr_and_tells_of_the_first_request, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);

	for (int round = 0; round < 2; round++) {
		reconnect(c);
		end_restart(c.responder, IBV_QPS_RTR);
		assert_false(is_readable(c.responder->context->async_fd, 0));
		expect_transfer(c, IBV_WR_SEND, 9000);
		expect_qp_event(c.responder, IBV_EVENT_COMM_EST);
		expect_transfer(c, IBV_WR_RDMA_READ, 9000);
	}
	reconnect(c);
	expect_transfer(c, IBV_WR_SEND, 1);
	assert_false(is_readable(c.responder->context->async_fd, 0));
}

RULE(rc_request_reaches_a_peer_that_is_ready_late, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);
	const uint64_t before = host_drops(f->receiving_host, "qp_state");

	end_restart(c.responder, IBV_QPS_INIT);
	post_job(c.requester, JOB(IBV_WR_RDMA_WRITE, 1));
	eventually(host_drops(f->receiving_host, "qp_state") > before);
	end_restart(c.responder, IBV_QPS_RTR);
	expect_completion(c.requester->send_cq, 0, IBV_WC_SUCCESS);
}

RULE(rc_drains_what_it_has_begun_and_holds_the_rest, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f), back = { c.responder, c.requester };
	struct end *end = c.requester;

	post_job(end, JOB(IBV_WR_SEND, END_SIZE, .id = 1));
	await_connection_event(f->sending_host, "rnr_waits", end);
	end->attr.en_sqd_async_notify = true;
	assert_ok(modify(end, IBV_QPS_SQD, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	post_job(end, JOB(IBV_WR_RDMA_WRITE, 1, .id = 2));
	assert_true(end_query(end).sq_draining);
	assert_false(is_readable(end->context->async_fd, 0));

	post_receive_at(c.responder, 0, END_SIZE);
	expect_qp_event(end, IBV_EVENT_SQ_DRAINED);
	assert_false(end_query(end).sq_draining);
	expect_completion(end->send_cq, 1, IBV_WC_SUCCESS);
	expect_transfer(back, IBV_WR_RDMA_READ, 9000);
	end->attr.timeout++;
	assert_ok(modify(end, IBV_QPS_SQD, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_AV));
	expect_transfer(back, IBV_WR_SEND, 9000);
	expect_no_completion(end->send_cq);

	assert_ok(end_move(end, IBV_QPS_RTS));
	expect_completion(end->send_cq, 2, IBV_WC_SUCCESS);
	assert_ok(modify(end, IBV_QPS_SQD, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	expect_qp_event(end, IBV_EVENT_SQ_DRAINED);
}

RULE(rc_error_flushes_in_order_and_reset_forgets, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f, .depth = 4);

	for (int flushes = 0; flushes < 2; flushes++) {
		for (uint32_t id = 0; id < 4; id++) {
			post_job(c.requester,
				 JOB(IBV_WR_SEND, 9000, .id = id, .unsignalled = id % 2));
			post_receive_at(c.requester, id, 1);
		}
		assert_ok(end_move(c.requester, flushes ? IBV_QPS_ERR : IBV_QPS_RESET));
		for (uint32_t id = 0; flushes && id < 4; id++) {
			expect_completion(c.requester->send_cq, id, IBV_WC_WR_FLUSH_ERR);
			expect_completion(c.requester->recv_cq, id, IBV_WC_WR_FLUSH_ERR);
		}
		expect_no_completion(c.requester->send_cq);
		expect_no_completion(c.requester->recv_cq);
		reconnect(c);
		expect_transfer(c, IBV_WR_SEND, 9000);
	}
}
