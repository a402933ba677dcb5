// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a child can do with the objects that it inherits. */
#include "fixture/fixture.h"

RULE(child_can_neither_use_nor_end_its_parents_qp, WIRE_IPV4 | OTHER_QP)
{
	struct send_request request;
	pid_t child;

	prepare_send(f->sender, &f->message, &request);
	post_receives(f->receiver, 2);
	child = fork_child();
	if (!child) {
		assert_ok(try_post_send(f->sender, &request));
		expect_completion(f->sender->send_cq, request.wr.wr_id, IBV_WC_WR_FLUSH_ERR);
		assert_ok(ibv_destroy_qp(f->sender->qp));
		assert_ok(ibv_destroy_qp(f->receiver->qp));
		exit(0);
	}
	expect_success(child);

	transmit(f);
	expect_message(f->receiver, &f->message);
	expect_no_completion(f->receiver->recv_cq);
}
