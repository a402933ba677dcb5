// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The extended verbs: ibv_wr_*(), extended CQs with timestamps, and the GID table. */
#include "fixture/fixture.h"

#define DEPTH 4

/* Gives the sender a new QP that is built for ibv_wr_*(). */
static struct ibv_qp_ex *use_extended_qp(struct fixture *f)
{
	struct endpoint *sender = endpoint_open(f->sender->context, .stay_in_reset = true);
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = sender->send_cq,
		.recv_cq = sender->recv_cq,
		.cap = { DEPTH, DEPTH, MAX_SGE, MAX_SGE, MAX_INLINE },
		.qp_type = IBV_QPT_UD,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = sender->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE,
	};

	assert_null(ibv_qp_to_qp_ex(sender->qp));
	assert_refused(ibv_create_qp_ex(sender->context, &attr), EOPNOTSUPP);
	attr.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
	sender->qp = ibv_create_qp_ex(sender->context, &attr);
	defer(ibv_destroy_qp, sender->qp);
	sender->cap = attr.cap;
	endpoint_restart(sender, IBV_QPS_RTS);
	f->sender = sender;
	return ibv_qp_to_qp_ex(sender->qp);
}

/* Begins a signalled request for f->message, whose payload it leaves in the outbox. */
static void begin_send(struct fixture *f, struct ibv_qp_ex *qp)
{
	const struct message *message = &f->message;

	fill_payload(f->sender->outbox, message);
	qp->wr_id = message->seed;
	qp->wr_flags = IBV_SEND_SIGNALED;
	if (message->with_immediate)
		ibv_wr_send_imm(qp, message->immediate);
	else
		ibv_wr_send(qp);
	ibv_wr_set_ud_addr(qp, endpoint_create_ah(f->sender, message->route), message->qpn,
			   message->qkey);
}

static void add_send(struct fixture *f, struct ibv_qp_ex *qp)
{
	begin_send(f, qp);
	ibv_wr_set_sge(qp, f->sender->mr->lkey, (uintptr_t)f->sender->outbox, f->message.length);
}

RULE(wr_calls_send_inline_and_registered_data_in_one_chain, WIRE_IPV4 | OTHER_QP)
{
	struct ibv_qp_ex *qp = use_extended_qp(f);
	uint8_t *outbox = f->sender->outbox;
	const struct ibv_data_buf pieces[] = { { outbox, 7 }, { outbox + 7, 90 } };
	struct message first;

	post_receives(f->receiver, 2);
	ibv_wr_start(qp);
	f->message.length = 97;
	begin_send(f, qp);
	ibv_wr_set_inline_data_list(qp, ARRAY_SIZE(pieces), pieces);
	first = f->message;

	f->message.seed++;
	f->message.length = 701;
	f->message.with_immediate = true;
	f->message.immediate = htobe32(0x01020304);
	add_send(f, qp);
	assert_ok(ibv_wr_complete(qp));

	expect_completion(f->sender->send_cq, first.seed, IBV_WC_SUCCESS);
	expect_completion(f->sender->send_cq, f->message.seed, IBV_WC_SUCCESS);
	expect_message(f->receiver, &first);
	expect_message(f->receiver, &f->message);
}

RULE(wr_chain_that_is_aborted_or_invalid_sends_nothing, ONCE)
{
	struct ibv_qp_ex *qp = use_extended_qp(f);

	post_receives(f->receiver, DEPTH);
	ibv_wr_start(qp);
	add_send(f, qp);
	ibv_wr_abort(qp);

	ibv_wr_start(qp);
	add_send(f, qp);
	begin_send(f, qp);
	ibv_wr_set_inline_data(qp, f->sender->outbox, f->sender->cap.max_inline_data + 1);
	assert_int_equal(ibv_wr_complete(qp), EINVAL);

	ibv_wr_start(qp);
	add_send(f, qp);
	ibv_wr_send(qp); /* with no address */
	assert_int_equal(ibv_wr_complete(qp), EINVAL);

	ibv_wr_start(qp);
	for (uint32_t i = 0; i <= f->sender->cap.max_send_wr; i++)
		add_send(f, qp);
	assert_int_equal(ibv_wr_complete(qp), ENOMEM);

	f->message.seed++;
	ibv_wr_start(qp);
	add_send(f, qp);
	assert_ok(ibv_wr_complete(qp));
	expect_completion(f->sender->send_cq, f->message.seed, IBV_WC_SUCCESS);
	expect_message(f->receiver, &f->message);
	expect_no_completion(f->receiver->recv_cq);
}

static uint64_t device_clock(struct ibv_context *context)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };

	assert_ok(ibv_query_rt_values_ex(context, &values));
	return values.raw_clock.tv_sec * 1000000000ULL + values.raw_clock.tv_nsec;
}

RULE(extended_cq_gives_each_field_and_a_timestamp, WIRE_IPV4 | OTHER_QP)
{
	struct ibv_context *context = f->receiver->context;
	struct ibv_cq_init_attr_ex init = {
		.cqe = DEPTH,
		.wc_flags = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
	};
	struct ibv_cq_ex *cq = ibv_create_cq_ex(context, &init);
	struct ibv_poll_cq_attr attr = { 0 };
	uint64_t before = device_clock(context);
	time_t wall_before = time(NULL);
	uint32_t source;

	defer(ibv_destroy_cq, cq);
	f->receiver = endpoint_open(context, .depth = DEPTH, .recv_cq = ibv_cq_ex_to_cq(cq));
	f->message.qpn = f->receiver->qp->qp_num;
	f->message.with_immediate = true;
	f->message.immediate = htobe32(7);
	assert_ok(try_post_receive(f->receiver, 2, SLOT_SIZE));
	assert_int_equal(ibv_start_poll(cq, &attr), ENOENT);
	source = transmit(f);

	eventually(!ibv_start_poll(cq, &attr));
	assert_int_equal(cq->status, IBV_WC_SUCCESS);
	assert_int_equal(cq->wr_id, 2);
	assert_int_equal(ibv_wc_read_opcode(cq), IBV_WC_RECV);
	assert_int_equal(ibv_wc_read_byte_len(cq), GRH_SIZE + f->message.length);
	assert_int_equal(ibv_wc_read_qp_num(cq), f->message.qpn);
	assert_int_equal(ibv_wc_read_src_qp(cq), source);
	assert_int_equal(ibv_wc_read_wc_flags(cq), IBV_WC_GRH | IBV_WC_WITH_IMM);
	assert_int_equal(ibv_wc_read_imm_data(cq), f->message.immediate);
	assert_in_range(ibv_wc_read_completion_ts(cq), before, device_clock(context));
	assert_in_range(ibv_wc_read_completion_wallclock_ns(cq) / 1000000000, wall_before,
			time(NULL) + 1);
	/* Programs post from inside the loop. */
	post_receives(f->receiver, 1);
	assert_int_equal(ibv_next_poll(cq), ENOENT);
	ibv_end_poll(cq);
}

RULE(gid_table_call_agrees_with_single_queries, ONCE | WIRE_V1)
{
	struct ibv_context *context = f->receiver->context;
	struct ibv_gid_entry table[16], single;
	ssize_t count = ibv_query_gid_table(context, table, ARRAY_SIZE(table), 0);

	assert_in_range(count, 3, ARRAY_SIZE(table));
	for (ssize_t i = 0; i < count; i++) {
		assert_ok(ibv_query_gid_ex(context, PORT, table[i].gid_index, &single, 0));
		assert_memory_equal(&table[i], &single, sizeof(single));
	}
	assert_int_equal(ibv_query_gid_table(context, table, count - 1, 0), -EINVAL);
}
