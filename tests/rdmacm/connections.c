/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The TCP port space: what rping and its kin leave untried. */
#include "fixture.h"

#define REQUEST_DATA 56
#define REPLY_DATA 196
#define REJECT_DATA 148

static struct ibv_qp_attr attributes_of(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	assert_ok(ibv_query_qp(id->qp, &attr, ~0, &init));
	return attr;
}

static struct rdma_cm_id *asking(void)
{
	struct rdma_cm_id *id = with_qp(routed());

	assert_ok(rdma_connect(id, NULL));
	return id;
}

static void expect_data(const struct rdma_cm_event *event, const void *data, size_t length)
{
	assert_int_equal(event->param.conn.private_data_len, length);
	assert_memory_equal(event->param.conn.private_data, data, length);
}

CASE(a_connection_carries_private_data_up_to_its_limits)
{
	struct rdma_cm_id *listener = new_listener(), *client = with_qp(routed());
	uint8_t data[REPLY_DATA + 1];
	struct rdma_conn_param param = { .private_data = data,
					 .private_data_len = REQUEST_DATA + 1 };
	struct rdma_cm_event *event;

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = i + 1;
	assert_fails(rdma_connect(client, &param), EINVAL);
	param.private_data_len = REQUEST_DATA;
	assert_ok(rdma_connect(client, &param));
	event = next_request();
	assert_ptr_equal(event->listen_id, listener);
	assert_int_equal(rdma_get_dst_port(event->id), rdma_get_src_port(client));
	assert_int_equal(event->param.conn.qp_num, client->qp->qp_num);
	expect_data(event, data, REQUEST_DATA);

	param.private_data_len = REPLY_DATA + 1;
	assert_fails(rdma_accept(with_qp(event->id), &param), EINVAL);
	param.private_data_len = REPLY_DATA;
	assert_ok(rdma_accept(event->id, &param));
	assert_fails(rdma_accept(event->id, &param), EINVAL);
	expect_data(expect(clients, RDMA_CM_EVENT_ESTABLISHED, 0), data, REPLY_DATA);
}

CASE(the_qps_get_the_terms_that_were_agreed)
{
	struct rdma_conn_param asked = { .responder_resources = 200,
					 .initiator_depth = 8,
					 .retry_count = 5,
					 .rnr_retry_count = 4 };
	struct rdma_conn_param granted = { .responder_resources = 3,
					   .initiator_depth = RDMA_MAX_INIT_DEPTH,
					   .rnr_retry_count = 6 };
	struct rdma_cm_id *client = new_id(clients);
	struct ibv_qp_attr near, far;
	struct rdma_cm_event *event;

	new_listener();
	assert_ok(rdma_set_option(client, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &(uint8_t){ 32 }, 1));
	assert_ok(rdma_set_option(client, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT,
				  &(uint8_t){ 19 }, 1));
	assert_fails(rdma_connect(with_qp(route(client)), &asked), EINVAL);
	asked.responder_resources = 2;
	assert_ok(rdma_connect(client, &asked));
	event = next_request();
	assert_int_equal(event->param.conn.responder_resources, 8);
	assert_int_equal(event->param.conn.initiator_depth, 2);
	assert_ok(rdma_accept(with_qp(event->id), &granted));
	expect(clients, RDMA_CM_EVENT_ESTABLISHED, 0);

	near = attributes_of(client);
	far = attributes_of(event->id);
	assert_true(near.max_rd_atomic == 3 && far.max_dest_rd_atomic == 3);
	assert_true(near.max_dest_rd_atomic == 2 && far.max_rd_atomic == 2);
	assert_true(near.retry_cnt == 5 && far.retry_cnt == 5);
	assert_true(near.rnr_retry == 6 && far.rnr_retry == 4);
	assert_true(near.timeout == 19 && far.timeout == 19);
	assert_true(near.ah_attr.grh.traffic_class == 32 && far.ah_attr.grh.traffic_class == 32);
	assert_true(near.sq_psn == far.rq_psn && near.rq_psn == far.sq_psn);
}

CASE(a_rejected_request_gets_the_data_and_a_flushed_qp)
{
	const char data[REJECT_DATA + 1] = "busy";
	struct rdma_cm_id *client, *server;

	new_listener();
	client = asking();
	server = next_request()->id;
	assert_fails(rdma_reject(server, data, sizeof(data)), EINVAL);
	assert_ok(rdma_reject(server, data, REJECT_DATA));
	expect_data(expect(clients, RDMA_CM_EVENT_REJECTED, XR_REJECT_BY_PROGRAM), data,
		    REJECT_DATA);
	assert_int_equal(attributes_of(client).qp_state, IBV_QPS_ERR);
	assert_ok(rdma_disconnect(client));
}

CASE(each_port_space_has_its_own_ports)
{
	struct rdma_cm_id *datagrams;

	assert_ok(rdma_create_id(servers, &datagrams, NULL, RDMA_PS_UDP));
	defer(rdma_destroy_id, listening(datagrams, 0));
	assert_ok(rdma_bind_addr(new_id(servers), address(HOST, PORT)));
	assert_fails(rdma_bind_addr(new_id(servers), address("0.0.0.0", PORT)), EADDRINUSE);
	assert_fails(rdma_bind_addr(new_id(servers), address(HOST, 80)), EACCES);
	asking();
	expect(clients, RDMA_CM_EVENT_REJECTED, XR_REJECT_NO_LISTENER);
}

static struct rdma_cm_id *reusing(void)
{
	struct rdma_cm_id *id = new_id(clients);

	assert_ok(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &(int){ true },
				  sizeof(int)));
	return id;
}

CASE(ids_that_reuse_an_address_connect_from_one_port_on_which_none_can_listen)
{
	struct rdma_cm_id *sharers[] = { reusing(), reusing() };

	assert_ok(rdma_bind_addr(sharers[0], address(HOST, PORT + 1)));
	assert_ok(rdma_bind_addr(sharers[1], address("0.0.0.0", PORT + 1)));
	assert_fails(rdma_bind_addr(new_id(clients), address(HOST, PORT + 1)), EADDRINUSE);
	assert_fails(rdma_listen(sharers[0], 0), EADDRINUSE);
	assert_ok(rdma_migrate_id(listening(reusing(), 0), servers));
	assert_fails(rdma_bind_addr(reusing(), address(HOST, PORT)), EADDRINUSE);
	for (size_t i = 0; i < ARRAY_SIZE(sharers); i++) {
		struct ends ends = connected_from(route(sharers[i]));

		assert_int_equal(ntohs(rdma_get_dst_port(ends.server)), PORT + 1);
		expect_traffic(ends);
	}
}

CASE(each_address_has_its_own_listener_on_a_port)
{
	struct rdma_cm_id *other = new_id(servers), *listener;

	assert_ok(rdma_bind_addr(other, address(OTHER_ADDRESS, PORT)));
	assert_ok(rdma_listen(other, 0));
	listener = new_listener();
	asking();
	assert_ptr_equal(next_request()->listen_id, listener);
	assert_ok(rdma_connect(with_qp(route_to(new_id(clients), OTHER_ADDRESS)), NULL));
	assert_ptr_equal(next_request()->listen_id, other);
}

CASE(a_full_backlog_leaves_a_request_to_be_repeated_and_the_end_of_a_listener_rejects)
{
	struct rdma_cm_id *other = new_id(clients), *first, *last, *listener;

	assert_ok(rdma_create_id(servers, &listener, NULL, RDMA_PS_TCP));
	listening(listener, 1);
	first = asking();
	asking();
	/* An answer to that would come before this one. */
	assert_ok(rdma_bind_addr(other, address(OTHER_ADDRESS, PORT)));
	assert_ok(rdma_listen(other, 0));
	last = with_qp(route_to(new_id(clients), OTHER_ADDRESS));
	assert_ok(rdma_connect(last, NULL));
	assert_ok(rdma_reject(expect(clients, RDMA_CM_EVENT_CONNECT_REQUEST, 0)->id, NULL, 0));
	assert_ptr_equal(expect(clients, RDMA_CM_EVENT_REJECTED, XR_REJECT_BY_PROGRAM)->id, last);

	assert_ok(rdma_destroy_id(listener));
	assert_ptr_equal(expect(clients, RDMA_CM_EVENT_REJECTED, XR_REJECT_BY_PROGRAM)->id, first);
	assert_false(is_readable(clients, 0));
}

CASE(a_listener_on_any_address_and_port_is_found_at_the_one_that_it_shows)
{
	struct rdma_cm_id *listener = new_id(servers), *client = new_id(clients);
	uint16_t port;

	assert_ok(rdma_bind_addr(listener, address("0.0.0.0", 0)));
	assert_ok(rdma_listen(listener, 0));
	port = ntohs(rdma_get_src_port(listener));
	assert_ok(rdma_resolve_addr(client, NULL, address(OTHER_ADDRESS, port), 1000));
	expect(clients, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
	assert_ok(rdma_resolve_route(client, 1000));
	expect(clients, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
	assert_memory_equal(rdma_get_local_addr(connected_from(client).server),
			    address(OTHER_ADDRESS, port), sizeof(struct sockaddr_in));
}

CASE(the_end_of_a_channel_ends_the_ids_that_are_left_on_it)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *listener = listening(new_id(channel), 0), *unanswered;
	struct ends ends = { .client = asking() };

	ends.server = with_qp(expect(channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0)->id);
	assert_ok(rdma_accept(ends.server, NULL));
	expect(clients, RDMA_CM_EVENT_ESTABLISHED, 0);
	expect(channel, RDMA_CM_EVENT_ESTABLISHED, 0);
	unanswered = asking();
	assert_true(is_readable(channel, PATIENCE_SECONDS * 1000));

	rdma_destroy_event_channel(channel);
	assert_ptr_equal(expect(clients, RDMA_CM_EVENT_REJECTED, XR_REJECT_BY_PROGRAM)->id,
			 unanswered);
	assert_ptr_equal(expect(clients, RDMA_CM_EVENT_DISCONNECTED, 0)->id, ends.client);
	assert_fails(rdma_listen(listener, 0), EINVAL);
	new_listener();
}

CASE(a_connection_outlives_its_listener_whose_port_is_free_at_once)
{
	struct rdma_cm_id *listener;
	struct rdma_cm_event *event;
	struct ends ends;

	assert_ok(rdma_create_id(servers, &listener, NULL, RDMA_PS_TCP));
	listening(listener, 0);
	ends.client = asking();
	assert_ok(rdma_get_cm_event(servers, &event));
	ends.server = event->id;
	defer(rdma_destroy_id, ends.server);
	assert_ok(rdma_ack_cm_event(event));
	assert_ok(rdma_destroy_id(listener));
	new_listener();
	assert_ok(rdma_accept(with_qp(ends.server), NULL));
	expect(clients, RDMA_CM_EVENT_ESTABLISHED, 0);
	expect_traffic(ends);
}

CASE(a_disconnection_reaches_both_ends_and_is_followed_by_time_wait)
{
	struct ends ends;

	new_listener();
	ends = connected();
	assert_ok(rdma_disconnect(ends.server));
	assert_int_equal(attributes_of(ends.server).qp_state, IBV_QPS_ERR);
	expect(clients, RDMA_CM_EVENT_DISCONNECTED, 0);
	expect(servers, RDMA_CM_EVENT_DISCONNECTED, 0);
	assert_ok(rdma_disconnect(ends.client));
	expect(clients, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
	expect(servers, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
}

/* Without a QP of its own, and with nothing left to release. Its QP number is a spare one. */
static struct rdma_cm_id *asking_briefly(void)
{
	struct rdma_cm_id *id;

	assert_ok(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
	assert_ok(rdma_resolve_addr(id, NULL, address(HOST, PORT), 1000));
	assert_ok(rdma_resolve_route(id, 1000));
	assert_ok(rdma_migrate_id(id, clients));
	assert_ok(rdma_connect(id, &(struct rdma_conn_param){ .qp_num = raw_qp() }));
	return id;
}

static void expect_response(void)
{
	struct rdma_cm_event *event;

	assert_true(is_readable(clients, PATIENCE_SECONDS * 1000));
	assert_ok(rdma_get_cm_event(clients, &event));
	assert_int_equal(event->event, RDMA_CM_EVENT_CONNECT_RESPONSE);
	assert_ok(rdma_ack_cm_event(event));
}

CASE(a_requester_that_is_destroyed_withdraws_its_request)
{
	struct rdma_cm_id *server;

	new_listener();
	assert_ok(rdma_destroy_id(asking_briefly()));
	server = next_request()->id;
	assert_ptr_equal(expect(servers, RDMA_CM_EVENT_REJECTED, XR_REJECT_TIMEOUT)->id, server);
	assert_fails(rdma_accept(server, NULL), EINVAL);
}

CASE(a_requester_with_its_own_qp_establishes_and_its_destruction_disconnects)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR };
	struct rdma_cm_id *client, *server;
	int mask;

	new_listener();
	client = asking_briefly();
	assert_fails(rdma_establish(client), EINVAL);
	server = with_qp(next_request()->id);
	assert_ok(rdma_accept(server, NULL));
	expect_response();
	assert_ok(rdma_init_qp_attr(client, &attr, &mask));
	assert_int_equal(attr.dest_qp_num, server->qp->qp_num);
	assert_false(is_readable(servers, 0));
	assert_ok(rdma_establish(client));
	expect(servers, RDMA_CM_EVENT_ESTABLISHED, 0);
	assert_ok(rdma_destroy_id(client));
	expect(servers, RDMA_CM_EVENT_DISCONNECTED, 0);
}

CASE(a_requester_can_reject_the_reply)
{
	struct rdma_cm_id *client;

	new_listener();
	client = asking_briefly();
	defer(rdma_destroy_id, client);
	assert_ok(rdma_accept(with_qp(next_request()->id), NULL));
	expect_response();
	assert_ok(rdma_reject(client, NULL, 0));
	expect(servers, RDMA_CM_EVENT_REJECTED, XR_REJECT_BY_PROGRAM);
}

CASE(an_acceptor_that_goes_before_it_is_established_rejects)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *server;

	new_listener();
	defer(rdma_destroy_id, asking_briefly());
	assert_ok(rdma_get_cm_event(servers, &event));
	server = event->id;
	assert_ok(rdma_ack_cm_event(event));
	assert_ok(rdma_accept(server, &(struct rdma_conn_param){ .qp_num = raw_qp() }));
	assert_ok(rdma_destroy_id(server));
	expect_response();
	expect(clients, RDMA_CM_EVENT_REJECTED, XR_REJECT_BY_PROGRAM);
}

CASE(a_reply_from_a_qp_that_is_connected_already_ends_both_connections)
{
	struct rdma_cm_id *second;
	struct ends first;

	new_listener();
	first = connected();
	second = asking();
	assert_ok(rdma_accept(next_request()->id,
			      &(struct rdma_conn_param){ .qp_num = first.server->qp->qp_num }));
	assert_ptr_equal(expect(clients, RDMA_CM_EVENT_REJECTED, XR_REJECT_STALE)->id, second);
	assert_ptr_equal(expect(clients, RDMA_CM_EVENT_DISCONNECTED, 0)->id, first.client);
}

CASE(an_acceptor_that_has_heard_data_need_not_wait)
{
	struct rdma_cm_id *server;

	new_listener();
	asking();
	server = with_qp(next_request()->id);
	assert_ok(rdma_accept(server, NULL));
	assert_ok(rdma_notify(server, IBV_EVENT_COMM_EST));
	expect(servers, RDMA_CM_EVENT_ESTABLISHED, 0);
	assert_fails(rdma_notify(server, IBV_EVENT_COMM_EST), EISCONN);
}

CASE(a_synchronous_request_that_is_rejected_fails_as_a_socket_would)
{
	struct rdma_cm_id *id = new_id(NULL);

	assert_ok(rdma_resolve_addr(id, NULL, address(HOST, PORT), 1000));
	assert_ok(rdma_resolve_route(id, 1000));
	assert_fails(rdma_connect(with_qp(id), NULL), ECONNREFUSED);
}

CASE(a_request_names_a_qp_of_its_users)
{
	new_listener();
	assert_fails(rdma_connect(routed(), &(struct rdma_conn_param){ .qp_num = XR_GSI_QPN }),
		     EPERM);
	assert_fails(rdma_connect(routed(), &(struct rdma_conn_param){ .qp_num = 17 }), EPERM);
}

int test_connections(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_connection_carries_private_data_up_to_its_limits),
		TEST(the_qps_get_the_terms_that_were_agreed),
		TEST(a_rejected_request_gets_the_data_and_a_flushed_qp),
		TEST(each_port_space_has_its_own_ports),
		TEST(ids_that_reuse_an_address_connect_from_one_port_on_which_none_can_listen),
		TEST(each_address_has_its_own_listener_on_a_port),
		TEST(a_full_backlog_leaves_a_request_to_be_repeated_and_the_end_of_a_listener_rejects),
		TEST(a_listener_on_any_address_and_port_is_found_at_the_one_that_it_shows),
		TEST(the_end_of_a_channel_ends_the_ids_that_are_left_on_it),
		TEST(a_connection_outlives_its_listener_whose_port_is_free_at_once),
		TEST(a_disconnection_reaches_both_ends_and_is_followed_by_time_wait),
		TEST(a_requester_that_is_destroyed_withdraws_its_request),
		TEST(a_requester_with_its_own_qp_establishes_and_its_destruction_disconnects),
		TEST(a_requester_can_reject_the_reply),
		TEST(an_acceptor_that_goes_before_it_is_established_rejects),
		TEST(a_reply_from_a_qp_that_is_connected_already_ends_both_connections),
		TEST(an_acceptor_that_has_heard_data_need_not_wait),
		TEST(a_synchronous_request_that_is_rejected_fails_as_a_socket_would),
		TEST(a_request_names_a_qp_of_its_users),
	};

	port_space = RDMA_PS_TCP;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
