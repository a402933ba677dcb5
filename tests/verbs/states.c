// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The queue pair's state machine. */
#include "fixture/fixture.h"

#define FOR_EACH_STATE(state)                                                                      \
	for (enum ibv_qp_state state = IBV_QPS_RESET; (state) <= IBV_QPS_ERR; (state)++)

static bool is_legal(enum ibv_qp_state from, enum ibv_qp_state to)
{
	switch (to) {
	case IBV_QPS_RESET:
		return true;
	case IBV_QPS_INIT:
		return from == IBV_QPS_RESET || from == IBV_QPS_INIT;
	case IBV_QPS_RTR:
		return from == IBV_QPS_INIT;
	case IBV_QPS_RTS:
		return from >= IBV_QPS_RTR && from <= IBV_QPS_SQE;
	case IBV_QPS_SQD:
		return from == IBV_QPS_RTS || from == IBV_QPS_SQD;
	case IBV_QPS_ERR:
		return from != IBV_QPS_RESET;
	default:
		return false;
	}
}

RULE(only_legal_transitions_are_made, ONCE)
{
	FOR_EACH_STATE(from) {
		FOR_EACH_STATE(to) {
			int err;

			force_state(f, f->sender, from);
			err = endpoint_modify(f->sender, to);
			if (err != (is_legal(from, to) ? 0 : EINVAL))
				fail_msg("state %d to %d gave %d", from, to, err);
			assert_int_equal(endpoint_state(f->sender), err ? from : to);
		}
	}
}

RULE(transitions_demand_their_attributes_and_no_others, ONCE)
{
	const int init = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY;
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = PORT };
	struct ibv_qp *qp = f->sender->qp;

	endpoint_restart(f->sender, IBV_QPS_RESET);
	assert_int_equal(ibv_modify_qp(qp, &attr, init & ~IBV_QP_PKEY_INDEX), EINVAL);
	assert_int_equal(ibv_modify_qp(qp, &attr, init & ~IBV_QP_PORT), EINVAL);
	assert_int_equal(ibv_modify_qp(qp, &attr, init & ~IBV_QP_QKEY), EINVAL);
	assert_int_equal(ibv_modify_qp(qp, &attr, init | IBV_QP_DEST_QPN), EINVAL);
	attr.port_num = PORT + 1;
	assert_int_equal(ibv_modify_qp(qp, &attr, init), EINVAL);

	endpoint_restart(f->sender, IBV_QPS_RTR);
	attr.qp_state = IBV_QPS_RTS;
	assert_int_equal(ibv_modify_qp(qp, &attr, IBV_QP_STATE), EINVAL);
}

RULE(query_returns_what_the_qp_was_given, ONCE)
{
	const int mask = IBV_QP_STATE | IBV_QP_QKEY | IBV_QP_PORT | IBV_QP_PKEY_INDEX |
			 IBV_QP_SQ_PSN | IBV_QP_CAP;
	struct endpoint *endpoint = endpoint_open(f->sender->context, .signal_all = true);
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	assert_ok(ibv_query_qp(endpoint->qp, &attr, mask, &init));
	assert_int_equal(attr.qp_state, IBV_QPS_RTS);
	assert_int_equal(attr.qkey, QKEY);
	assert_int_equal(attr.port_num, PORT);
	assert_int_equal(attr.pkey_index, 0);
	assert_int_equal(attr.sq_psn, FIRST_PSN);
	assert_memory_equal(&attr.cap, &endpoint->cap, sizeof(attr.cap));
	assert_memory_equal(&init.cap, &endpoint->cap, sizeof(init.cap));
	assert_ptr_equal(init.send_cq, endpoint->send_cq);
	assert_ptr_equal(init.recv_cq, endpoint->recv_cq);
	assert_int_equal(init.qp_type, IBV_QPT_UD);
	assert_true(init.sq_sig_all);
	assert_in_range(endpoint->qp->qp_num, 1 << 20, MULTICAST_QPN - 1);
}

RULE(sends_are_refused_before_rts_and_receives_in_reset, ONCE)
{
	struct send_request request;

	prepare_send(f->sender, &f->message, &request);
	for (enum ibv_qp_state state = IBV_QPS_RESET; state < IBV_QPS_RTS; state++) {
		endpoint_restart(f->sender, state);
		assert_int_equal(try_post_send(f->sender, &request), EINVAL);
		assert_int_equal(try_post_receive(f->sender, 0, SLOT_SIZE),
				 state == IBV_QPS_RESET ? EINVAL : 0);
	}
}

RULE(messages_arrive_from_rtr_to_sqe_and_in_no_other_state, TWO_QPS)
{
	FOR_EACH_STATE(state) {
		force_state(f, f->receiver, state);
		if (state == IBV_QPS_INIT)
			post_receives(f->receiver, 1);
		if (state >= IBV_QPS_RTR && state <= IBV_QPS_SQE)
			expect_delivery(f);
		else
			expect_drop(f, "qp_state");
	}
}

RULE(receive_posted_in_init_is_used_in_rtr, TWO_QPS)
{
	endpoint_restart(f->receiver, IBV_QPS_INIT);
	post_receives(f->receiver, 1);
	assert_ok(endpoint_modify(f->receiver, IBV_QPS_RTR));
	transmit(f);
	expect_message(f->receiver, &f->message);
}

RULE(sqd_holds_sends_until_rts, OWN_SENDER &TWO_QPS)
{
	struct message held = f->message;

	assert_ok(endpoint_modify(f->sender, IBV_QPS_SQD));
	post_receives(f->receiver, 2);
	post_send(f->sender, &held);
	expect_no_completion(f->sender->send_cq);

	transmit_from(f, &(struct endpoint_options){ 0 });
	expect_message(f->receiver, &f->message);

	assert_ok(endpoint_modify(f->sender, IBV_QPS_RTS));
	expect_completion(f->sender->send_cq, held.seed, IBV_WC_SUCCESS);
	expect_message(f->receiver, &held);
}

RULE(sqd_reports_a_drained_queue_when_asked, ONCE)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };

	assert_ok(ibv_modify_qp(f->sender->qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	assert_ptr_equal(expect_event(f->sender->context, IBV_EVENT_SQ_DRAINED).element.qp,
			 f->sender->qp);
}

static void post_numbered(struct fixture *f, uint64_t wr_id, uint32_t length, unsigned int flags)
{
	struct send_request request;

	prepare_send(f->sender, &f->message, &request);
	request.wr.wr_id = wr_id;
	request.wr.send_flags = flags;
	request.sge[0].length = length;
	assert_ok(try_post_send(f->sender, &request));
}

RULE(failed_send_completes_after_earlier_ones_and_flushes_later_ones, OWN_SENDER)
{
	post_receives(f->receiver, 4);
	post_numbered(f, 0, f->message.length, IBV_SEND_SIGNALED);
	post_numbered(f, 1, f->mtu + 1, 0);
	post_numbered(f, 2, 1, 0);
	post_numbered(f, 3, 1, IBV_SEND_SIGNALED);
	expect_completion(f->sender->send_cq, 0, IBV_WC_SUCCESS);
	expect_completion(f->sender->send_cq, 1, IBV_WC_LOC_LEN_ERR);
	expect_completion(f->sender->send_cq, 2, IBV_WC_WR_FLUSH_ERR);
	expect_completion(f->sender->send_cq, 3, IBV_WC_WR_FLUSH_ERR);
	expect_message(f->receiver, &f->message);

	assert_ok(endpoint_modify(f->sender, IBV_QPS_RTS));
	transmit(f);
	expect_message(f->receiver, &f->message);
}

RULE(err_flushes_queued_and_new_requests_in_order, ONCE)
{
	struct endpoint *endpoint = f->sender;

	assert_ok(endpoint_modify(endpoint, IBV_QPS_SQD));
	post_receives(endpoint, 2);
	post_numbered(f, 0, 1, 0);
	post_numbered(f, 1, 1, IBV_SEND_SIGNALED);
	assert_ok(endpoint_modify(endpoint, IBV_QPS_ERR));
	assert_ok(try_post_receive(endpoint, 2, SLOT_SIZE));
	post_numbered(f, 2, 1, 0);
	for (int i = 0; i < 3; i++) {
		expect_completion(endpoint->send_cq, i, IBV_WC_WR_FLUSH_ERR);
		expect_completion(endpoint->recv_cq, i, IBV_WC_WR_FLUSH_ERR);
	}
	expect_no_completion(endpoint->send_cq);
	expect_no_completion(endpoint->recv_cq);
}

RULE(reset_forgets_receives_and_what_had_arrived, EVERY_PATH)
{
	uint64_t before = host_drops(f->receiving_host, "no_receive");

	/* The second message being dropped shows that the first is waiting to be polled. */
	assert_ok(try_post_receive(f->receiver, 5, SLOT_SIZE));
	transmit(f);
	transmit(f);
	eventually(host_drops(f->receiving_host, "no_receive") == before + 1);
	assert_ok(try_post_receive(f->receiver, 6, SLOT_SIZE));

	endpoint_restart(f->receiver, IBV_QPS_RTS);
	expect_drop(f, "no_receive");
	assert_int_equal(expect_delivery(f).wr_id, 0);
}
