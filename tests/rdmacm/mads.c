/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A program that drafts the TCP port space's MADs itself, truly and falsely. */
#include "fixture.h"

#define ROUNDS 300
#define MADS_A_ROUND 12

/* One end, made without the library. Nobody reads its mailbox. */
struct rogue {
	struct xr_cm_message message;
	__be32 id;
};

static int destroy_mailbox(void *qpn)
{
	return CALL(XR_DESTROY_QP, .number = (uintptr_t)qpn);
}

static struct rogue new_rogue(__u32 ah)
{
	const __u32 qpn = raw_qp();

	assert_ok(CALL(XR_BIND_TCP, .bind = { .qpn = qpn, .families = 1 << XR_IPV4 }));
	return (struct rogue){ .message = { .qpn = qpn, .ah = ah, .port = PORT } };
}

static struct xr_mad request_of(const struct rogue *rogue)
{
	return (struct xr_mad){ .attribute = htons(XR_CM_REQUEST),
				.request = { .qpn24_responder_resources8 =
						     htonl(rogue->message.qpn << 8),
					     .mtu4_unused1_rnr_retries3 = IBV_MTU_256 << 4 } };
}

static int send_as(struct rogue *rogue, struct xr_mad mad)
{
	const int error = call_with_mad(rogue->message, &mad);

	rogue->id = rogue->id ?: answered;
	return error;
}

static struct rogue rogue_for_the_case(void)
{
	struct rogue rogue = new_rogue(raw_ah_to(HOST));

	defer(destroy_mailbox, (void *)(uintptr_t)rogue.message.qpn);
	return rogue;
}

CASE(a_request_comes_from_the_senders_own_port_whatever_it_says)
{
	struct rogue rogue = rogue_for_the_case(), unbound = rogue;
	const __u16 port = answered;
	struct xr_mad request = request_of(&rogue);

	new_listener();
	unbound.message.qpn = raw_qp();
	assert_int_equal(send_as(&unbound, request), EINVAL);
	request.request.ip.source_port = htons(80);
	assert_ok(send_as(&rogue, request));
	assert_int_equal(ntohs(rdma_get_dst_port(next_request()->id)), port);
}

CASE(a_repeated_or_unsound_request_makes_no_event)
{
	struct rogue rogue = rogue_for_the_case(), other = rogue_for_the_case();
	struct xr_mad unsound = request_of(&other);

	new_listener();
	assert_ok(send_as(&rogue, request_of(&rogue)));
	assert_ok(send_as(&rogue, request_of(&rogue)));
	unsound.request.mtu4_unused1_rnr_retries3 = 7 << 4;
	assert_ok(send_as(&other, unsound));
	unsound = request_of(&other);
	unsound.request.timeout5_transport2_flow_control1 = htonl(1 << 1);
	assert_ok(send_as(&other, unsound));
	assert_int_equal(next_request()->param.conn.qp_num, rogue.message.qpn);
	/* Its request is the next, as a mailbox keeps the order. */
	expect_traffic(connected());
}

CASE(only_the_listener_can_accept_or_reject_a_connection)
{
	struct rogue asker = rogue_for_the_case(), bystander = asker;
	struct xr_mad answer = { .attribute = htons(XR_CM_REPLY) };

	new_listener();
	assert_ok(send_as(&asker, request_of(&asker)));
	answer.receiver_id = asker.id;
	answer.reply.qpn = htonl(asker.message.qpn << 8);
	bystander.message.qpn = raw_qp();
	assert_int_equal(send_as(&bystander, answer), ENOENT);
	answer.attribute = htons(XR_CM_REJECT);
	assert_int_equal(send_as(&bystander, answer), EINVAL);
	bystander.message.qpn = 0;
	assert_int_equal(send_as(&bystander, answer), ENOENT);
	assert_ok(rdma_reject(next_request()->id, NULL, 0));
}

CASE(a_requester_cannot_reply_even_once_it_has_passed_its_port_on)
{
	struct rogue rogue = rogue_for_the_case();
	const struct xr_mad reply = { .attribute = htons(XR_CM_REPLY),
				      .reply.qpn = htonl(rogue.message.qpn << 8) };
	const __u32 heir = raw_qp();

	defer(destroy_mailbox, (void *)(uintptr_t)heir);
	assert_int_equal(send_as(&rogue, request_of(&rogue)), ECONNREFUSED);
	assert_int_equal(send_as(&rogue, reply), EINVAL);
	assert_ok(CALL(XR_LISTEN, .listen = { .qpn = rogue.message.qpn, .heir = heir }));
	assert_int_equal(send_as(&rogue, reply), EINVAL);
}

CASE(a_socket_is_proof_only_for_its_own_port)
{
	const union xr_arguments low = {
		.bind = { .qpn = raw_qp(), .port = 80, .families = 1 << XR_IPV4 }
	};
	const int fd = socket(AF_INET, SOCK_DGRAM, 0);

	assert_int_equal(call_with_socket(XR_BIND_TCP, low, fd), EACCES);
	assert_ok(bind(fd, address(HOST, PORT), sizeof(struct sockaddr_in)));
	assert_int_equal(call_with_socket(XR_BIND_TCP, low, fd), EACCES);
	close(fd);
}

/* rdmacm.bats captures this, to see whose GUID goes out. */
CASE(a_withdrawal_may_name_any_guid)
{
	struct rogue rogue = rogue_for_the_case();

	new_listener();
	assert_ok(send_as(&rogue, request_of(&rogue)));
	next_request();
	assert_ok(send_as(&rogue, (struct xr_mad){ .attribute = htons(XR_CM_REJECT),
						   .reject = { .info_length = 8 << 1,
							       .reason = htons(XR_REJECT_TIMEOUT),
							       .info = "another" } }));
	expect(servers, RDMA_CM_EVENT_REJECTED, XR_REJECT_TIMEOUT);
}

/* rdmacm.bats runs this on a slow link too, and counts the frames. */
CASE(requests_and_farewells_in_a_loop)
{
	struct rogue rogue = new_rogue(raw_ah_to(PEER_HOST));
	int sent = 0;

	defer(destroy_mailbox, (void *)(uintptr_t)rogue.message.qpn);
	for (int round = 0; round < ROUNDS; round++) {
		const int error = send_as(&rogue, request_of(&rogue));

		assert_true(!error || error == EAGAIN);
		sent += !error;
		assert_ok(CALL(XR_END_CM, .cm = rogue.message));
	}
	print_message("sent %d of %d\n", sent, ROUNDS);
}

static struct xr_mad random_mad(const struct rogue *rogue, bool first)
{
	struct xr_mad mad = request_of(rogue);

	if (!first) {
		mad.attribute = htons(XR_CM_REQUEST - 1 + lrand48() % 11);
		mad.receiver_id = lrand48() % 2 ? 0 : mrand48();
	}
	for (long changes = lrand48() % 2 ? 0 : lrand48() % 32; changes; changes--)
		((uint8_t *)&mad)[lrand48() % sizeof(mad)] = lrand48();
	/* To name the QP of the connection beside it would rightly end that. */
	if (mad.attribute == htons(XR_CM_REQUEST))
		mad.request.qpn24_responder_resources8 =
			htonl(rogue->message.qpn << 8 | (uint8_t)lrand48());
	return mad;
}

/* Answers or drops what the fuzzer's requests have led to. Returns how many those were. */
static unsigned int serve_fuzzer(struct rdma_event_channel *channel, __u32 qpn)
{
	unsigned int requests = 0;
	struct rdma_cm_event *event;

	while (is_readable(channel, 0) && !rdma_get_cm_event(channel, &event)) {
		struct rdma_cm_id *id = event->id;
		const bool is_request = event->event == RDMA_CM_EVENT_CONNECT_REQUEST;

		assert_ok(rdma_ack_cm_event(event));
		if (!is_request)
			continue;
		requests++;
		if (lrand48() % 2)
			rdma_accept(id, &(struct rdma_conn_param){ .qp_num = qpn });
		else if (lrand48() % 2)
			rdma_reject(id, NULL, 0);
		assert_ok(rdma_destroy_id(id));
	}
	return requests;
}

CASE(random_mads_harm_neither_a_listener_nor_a_connection)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	const __u32 ah = raw_ah_to(HOST), qpn = raw_qp();
	const long rounds = ROUNDS * strtol(getenv("FUZZ_SCALE") ?: "1", NULL, 0);
	unsigned int requests = 0;
	struct rdma_cm_id *target;
	struct ends ends;

	srand48(strtol(getenv("SEED") ?: "1", NULL, 0));
	new_listener();
	ends = connected();
	assert_ok(rdma_create_id(channel, &target, NULL, RDMA_PS_TCP));
	assert_ok(rdma_bind_addr(target, address(HOST, PORT + 1)));
	assert_ok(rdma_listen(target, 4));
	for (int round = 0; round < rounds || requests < rounds / 4; round++) {
		struct rogue rogue = new_rogue(ah);

		rogue.message.port = PORT + 1;
		for (int i = 0; i < MADS_A_ROUND; i++) {
			assert_in_range(send_as(&rogue, random_mad(&rogue, !i)), 0, ECONNREFUSED);
			requests += serve_fuzzer(channel, qpn);
		}
		assert_in_set(CALL(XR_END_CM, .cm = rogue.message), ((uintmax_t[]){ 0, EINVAL }),
			      2);
		assert_ok(CALL(XR_DESTROY_QP, .number = rogue.message.qpn));
		assert_in_range(round, 0, 100 * rounds);
	}
	assert_ok(rdma_destroy_id(target));
	rdma_destroy_event_channel(channel);
	assert_false(is_readable(servers, 0) || is_readable(clients, 0));
	expect_traffic(ends);
	expect_traffic(connected());
}

int test_mads(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_request_comes_from_the_senders_own_port_whatever_it_says),
		TEST(a_repeated_or_unsound_request_makes_no_event),
		TEST(only_the_listener_can_accept_or_reject_a_connection),
		TEST(a_requester_cannot_reply_even_once_it_has_passed_its_port_on),
		TEST(a_socket_is_proof_only_for_its_own_port),
		TEST(a_withdrawal_may_name_any_guid),
		TEST(requests_and_farewells_in_a_loop),
		TEST(random_mads_harm_neither_a_listener_nor_a_connection),
	};

	port_space = RDMA_PS_TCP;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
