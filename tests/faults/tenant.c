// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A verbs program that keeps the rules while things happen to it. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "program.h"

#define GROUP "239.7.7.7"
#define LAST_WORDS 100

static struct message message_to(const char *address, uint32_t qpn)
{
	return (struct message){
		.route = { .is_global = true,
			   .port_num = PORT,
			   .grh = { .sgid_index = IPV4_GID_INDEX,
				    .dgid = parse_gid(address),
				    .hop_limit = 64 } },
		.qpn = qpn,
		.qkey = QKEY,
		.length = 64,
	};
}

static void talk_to_self(struct endpoint *endpoint, const char *address)
{
	struct message message = message_to(address, endpoint->qp->qp_num);

	message.seed = mrand48();
	post_receives(endpoint, 1);
	send_message(endpoint, &message);
	expect_message(endpoint, &message);
}

static void use_and_close(const char *address)
{
	struct ibv_context *context = open_first_device();
	struct endpoint *endpoint = endpoint_open(context, .depth = 16 << random_below(6));
	union ibv_gid group = parse_gid(GROUP);

	assert_ok(ibv_attach_mcast(endpoint->qp, &group, 0));
	talk_to_self(endpoint, address);
	assert_ok(ibv_detach_mcast(endpoint->qp, &group, 0));
	assert_ok(run_deferred());
	assert_ok(ibv_close_device(context));
}

static void churn(char **arguments)
{
	unsigned long rounds = 0;

	do {
		use_and_close(arguments[0]);
		if (!rounds++)
			puts("churning");
	} while (!was_cued());
	printf("%lu rounds\n", rounds);
}

static void massacre(char **arguments)
{
	kill_children(number(arguments[1]), use_and_close, arguments[0]);
}

/* Ends with a child that outlives it, and must keep nothing of its parent's alive. */
static void forks(char **arguments)
{
	struct ibv_context *context = open_first_device();
	struct endpoint *endpoint = endpoint_open(context);
	struct message message = message_to(arguments[0], endpoint->qp->qp_num);
	pid_t child;

	for (; message.seed < 6; message.seed++) {
		post_receives(endpoint, 1);
		post_send(endpoint, &message);
		child = fork_child();
		if (!child && message.seed % 3 == 0)
			execlp("true", "true", NULL);
		if (!child && message.seed % 3 == 1)
			use_and_close(arguments[0]);
		if (!child)
			exit(0);
		expect_success(child);
		expect_completion(endpoint->send_cq, message.seed, IBV_WC_SUCCESS);
		expect_message(endpoint, &message);
		expect_no_completion(endpoint->recv_cq);
	}
	child = fork();
	if (child)
		printf("child %d\n", child);
	else
		sleep(2 * PATIENCE_SECONDS);
}

/* A stream for `traffic receive`. Only its last send is signalled, and then it dies at once. */
static void last_words(char **arguments)
{
	struct endpoint *endpoint = endpoint_open(open_first_device(), .depth = 2 * LAST_WORDS);
	struct message message = message_to(arguments[0], number(arguments[1]));
	struct send_request request;

	message.with_immediate = true;
	prepare_send(endpoint, &message, &request);
	for (int count = 0; count <= LAST_WORDS; count++) {
		message.seed = request.wr.imm_data = count;
		message.length = count < LAST_WORDS ? message.length : 0;
		fill_payload(endpoint->slots[count], &message);
		request.sge[0] = slot_sge(endpoint, count, 0, message.length);
		request.wr.send_flags = message.length ? 0 : IBV_SEND_SIGNALED;
		assert_ok(try_post_send(endpoint, &request));
	}
	expect_completion(endpoint->send_cq, request.wr.wr_id, IBV_WC_SUCCESS);
	_exit(0);
}

static void *sleep_on_channel(void *channel)
{
	struct ibv_cq *cq;
	void *unused;

	while (!ibv_get_cq_event(channel, &cq, &unused))
		ibv_ack_cq_events(cq, 1);
	return NULL;
}

static void lose_port(char **arguments)
{
	struct ibv_context *context = open_first_device();
	struct endpoint *endpoint = endpoint_open(context);
	struct message message = message_to(arguments[0], endpoint->qp->qp_num);
	struct send_request request;
	pthread_t sleeper;

	prepare_send(endpoint, &message, &request);
	post_receives(endpoint, 1);
	assert_ok(ibv_req_notify_cq(endpoint->recv_cq, 0));
	assert_ok(pthread_create(&sleeper, NULL, sleep_on_channel, endpoint->channel));
	puts("waiting");

	expect_event(context, IBV_EVENT_DEVICE_FATAL);
	assert_ok(pthread_join(sleeper, NULL));
	expect_completion(endpoint->recv_cq, 0, IBV_WC_WR_FLUSH_ERR);
	if (!try_post_send(endpoint, &request))
		expect_completion(endpoint->send_cq, 0, IBV_WC_WR_FLUSH_ERR);
	assert_refused(ibv_create_ah(endpoint->pd, &message.route), EIO);
	assert_ok(run_deferred());
	assert_ok(ibv_close_device(context));
}

static void destroy_on_cue(char **arguments)
{
	struct endpoint *endpoint = endpoint_open(open_first_device());
	struct message message = message_to(arguments[0], 0);
	struct ibv_ah *ah = ibv_create_ah(endpoint->pd, &message.route);

	assert_non_null(ah);
	await_cue("ready");
	assert_ok(ibv_destroy_ah(ah));
	talk_to_self(endpoint, arguments[0]);
}

/* Has the service replaced while it can open no descriptor; a limit of 0 is the lowest free. */
static void starve(char **arguments)
{
	struct ibv_context *context = open_first_device();
	struct endpoint *endpoints[] = { endpoint_open(context), endpoint_open(context) };
	struct rlimit files;
	int lowest_free = dup(STDOUT_FILENO);

	close(lowest_free);
	assert_ok(getrlimit(RLIMIT_NOFILE, &files));
	assert_ok(setrlimit(
		RLIMIT_NOFILE,
		&(struct rlimit){ number(arguments[1]) ?: (rlim_t)lowest_free, files.rlim_max }));
	await_cue("starved");
	assert_ok(setrlimit(RLIMIT_NOFILE, &files));
	for (size_t i = 0; i < ARRAY_SIZE(endpoints); i++) {
		endpoint_restart(endpoints[i], IBV_QPS_RTS);
		talk_to_self(endpoints[i], arguments[0]);
	}
	discard_events(context);
	puts("fed");
	expect_event(context, IBV_EVENT_GID_CHANGE);
}

static void *talk_on_cue(void *address)
{
	struct endpoint *endpoint = endpoint_open(open_first_device());

	await_cue("alone");
	talk_to_self(endpoint, address);
	return NULL;
}

static void say_slowly(void *line)
{
	usleep(200000);
	puts(line);
}

static void end_main_thread_alone(char **arguments __attribute__((unused)))
{
	pthread_key_t key;

	open_first_device();
	assert_ok(pthread_key_create(&key, say_slowly));
	assert_ok(pthread_setspecific(key, "destructor ran"));
	pthread_exit(NULL);
}

static void end_main_thread(char **arguments)
{
	pthread_t other;

	open_first_device();
	assert_ok(pthread_create(&other, NULL, talk_on_cue, arguments[0]));
	pthread_exit(NULL);
}

/* The numbers then go to files that are always readable, which must stay as they are. */
static void close_everything(char **arguments)
{
	const int first = STDERR_FILENO + 1, count = number(arguments[0]);
	struct ibv_context *context = open_first_device();

	endpoint_open(context);
	closefrom(first);
	for (int i = 0; i < count; i++)
		assert_int_equal(memfd_create("mine", 0), first + i);
	await_cue("closed");
	ibv_close_device(context);
	for (int i = 0; i < count; i++)
		assert_int_equal(lseek(first + i, 0, SEEK_END), 0);
	_exit(0);
}

/* Holds so many handles, to each address of a range in turn. */
static void hold_handles(char **arguments)
{
	struct endpoint *endpoint = endpoint_open(open_first_device());
	struct message message = message_to(arguments[1], 0);
	uint8_t *last_byte = &message.route.grh.dgid.raw[15], first = *last_byte;

	for (uint32_t count = 0; count < number(arguments[0]); count++) {
		*last_byte = first + count % number(arguments[2]);
		assert_non_null(ibv_create_ah(endpoint->pd, &message.route));
	}
	await_cue("holding");
}

/* Prints "from QPN" whenever the sender changes. */
static void witness(char **arguments __attribute__((unused)))
{
	struct endpoint *endpoint = open_target(DEFAULT_DEPTH);
	uint32_t last = 0;
	struct ibv_wc wc;

	printf("qpn %u\n", endpoint->qp->qp_num);
	for (bool more = true; more; usleep(1000)) {
		more = !was_cued();
		while (ibv_poll_cq(endpoint->recv_cq, 1, &wc) == 1) {
			assert_int_equal(wc.status, IBV_WC_SUCCESS);
			if (wc.src_qp != last)
				printf("from %u\n", wc.src_qp);
			last = wc.src_qp;
			assert_ok(try_post_receive(endpoint, wc.wr_id, SLOT_SIZE));
		}
	}
}

const struct mode modes[] = {
	{ "churn", churn, 1, "OWN-ADDRESS" },
	{ "massacre", massacre, 2, "OWN-ADDRESS COUNT" },
	{ "forks", forks, 1, "OWN-ADDRESS" },
	{ "last-words", last_words, 2, "ADDRESS QPN" },
	{ "lose-port", lose_port, 1, "OWN-ADDRESS" },
	{ "destroy", destroy_on_cue, 1, "OWN-ADDRESS" },
	{ "starve", starve, 2, "OWN-ADDRESS LIMIT" },
	{ "end-main", end_main_thread, 1, "OWN-ADDRESS" },
	{ "end-alone", .run = end_main_thread_alone },
	{ "close-all", close_everything, 1, "REOPENED" },
	{ "hold", hold_handles, 3, "COUNT FIRST-ADDRESS ADDRESSES" },
	{ "witness", .run = witness },
	{ 0 },
};
