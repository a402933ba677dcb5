// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The UDP port space: what udaddy and mckey leave untried. */
#include <fcntl.h>

#include "fixture.h"

#define REQUEST_DATA 180
#define REPLY_DATA 136

CASE(private_data_goes_both_ways_up_to_its_limit)
{
	struct rdma_cm_id *listener = new_listener(), *client = routed();
	uint8_t data[REQUEST_DATA + 1];
	struct rdma_conn_param param = { data, sizeof(data), .qp_num = 0x123456 };
	struct rdma_cm_event *event;

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = i + 1;
	assert_fails(rdma_connect(client, &param), EINVAL);
	param.private_data_len = REQUEST_DATA;
	assert_ok(rdma_connect(client, &param));
	event = next_request();
	assert_ptr_equal(event->listen_id, listener);
	assert_int_equal(rdma_get_dst_port(event->id), rdma_get_src_port(client));
	assert_int_equal(event->param.ud.private_data_len, REQUEST_DATA);
	assert_memory_equal(event->param.ud.private_data, data, REQUEST_DATA);

	param.private_data_len = REPLY_DATA + 1;
	assert_fails(rdma_accept(event->id, &param), EINVAL);
	param.private_data_len = REPLY_DATA;
	assert_ok(rdma_accept(event->id, &param));
	assert_fails(rdma_accept(event->id, &param), EINVAL);
	event = expect(clients, RDMA_CM_EVENT_ESTABLISHED, 0);
	assert_int_equal(event->param.ud.qp_num, 0x123456);
	assert_int_equal(event->param.ud.qkey, RDMA_UDP_QKEY);
	assert_int_equal(event->param.ud.private_data_len, REPLY_DATA);
	assert_memory_equal(event->param.ud.private_data, data, REPLY_DATA);
}

CASE(a_rejection_carries_its_reason)
{
	new_listener();
	assert_ok(rdma_connect(routed(), NULL));
	assert_ok(rdma_reject(next_request()->id, "busy", 4));
	assert_string_equal(
		expect(clients, RDMA_CM_EVENT_UNREACHABLE, XR_SIDR_REJECTED)->param.ud.private_data,
		"busy");
}

CASE(a_port_that_is_only_bound_is_unreachable)
{
	assert_ok(rdma_bind_addr(new_id(servers), address(HOST, PORT)));
	assert_ok(rdma_connect(routed(), NULL));
	expect(clients, RDMA_CM_EVENT_UNREACHABLE, XR_SIDR_NO_LISTENER);
}

CASE(a_full_backlog_rejects_and_so_does_the_end_of_a_listener)
{
	struct rdma_cm_id *first = routed(), *second = routed(), *listener;

	assert_ok(rdma_create_id(servers, &listener, NULL, RDMA_PS_UDP));
	listening(listener, 1);
	assert_ok(rdma_connect(first, NULL));
	assert_ok(rdma_connect(second, NULL));
	assert_ptr_equal(expect(clients, RDMA_CM_EVENT_UNREACHABLE, XR_SIDR_REJECTED)->id, second);
	assert_ok(rdma_destroy_id(listener));
	assert_ptr_equal(expect(clients, RDMA_CM_EVENT_UNREACHABLE, XR_SIDR_REJECTED)->id, first);
	assert_false(is_readable(servers, 0));
}

CASE(a_port_has_one_holder_and_low_ones_are_for_root)
{
	new_listener();
	assert_fails(rdma_bind_addr(new_id(servers), address(HOST, PORT)), EADDRINUSE);
	assert_fails(rdma_bind_addr(new_id(servers), address("0.0.0.0", PORT)), EADDRINUSE);
	assert_fails(rdma_bind_addr(new_id(servers), address(HOST, 80)), EACCES);
	assert_fails(rdma_bind_addr(new_id(servers), address("10.0.0.9", PORT)), ENODEV);
}

CASE(an_address_without_a_route_is_an_event)
{
	assert_ok(rdma_resolve_addr(new_id(clients), NULL, address("192.0.2.1", PORT), 1000));
	expect(clients, RDMA_CM_EVENT_ADDR_ERROR, -ENETUNREACH);
}

CASE(events_follow_an_id_to_another_channel)
{
	struct rdma_cm_id *id = new_id(clients);
	struct rdma_cm_event *event;

	assert_ok(rdma_resolve_addr(id, NULL, address(HOST, PORT), 1000));
	assert_ok(rdma_migrate_id(id, servers));
	expect(servers, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
	assert_ok(fcntl(clients->fd, F_SETFL, O_NONBLOCK));
	assert_fails(rdma_get_cm_event(clients, &event), EAGAIN);
}

CASE(an_endpoint_without_a_channel_takes_a_request_and_a_message)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_PASSIVE, .ai_port_space = RDMA_PS_UDP };
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_UD };
	struct rdma_cm_id *listener, *server, *client = routed();
	char buffer[sizeof(struct ibv_grh) + 8];
	struct rdma_addrinfo *info;
	struct rdma_ud_param *peer;
	struct ibv_mr *mr;
	struct ibv_ah *ah;
	struct ibv_wc wc;

	assert_ok(rdma_getaddrinfo(HOST, "7000", &hints, &info));
	assert_ok(rdma_create_ep(&listener, info, NULL, &attr));
	rdma_freeaddrinfo(info);
	assert_ok(rdma_listen(listener, 0));
	assert_ok(rdma_create_qp(client, NULL, &attr));
	assert_ok(rdma_connect(client, NULL));
	assert_ok(rdma_get_request(listener, &server));

	mr = rdma_reg_msgs(server, buffer, sizeof(buffer));
	assert_ok(rdma_post_recv(server, NULL, buffer, sizeof(buffer), mr));
	assert_ok(rdma_accept(server, NULL));
	peer = &expect(clients, RDMA_CM_EVENT_ESTABLISHED, 0)->param.ud;
	ah = ibv_create_ah(client->pd, &peer->ah_attr);
	assert_ok(rdma_post_ud_send(client, NULL, "hello", 6, NULL, IBV_SEND_INLINE, ah,
				    peer->qp_num));
	assert_int_equal(rdma_get_recv_comp(server, &wc), 1);
	assert_string_equal(buffer + sizeof(struct ibv_grh), "hello");
	assert_ok(ibv_destroy_ah(ah));
	assert_ok(rdma_dereg_mr(mr));
	rdma_destroy_qp(client);
	/* In this order, which needs the request's event to have been acknowledged. */
	rdma_destroy_ep(listener);
	rdma_destroy_ep(server);
}

CASE(a_silent_host_delays_neither_its_call_nor_another_id)
{
	struct rdma_cm_id *slow = new_id(servers), *abandoned;

	assert_ok(rdma_create_id(servers, &abandoned, NULL, RDMA_PS_UDP));
	assert_ok(rdma_resolve_addr(abandoned, NULL, address(SILENT_HOST, PORT), 1000 * 1000));
	assert_false(is_readable(servers, 0));
	assert_ok(rdma_connect(routed(), NULL));
	expect(clients, RDMA_CM_EVENT_UNREACHABLE, XR_SIDR_NO_LISTENER);
	assert_ok(rdma_destroy_id(abandoned));
	assert_ok(rdma_resolve_addr(slow, NULL, address(SILENT_HOST, PORT), 100));
	assert_ptr_equal(expect(servers, RDMA_CM_EVENT_ADDR_ERROR, -ETIMEDOUT)->id, slow);
}

CASE(a_child_that_destroys_an_id_leaves_its_parent_the_event)
{
	struct rdma_cm_id *id = new_id(clients);
	pid_t child;

	assert_ok(rdma_resolve_addr(id, NULL, address(HOST, PORT), 1000));
	child = fork_child();
	if (!child)
		_exit(rdma_destroy_id(id));
	expect_success(child);
	expect(clients, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
}

static void *destroy_id(void *id)
{
	return rdma_destroy_id(id) ? NULL : id;
}

CASE(an_id_stays_usable_until_its_events_are_acknowledged)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id, *successor = new_id(clients);
	struct task destroyer;

	assert_ok(rdma_create_id(clients, &id, NULL, RDMA_PS_UDP));
	assert_ok(rdma_resolve_addr(id, address(HOST, PORT), address(HOST, PORT), 1000));
	assert_ok(rdma_get_cm_event(clients, &event));
	destroyer = task_start(destroy_id, id);
	/* Its port is free once the destruction has begun. */
	eventually(!rdma_bind_addr(successor, address(HOST, PORT)));
	assert_ok(rdma_resolve_route(event->id, 1000));
	assert_false(task_has_ended(&destroyer));
	assert_ok(rdma_ack_cm_event(event));
	assert_non_null(task_finish(&destroyer));
	assert_false(is_readable(clients, 0));
}

#define ASKERS 3
#define REQUESTS_EACH 20

/* Every other request is abandoned as soon as it is made. */
static void *ask_repeatedly(void *server)
{
	for (int i = 0; i < REQUESTS_EACH; i++) {
		struct rdma_event_channel *channel = i % 2 ? rdma_create_event_channel() : NULL;
		struct rdma_cm_id *id;

		if (rdma_create_id(channel, &id, NULL, RDMA_PS_UDP) ||
		    rdma_resolve_addr(id, NULL, server, 1000) || rdma_resolve_route(id, 1000) ||
		    rdma_connect(id, NULL) || rdma_destroy_id(id))
			return NULL;
		if (channel)
			rdma_destroy_event_channel(channel);
	}
	return server;
}

CASE(threads_ask_answer_and_destroy_at_once)
{
	struct sockaddr server = *address(HOST, PORT);
	struct task askers[ASKERS];

	new_listener();
	for (int i = 0; i < ASKERS; i++)
		askers[i] = task_start(ask_repeatedly, &server);
	for (int i = 0; i < ASKERS * REQUESTS_EACH; i++) {
		struct rdma_cm_event *event;
		struct rdma_cm_id *request;

		assert_true(is_readable(servers, PATIENCE_SECONDS * 1000));
		assert_ok(rdma_get_cm_event(servers, &event));
		request = event->id;
		assert_ok(rdma_accept(request, NULL));
		assert_ok(rdma_ack_cm_event(event));
		assert_ok(rdma_destroy_id(request));
	}
	for (int i = 0; i < ASKERS; i++)
		assert_non_null(task_finish(&askers[i]));
}

CASE(a_qp_cannot_both_hold_a_port_and_send)
{
	__u32 bound = raw_qp(), sender = raw_qp();

	assert_ok(CALL(XR_BIND, .bind = { .qpn = bound, .families = 1 << XR_IPV4 }));
	assert_int_equal(CALL(XR_MODIFY_QP, .qp = { .qpn = bound, .state = XR_QP_RTS }), EPERM);
	assert_ok(CALL(XR_MODIFY_QP, .qp = { .qpn = sender, .state = XR_QP_RTS }));
	assert_ok(CALL(XR_MODIFY_QP, .qp = { .qpn = sender, .state = XR_QP_RESET }));
	assert_int_equal(CALL(XR_BIND, .bind = { .qpn = sender, .families = 1 << XR_IPV4 }),
			 EINVAL);
}

CASE(a_request_needs_a_port_of_the_senders_own)
{
	assert_int_equal(
		CALL(XR_SEND_SIDR_REQUEST, .sidr = { raw_ah_to(HOST), raw_qp(), .port = PORT }),
		EINVAL);
}

/* A request ID ends in the requester's port, so there are only this many to try. */
CASE(only_the_listener_can_answer_a_request)
{
	struct rdma_cm_id *client = routed(), *server;
	__u32 ah = raw_ah_to(HOST), port = ntohs(rdma_get_src_port(client));

	new_listener();
	assert_ok(rdma_connect(client, NULL));
	server = next_request()->id;
	for (__u32 guess = 0; guess < 1 << 16; guess++)
		assert_int_equal(CALL(XR_SEND_SIDR_REPLY,
				      .sidr = { ah, .request_id = htonl(guess << 16 | port) }),
				 ENOENT);
	assert_ok(rdma_accept(server, NULL));
	expect(clients, RDMA_CM_EVENT_ESTABLISHED, 0);
}

int test_datagrams(void)
{
	const struct CMUnitTest tests[] = {
		TEST(private_data_goes_both_ways_up_to_its_limit),
		TEST(a_rejection_carries_its_reason),
		TEST(a_port_that_is_only_bound_is_unreachable),
		TEST(a_full_backlog_rejects_and_so_does_the_end_of_a_listener),
		TEST(a_port_has_one_holder_and_low_ones_are_for_root),
		TEST(an_address_without_a_route_is_an_event),
		TEST(events_follow_an_id_to_another_channel),
		TEST(an_endpoint_without_a_channel_takes_a_request_and_a_message),
		TEST(a_silent_host_delays_neither_its_call_nor_another_id),
		TEST(a_child_that_destroys_an_id_leaves_its_parent_the_event),
		TEST(an_id_stays_usable_until_its_events_are_acknowledged),
		TEST(threads_ask_answer_and_destroy_at_once),
		TEST(a_qp_cannot_both_hold_a_port_and_send),
		TEST(a_request_needs_a_port_of_the_senders_own),
		TEST(only_the_listener_can_answer_a_request),
	};

	port_space = RDMA_PS_UDP;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
