// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Threads that share connections, or change them under one another. */
#include "fixture/connection.h"

#include <sched.h>
#include <stdatomic.h>

#define THREADS 4
#define EACH 500
#define WORD sizeof(uint64_t)

struct worker {
	const struct end *end;
	uint32_t first; /* of its words in the end's memory */
	atomic_uint completed;
	atomic_bool stops;
	struct task task;
};

/* Takes one completion, whichever thread's it is. False for an error. */
static bool reap(struct worker *worker)
{
	struct ibv_wc wc;
	const int count = ibv_poll_cq(worker->end->send_cq, 1, &wc);

	if (count > 0 && !wc.status)
		((struct worker *)(uintptr_t)wc.wr_id)->completed++;
	else if (!count)
		sched_yield();
	return !count || (count > 0 && !wc.status);
}

static void *add_ones(void *argument)
{
	struct worker *worker = argument;
	struct send_request request;

	for (uint32_t posted = 0; worker->completed < EACH && !worker->stops;) {
		prepare_job(worker->end,
			    JOB(IBV_WR_ATOMIC_FETCH_AND_ADD, WORD, (worker->first + posted) * WORD,
				.id = (uintptr_t)worker, .compare_add = 1),
			    &request);
		if (posted < EACH && !try_post_request(worker->end, &request))
			posted++;
		else if (!reap(worker))
			return NULL;
	}
	return worker;
}

static int stop(struct worker *worker)
{
	worker->stops = true;
	return worker->task.ended ? 0 : pthread_join(worker->task.thread, NULL);
}

static struct worker *start(const struct end *end, uint32_t first, void *(*run)(void *))
{
	struct worker *worker = (struct worker *)map_memory(sizeof(*worker));

	worker->end = end;
	worker->first = first;
	worker->task = task_start(run, worker);
	defer(stop, worker);
	return worker;
}

RULE(rc_threads_on_two_qps_count_one_word_up_without_a_gap, WIRE_AND_LOOPBACK)
{
	const struct connection both[] = { connection_open(f), connection_open(f) };
	uint8_t *word = map_memory(WORD);
	bool seen[THREADS * EACH] = { false };
	struct worker *workers[THREADS];

	for (int i = 0; i < 2; i++) {
		both[i].requester->peer.address = (uintptr_t)word;
		both[i].requester->peer.rkey =
			register_memory(both[i].responder, word, WORD, ALL_ACCESS)->rkey;
	}
	for (int i = 0; i < THREADS; i++)
		workers[i] = start(both[i % 2].requester, i * EACH, add_ones);
	for (int i = 0; i < THREADS; i++)
		assert_non_null(task_finish(&workers[i]->task));
	for (int i = 0; i < THREADS * EACH; i++) {
		const uint64_t original = ((uint64_t *)both[i / EACH % 2].requester->memory)[i];

		assert_in_range(original, 0, THREADS * EACH - 1);
		assert_false(seen[original]);
		seen[original] = true;
	}
}

/* Writes and reads, until it is stopped or one fails. */
static void *stream(void *argument)
{
	struct worker *worker = argument;
	struct send_request request;

	for (uint32_t posted = 0; !worker->stops;) {
		prepare_job(worker->end,
			    JOB(posted % 3 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, 1 << posted % 16,
				.id = (uintptr_t)worker),
			    &request);
		if (!try_post_request(worker->end, &request))
			posted++;
		else if (!reap(worker))
			return NULL;
	}
	return worker;
}

static void await_progress(struct worker *worker)
{
	const unsigned int before = worker->completed;

	eventually(worker->completed > before + 8);
}

RULE(rc_streams_both_ways_while_a_thread_changes_all_around_it, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f, .depth = 8);
	struct worker *workers[] = { start(c.requester, 0, stream), start(c.responder, 0, stream) };

	for (int round = 0; round < 10; round++) {
		struct end *end = round % 2 ? c.requester : c.responder;
		struct ibv_qp_init_attr init = { .send_cq = end->send_cq,
						 .recv_cq = c.responder->recv_cq,
						 .qp_type = IBV_QPT_RC };
		struct ibv_mr *mr = ibv_reg_mr(end->pd, end->memory, END_SIZE, ALL_ACCESS);
		struct ibv_qp *qp;

		if (f->path->id & WIRE)
			init.recv_cq = end->recv_cq;
		qp = ibv_create_qp(end->pd, &init);
		assert_non_null(mr);
		assert_non_null(qp);
		assert_ok(end_move(end, IBV_QPS_SQD));
		eventually(!end_query(end).sq_draining);
		assert_ok(ibv_modify_qp(end->qp, &end->attr, IBV_QP_AV));
		assert_ok(end_move(end, IBV_QPS_RTS));
		assert_ok(ibv_destroy_qp(qp));
		assert_ok(ibv_dereg_mr(mr));
		await_progress(workers[0]);
		await_progress(workers[1]);
	}
	assert_ok(end_move(c.requester, IBV_QPS_ERR));
	assert_null(task_finish(&workers[0]->task));
}
