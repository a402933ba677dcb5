// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Posting sends, and how they complete. */
#include "fixture/fixture.h"

RULE(send_completion_names_its_request_and_qp, OWN_SENDER)
{
	struct send_request request;
	struct ibv_wc wc;

	prepare_send(f->sender, &f->message, &request);
	request.wr.wr_id = UINT64_MAX - 1;
	assert_ok(try_post_send(f->sender, &request));
	wc = next_completion(f->sender->send_cq);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.opcode, IBV_WC_SEND);
	assert_int_equal(wc.wr_id, UINT64_MAX - 1);
	assert_int_equal(wc.qp_num, f->sender->qp->qp_num);
}

RULE(message_is_gathered_from_the_list, OWN_SENDER)
{
	struct send_request request;
	const uint32_t lengths[MAX_SGE] = { 1, 0, 50, 13 };
	const uint8_t *piece = f->sender->outbox;

	post_receives(f->receiver, 1);
	prepare_send(f->sender, &f->message, &request);
	for (int i = 0; i < MAX_SGE; piece += lengths[i++]) {
		memcpy(f->sender->slots[i + 1], piece, lengths[i]);
		request.sge[i] = slot_sge(f->sender, i + 1, 0, lengths[i]);
	}
	request.wr.num_sge = MAX_SGE;
	assert_ok(try_post_send(f->sender, &request));
	expect_message(f->receiver, &f->message);
}

RULE(empty_list_sends_an_empty_message, OWN_SENDER)
{
	struct send_request request;

	f->message.length = 0;
	post_receives(f->receiver, 1);
	prepare_send(f->sender, &f->message, &request);
	request.wr.sg_list = NULL;
	request.wr.num_sge = 0;
	assert_ok(try_post_send(f->sender, &request));
	expect_message(f->receiver, &f->message);
}

RULE(inline_data_is_copied_when_posted_and_needs_no_lkey, OWN_SENDER)
{
	struct send_request request;
	uint8_t unregistered[MAX_INLINE];

	f->message.length = MAX_INLINE;
	f->message.flags = IBV_SEND_INLINE;
	post_receives(f->receiver, 1);
	prepare_send(f->sender, &f->message, &request);
	fill_payload(unregistered, &f->message);
	request.sge[0] = (struct ibv_sge){ (uintptr_t)unregistered, MAX_INLINE, 0 };

	/* SQD holds the request while its buffer changes. */
	assert_ok(endpoint_modify(f->sender, IBV_QPS_SQD));
	assert_ok(try_post_send(f->sender, &request));
	explicit_bzero(unregistered, sizeof(unregistered));
	assert_ok(endpoint_modify(f->sender, IBV_QPS_RTS));
	expect_message(f->receiver, &f->message);
}

RULE(invalid_requests_are_refused_and_leave_the_qp_usable, ONCE)
{
	struct send_request request;

	prepare_send(f->sender, &f->message, &request);
	request.wr.send_flags |= IBV_SEND_INLINE;
	request.sge[0].length = f->sender->cap.max_inline_data + 1;
	assert_int_equal(try_post_send(f->sender, &request), EINVAL);

	prepare_send(f->sender, &f->message, &request);
	request.wr.num_sge = f->sender->cap.max_send_sge + 1;
	assert_int_equal(try_post_send(f->sender, &request), EINVAL);

	prepare_send(f->sender, &f->message, &request);
	request.wr.opcode = IBV_WR_RDMA_WRITE;
	assert_int_equal(try_post_send(f->sender, &request), EINVAL);

	prepare_send(f->sender, &f->message, &request);
	request.wr.wr.ud.ah = NULL;
	assert_int_equal(try_post_send(f->sender, &request), EINVAL);

	expect_delivery(f);
}

static void post_unsignalled(struct endpoint *sender, const struct message *message)
{
	struct send_request request;

	prepare_send(sender, message, &request);
	request.wr.send_flags = IBV_SEND_INLINE;
	assert_ok(try_post_send(sender, &request));
}

RULE(unsignalled_send_arrives_without_a_completion, OWN_SENDER)
{
	post_receives(f->receiver, 1);
	post_unsignalled(f->sender, &f->message);
	expect_message(f->receiver, &f->message);
	expect_delivery(f);
	expect_no_completion(f->sender->send_cq);
}

RULE(qp_can_signal_every_send, ONCE)
{
	struct endpoint *sender = endpoint_open(f->sender->context, .signal_all = true);

	post_unsignalled(sender, &f->message);
	expect_completion(sender->send_cq, f->message.seed, IBV_WC_SUCCESS);
}

/* Between two hosts the test makes no call into the sender's context after the posts. */
RULE(burst_of_single_posts_leaves_without_a_further_call, WIRE)
{
	const int burst = 21;
	struct send_request request;

	post_receives(f->receiver, burst);
	prepare_send(f->sender, &f->message, &request);
	for (int i = 0; i < burst; i++)
		assert_ok(try_post_send(f->sender, &request));
	for (int i = 0; i < burst; i++)
		expect_message(f->receiver, &f->message);
}

static void prepare_chain(struct fixture *f, struct send_request *chain, struct message *messages,
			  int length)
{
	prepare_send(f->sender, &f->message, &chain[0]);
	for (int i = 0; i < length; i++) {
		int slot = DEFAULT_DEPTH - 1 - i % 4;

		messages[i] = f->message;
		messages[i].seed = slot;
		messages[i].length = f->mtu;
		fill_payload(f->sender->slots[slot], &messages[i]);
		messages[i].length = (i * 389 + length) % f->mtu;
		chain[i].sge[0] = slot_sge(f->sender, slot, 0, messages[i].length);
		chain[i].wr = chain[0].wr;
		chain[i].wr.wr_id = i;
		chain[i].wr.sg_list = chain[i].sge;
		chain[i].wr.next = i + 1 < length ? &chain[i + 1].wr : NULL;
	}
}

/* Every length takes its own steps down the ladder of fan-outs. */
RULE(chains_of_every_length_and_mixed_sizes_arrive_in_order, OWN_SENDER)
{
	struct send_request chain[40];
	struct message messages[ARRAY_SIZE(chain)];

	for (int length = 1; length <= (int)ARRAY_SIZE(chain); length++) {
		post_receives(f->receiver, length);
		prepare_chain(f, chain, messages, length);
		assert_ok(try_post_send(f->sender, chain));
		for (int i = 0; i < length; i++) {
			expect_completion(f->sender->send_cq, i, IBV_WC_SUCCESS);
			expect_message(f->receiver, &messages[i]);
		}
	}
}

RULE(chain_stops_at_its_first_invalid_request, OWN_SENDER)
{
	struct send_request chain[3];
	struct message messages[3];
	struct ibv_send_wr *bad;

	post_receives(f->receiver, 1);
	prepare_chain(f, chain, messages, 3);
	chain[1].wr.opcode = IBV_WR_RDMA_READ;
	assert_int_equal(ibv_post_send(f->sender->qp, &chain[0].wr, &bad), EINVAL);
	assert_ptr_equal(bad, &chain[1].wr);
	expect_completion(f->sender->send_cq, 0, IBV_WC_SUCCESS);
	expect_message(f->receiver, &messages[0]);
	expect_delivery(f);
}

RULE(chain_may_mix_local_and_remote_destinations, WIRE)
{
	struct endpoint *neighbour = endpoint_open(f->sender->context);
	struct send_request chain[2 * 17];
	struct message messages[ARRAY_SIZE(chain)];
	struct ibv_ah_attr route = f->message.route;
	struct ibv_ah *local;

	route.grh.dgid = parse_gid(f->path->source);
	local = endpoint_create_ah(f->sender, route);
	post_receives(f->receiver, ARRAY_SIZE(chain));
	post_receives(neighbour, ARRAY_SIZE(chain));
	prepare_chain(f, chain, messages, ARRAY_SIZE(chain));
	for (size_t i = 0; i < ARRAY_SIZE(chain); i += 3) {
		chain[i].wr.wr.ud.ah = local;
		chain[i].wr.wr.ud.remote_qpn = neighbour->qp->qp_num;
	}
	assert_ok(try_post_send(f->sender, chain));
	for (size_t i = 0; i < ARRAY_SIZE(chain); i++)
		expect_message(i % 3 ? f->receiver : neighbour, &messages[i]);
}

RULE(full_send_queue_refuses_until_it_is_polled, ONCE)
{
	struct endpoint *sender = endpoint_open(f->sender->context, .depth = 4, .cq_size = 1024);
	struct send_request request;

	prepare_send(sender, &f->message, &request);
	assert_ok(endpoint_modify(sender, IBV_QPS_SQD));
	for (uint32_t i = 0; i < sender->cap.max_send_wr; i++)
		assert_ok(try_post_send(sender, &request));
	assert_int_equal(try_post_send(sender, &request), ENOMEM);
	assert_ok(endpoint_modify(sender, IBV_QPS_RTS));
	expect_completion(sender->send_cq, request.wr.wr_id, IBV_WC_SUCCESS);
	assert_ok(try_post_send(sender, &request));
}

/* The failed request completes though unsignalled, sends nothing and stops the send queue. */
static void expect_failure(struct fixture *f, struct ibv_sge sge, enum ibv_wc_status status)
{
	struct send_request request;

	post_receives(f->receiver, 1);
	prepare_send(f->sender, &f->message, &request);
	request.sge[0] = sge;
	request.wr.send_flags = 0;
	assert_ok(try_post_send(f->sender, &request));
	expect_completion(f->sender->send_cq, request.wr.wr_id, status);
	assert_int_equal(endpoint_state(f->sender), IBV_QPS_SQE);

	assert_ok(endpoint_modify(f->sender, IBV_QPS_RTS));
	transmit(f);
	expect_message(f->receiver, &f->message);
}

RULE(message_longer_than_the_mtu_fails, OWN_SENDER)
{
	expect_failure(f, slot_sge(f->sender, 1, 0, f->mtu + 1), IBV_WC_LOC_LEN_ERR);
}

RULE(send_with_an_unknown_lkey_fails, OWN_SENDER)
{
	struct ibv_sge sge = slot_sge(f->sender, 1, 0, 64);

	sge.lkey = ~sge.lkey;
	expect_failure(f, sge, IBV_WC_LOC_PROT_ERR);
}

RULE(send_from_outside_its_region_fails, ONCE)
{
	const struct ibv_mr *mr = f->sender->mr;
	const uintptr_t start = (uintptr_t)mr->addr;

	expect_failure(f, (struct ibv_sge){ start - 1, 64, mr->lkey }, IBV_WC_LOC_PROT_ERR);
	expect_failure(f, (struct ibv_sge){ start + mr->length - 63, 64, mr->lkey },
		       IBV_WC_LOC_PROT_ERR);
	expect_failure(f, (struct ibv_sge){ UINT64_MAX - 8, 64, mr->lkey }, IBV_WC_LOC_PROT_ERR);
}

RULE(send_from_another_protection_domain_fails, ONCE)
{
	expect_failure(f, slot_sge(f->receiver, 1, 0, 64), IBV_WC_LOC_PROT_ERR);
}

RULE(lkey_dies_with_its_region, ONCE)
{
	struct ibv_sge sge = slot_sge(f->sender, 1, 0, 64);
	struct ibv_mr *mr = ibv_reg_mr(f->sender->pd, f->sender->slots[1], 64, 0);

	assert_non_null(mr);
	sge.lkey = mr->lkey;
	assert_ok(ibv_dereg_mr(mr));
	defer(ibv_dereg_mr, ibv_reg_mr(f->sender->pd, f->sender->slots[1], 64, 0));
	expect_failure(f, sge, IBV_WC_LOC_PROT_ERR);
}
