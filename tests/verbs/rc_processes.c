// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A responder that makes no calls, stops, exits, is killed or forks. */
#include "fixture/connection.h"

#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define PATHS (WIRE_IPV4 | WIRE_NATIVE | OTHER_PROCESS)
#define ROUNDS 30
#define EXCHANGES 50
#define LENGTH 100003
#define SEEN_AT (END_SIZE - 1)
#define BACKLOG 2048 /* of packets: more than a ring holds for a connection alone */
#define QUIET_US 300000

static void meet(struct end *end, int fd)
{
	const struct card card = end_card(end);
	char ready;

	assert_int_equal(write(fd, &card, sizeof(card)), sizeof(card));
	assert_int_equal(read(fd, &end->peer, sizeof(card)), sizeof(card));
	end_restart(end, IBV_QPS_RTS);
	assert_int_equal(write(fd, "", 1), 1);
	assert_int_equal(read(fd, &ready, 1), 1);
}

/* Connects the requester to a new process, which leaves by _exit() when respond returns. */
static pid_t start_responder(struct fixture *f, struct end *requester,
			     void (*respond)(const struct end *end))
{
	struct ibv_qp_init_attr like;
	pid_t child;
	int fds[2];

	assert_ok(ibv_query_qp(requester->qp, &(struct ibv_qp_attr){ 0 }, IBV_QP_CAP, &like));
	assert_ok(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds));
	child = fork_child();
	if (!child) {
		struct end *end = end_open(f, RESPONDER, .context = host_open(f->receiving_host),
					   .type = like.qp_type, .depth = like.cap.max_recv_wr);

		meet(end, fds[1]);
		respond(end);
		_exit(EXIT_SUCCESS);
	}
	close(fds[1]);
	meet(requester, fds[0]);
	close(fds[0]);
	return child;
}

static void sleep_for_good(const struct end *end)
{
	(void)end;
	pause();
}

RULE(rc_target_is_served_while_it_sleeps_and_missed_once_killed, PATHS)
{
	struct end *end = end_open(f, REQUESTER);
	const pid_t child = start_responder(f, end, sleep_for_good);

	fill_pattern(end->memory, LENGTH, 1);
	run_job(end, JOB(IBV_WR_RDMA_WRITE, LENGTH));
	run_job(end, JOB(IBV_WR_ATOMIC_FETCH_AND_ADD, 8, .local = LENGTH, .compare_add = 1));
	run_job(end, JOB(IBV_WR_RDMA_READ, LENGTH, .local = LENGTH));
	++*(uint64_t *)end->memory;
	assert_memory_equal(end->memory + LENGTH, end->memory, LENGTH);

	kill_child(child);
	lose_patience(end);
	assert_ok(end_move(end, IBV_QPS_SQD));
	assert_ok(ibv_modify_qp(end->qp, &end->attr, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT));
	assert_ok(end_move(end, IBV_QPS_RTS));
	post_job(end, JOB(IBV_WR_RDMA_WRITE, LENGTH));
	expect_completion(end->send_cq, 0, IBV_WC_RETRY_EXC_ERR);
}

static void spin_on_last_byte(const struct end *end)
{
	for (uint8_t round = 0; round < ROUNDS; round++) {
		while (__atomic_load_n(&end->memory[LENGTH - 1], __ATOMIC_ACQUIRE) != round)
			sched_yield();
		for (int i = LENGTH - 1; i >= 0; i--)
			assert_true(end->memory[i] == round);
		__atomic_store_n(&end->memory[SEEN_AT], round, __ATOMIC_RELEASE);
	}
	pause();
}

static uint8_t last_seen(const struct end *end)
{
	run_job(end, JOB(IBV_WR_RDMA_READ, 1, .local = SEEN_AT, .remote = SEEN_AT));
	return end->memory[SEEN_AT];
}

RULE(rc_target_that_spins_sees_the_last_byte_last, PATHS)
{
	struct end *end = end_open(f, REQUESTER);
	const pid_t child = start_responder(f, end, spin_on_last_byte);

	for (uint8_t round = 0; round < ROUNDS; round++) {
		memset(end->memory, round, LENGTH);
		run_job(end, JOB(IBV_WR_RDMA_WRITE, LENGTH));
		eventually(last_seen(end) == round);
	}
	kill_child(child);
}

static void spin_for_receive(const struct end *end)
{
	const time_t deadline = time(NULL) + PATIENCE_SECONDS;
	struct ibv_wc wc;

	while (!ibv_poll_cq(end->recv_cq, 1, &wc))
		assert_true(time(NULL) < deadline);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
}

static void receive_one(const struct end *end)
{
	post_receive_at(end, 0, LENGTH);
	spin_for_receive(end);
}

static void reply_to_all_but_the_last(const struct end *end)
{
	post_receive_at(end, 0, 0);
	for (int i = 0; i < EXCHANGES; i++) {
		post_receive_at(end, 0, 0);
		spin_for_receive(end);
		post_job(end, JOB(IBV_WR_SEND, .unsignalled = true));
	}
	spin_for_receive(end);
}

RULE(rc_send_succeeds_though_its_receiver_exits_at_once, PATHS)
{
	struct end *end = end_open(f, REQUESTER);

	for (int round = 0; round < 4; round++) {
		const pid_t child = start_responder(f, end, receive_one);

		run_job(end, JOB(IBV_WR_SEND, round % 2 ? LENGTH : 1));
		expect_success(child);
	}
}

/* Such a receiver's ACK waits for a reply to share its doorbell. */
RULE(rc_send_succeeds_though_a_receiver_that_has_been_replying_exits, PATHS)
{
	struct end *end = end_open(f, REQUESTER);
	const pid_t child = start_responder(f, end, reply_to_all_but_the_last);

	for (int i = 0; i < EXCHANGES; i++) {
		post_receive_at(end, 0, 0);
		post_job(end, JOB(IBV_WR_SEND, .unsignalled = true));
		spin_for_receive(end);
	}
	run_job(end, JOB(IBV_WR_SEND));
	expect_success(child);
}

static void receive_after_a_stop(const struct end *end)
{
	for (int i = 0; i < BACKLOG; i++)
		post_receive_at(end, 0, LENGTH);
	raise(SIGSTOP);
	for (int i = 0; i < BACKLOG; i++)
		spin_for_receive(end);
}

RULE(uc_keeps_a_packet_for_each_receive_of_a_stopped_process, OTHER_PROCESS)
{
	struct end *end = end_open(f, REQUESTER, .type = IBV_QPT_UC, .depth = BACKLOG);
	const pid_t child = start_responder(f, end, receive_after_a_stop);

	assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
	for (int i = 0; i < BACKLOG; i++)
		run_job(end, JOB(IBV_WR_SEND, f->mtu));
	assert_ok(kill(child, SIGCONT));
	expect_success(child);
}

RULE(rc_target_is_still_served_when_its_polls_stop, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);

	for (int round = 0; round < 5; round++) {
		for (int i = 0; i < 200; i++) {
			post_receive_at(c.responder, 0, 0);
			post_job(c.requester, JOB(IBV_WR_SEND));
			expect_completion(c.responder->recv_cq, 0, IBV_WC_SUCCESS);
			expect_completion(c.requester->send_cq, 0, IBV_WC_SUCCESS);
		}
		run_job(c.requester, JOB(IBV_WR_RDMA_READ, END_SIZE));
	}
}

/* How often the threads but this one have been given a CPU, and for how long. */
static uint64_t others_activity(void)
{
	unsigned long long sum = 0, time, turns;
	char own[64];
	glob_t threads;

	snprintf(own, sizeof(own), "/proc/self/task/%d/schedstat", gettid());
	assert_ok(glob("/proc/self/task/*/schedstat", 0, NULL, &threads));
	for (size_t i = 0; i < threads.gl_pathc; i++) {
		FILE *file =
			strcmp(threads.gl_pathv[i], own) ? fopen(threads.gl_pathv[i], "re") : NULL;

		if (!file)
			continue;
		assert_int_equal(fscanf(file, "%llu %*u %llu", &time, &turns), 2);
		sum += time + turns;
		fclose(file);
	}
	globfree(&threads);
	assert_true(sum);
	return sum;
}

static bool stays_quiet(void)
{
	const uint64_t before = others_activity();

	usleep(QUIET_US);
	return others_activity() == before;
}

RULE(rc_wakes_nobody_while_idle, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);

	if (access("/proc/self/schedstat", R_OK))
		skip();
	for (int i = 0; i < 100; i++)
		expect_transfer(c, i % (IBV_WR_RDMA_READ + 1), 9000);
	post_receive_at(c.responder, 0, 1);
	assert_ok(ibv_req_notify_cq(c.responder->recv_cq, false));
	eventually(stays_quiet());
}

RULE(rc_belongs_to_the_parent_after_fork, WIRE_AND_LOOPBACK)
{
	struct connection c = connection_open(f);
	pid_t child;

	post_job(c.requester, JOB(IBV_WR_SEND, LENGTH, .id = 1));
	child = fork_child();
	if (!child) {
		post_job(c.responder, JOB(IBV_WR_RDMA_WRITE, 1));
		expect_completion(c.responder->send_cq, 0, IBV_WC_WR_FLUSH_ERR);
		expect_no_completion(c.requester->recv_cq);
		assert_ok(ibv_destroy_qp(c.requester->qp));
		assert_ok(ibv_destroy_qp(c.responder->qp));
		exit(EXIT_SUCCESS);
	}
	expect_success(child);
	post_receive_at(c.responder, 0, LENGTH);
	expect_completion(c.responder->recv_cq, 0, IBV_WC_SUCCESS);
	expect_completion(c.requester->send_cq, 1, IBV_WC_SUCCESS);
	expect_transfer(c, IBV_WR_RDMA_WRITE, LENGTH);
}
