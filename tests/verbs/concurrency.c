// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Many threads and processes at once. Each message's immediate is its sender and number. */
#include "fixture/fixture.h"

#include <pthread.h>

#define SENDERS 4
#define MESSAGES_EACH 50
#define TOTAL (SENDERS * MESSAGES_EACH)
#define ROUNDS 10

struct worker {
	pthread_t thread;
	struct endpoint *endpoint;
	struct send_request request;
	int error;
};

static void *post_all(void *argument)
{
	struct worker *worker = argument;

	for (int i = 0; i < MESSAGES_EACH && !worker->error; i++) {
		worker->error = try_post_send(worker->endpoint, &worker->request);
		worker->request.wr.imm_data++;
	}
	return NULL;
}

static void prepare_worker(struct worker *worker, struct endpoint *endpoint,
			   const struct message *message, int number)
{
	*worker = (struct worker){ .endpoint = endpoint };
	prepare_send(endpoint, message, &worker->request);
	worker->request.wr.imm_data = number * MESSAGES_EACH;
}

static void use_deep_receiver(struct fixture *f)
{
	f->receiver = endpoint_open(f->receiver->context, .depth = TOTAL);
	f->message.qpn = f->receiver->qp->qp_num;
	f->message.with_immediate = true;
}

static void expect_each_message_once(struct fixture *f)
{
	uint8_t payload[SLOT_SIZE];
	bool seen[TOTAL] = { false };

	fill_payload(payload, &f->message);
	for (int i = 0; i < TOTAL; i++) {
		struct ibv_wc wc = next_completion(f->receiver->recv_cq);

		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_in_range(wc.imm_data, 0, TOTAL - 1);
		assert_false(seen[wc.imm_data]);
		seen[wc.imm_data] = true;
		assert_memory_equal(&f->receiver->slots[wc.wr_id][GRH_SIZE], payload,
				    f->message.length);
	}
}

/* Two threads on each of two QPs of one context. */
RULE(threads_may_share_qps_and_a_context, OWN_SENDER &TWO_QPS)
{
	struct endpoint *senders[] = { endpoint_open(f->sender->context, .depth = TOTAL),
				       endpoint_open(f->sender->context, .depth = TOTAL) };
	struct worker workers[SENDERS];

	use_deep_receiver(f);
	for (int round = 0; round < ROUNDS; round++) {
		f->message.seed = round;
		post_receives(f->receiver, TOTAL);
		for (int i = 0; i < SENDERS; i++)
			prepare_worker(&workers[i], senders[i % 2], &f->message, i);
		for (int i = 0; i < SENDERS; i++)
			assert_ok(pthread_create(&workers[i].thread, NULL, post_all, &workers[i]));
		for (int i = 0; i < SENDERS; i++) {
			assert_ok(pthread_join(workers[i].thread, NULL));
			assert_ok(workers[i].error);
		}
		for (int i = 0; i < TOTAL; i++)
			expect_completion(senders[i % 2]->send_cq, round, IBV_WC_SUCCESS);
		expect_each_message_once(f);
	}
}

/* They exit straight after posting, with nothing polled or destroyed. */
RULE(processes_may_send_to_one_qp_and_exit, WIRE_IPV4 | OTHER_PROCESS | INFINIBAND)
{
	pid_t children[SENDERS];

	use_deep_receiver(f);
	post_receives(f->receiver, TOTAL);
	for (int i = 0; i < SENDERS; i++) {
		children[i] = fork_child();
		if (!children[i]) {
			struct worker worker;

			prepare_worker(&worker, endpoint_open(host_open(f->sending_host)),
				       &f->message, i);
			post_all(&worker);
			exit(worker.error);
		}
	}
	for (int i = 0; i < SENDERS; i++)
		expect_success(children[i]);
	expect_each_message_once(f);
}
