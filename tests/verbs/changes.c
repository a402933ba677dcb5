// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The network changes under running programs. */
#include "fixture/fixture.h"

#define V2 IBV_GID_TYPE_ROCE_V2
#define CHANGING (WIRE_IPV4 | DISRUPTIVE)

static int await_gid(struct ibv_context *context, const char *address)
{
	eventually(find_gid(context, address, V2) >= 0);
	return find_gid(context, address, V2);
}

/* Frames may be lost until the service has heard of a change; then the same handle works. */
static bool gets_through(struct fixture *f, struct send_request *request)
{
	struct ibv_wc wc;

	assert_ok(try_post_send(f->sender, request));
	expect_completion(f->sender->send_cq, request->wr.wr_id, IBV_WC_SUCCESS);
	return ibv_poll_cq(f->receiver->recv_cq, 1, &wc) == 1 && wc.status == IBV_WC_SUCCESS;
}

static void expect_traffic_to_follow(struct fixture *f, struct send_request *request)
{
	post_receives(f->receiver, 1);
	eventually(gets_through(f, request));
}

static bool handle_has_dmac(const struct fixture *f, const char *mac)
{
	return host_succeeds(f->sending_host, "xroce ah | grep -q %s", mac);
}

RULE(gids_keep_their_indices_and_holes_are_refilled, CHANGING)
{
	struct ibv_context *context = f->sender->context;
	struct ibv_gid_entry entry;
	int first, second;

	host_run(f->sending_host, "ip address add 10.1.0.1/24 dev eth0");
	assert_int_equal(expect_event(context, IBV_EVENT_GID_CHANGE).element.port_num, PORT);
	first = await_gid(context, "10.1.0.1");
	host_run(f->sending_host, "ip address add fd01::1/64 dev eth0");
	second = await_gid(context, "fd01::1");
	assert_int_equal(second, first + 1);

	discard_events(context);
	host_run(f->sending_host, "ip address delete 10.1.0.1/24 dev eth0");
	expect_event(context, IBV_EVENT_GID_CHANGE);
	eventually(ibv_query_gid_ex(context, PORT, first, &entry, 0) == ENODATA);
	assert_int_equal(find_gid(context, "fd01::1", V2), second);

	host_run(f->sending_host, "ip address add 10.2.0.1/24 dev eth0");
	assert_int_equal(await_gid(context, "10.2.0.1"), first);
}

RULE(new_address_sends_and_receives, CHANGING)
{
	host_run(f->sending_host, "ip address add 10.1.0.1/24 dev eth0");
	host_run(f->receiving_host, "ip address add 10.1.0.2/24 dev eth0");
	await_gid(f->receiver->context, "10.1.0.2");
	f->message.route.grh.sgid_index = await_gid(f->sender->context, "10.1.0.1");
	f->message.route.grh.dgid = parse_gid("10.1.0.2");
	expect_delivery(f);
}

RULE(handle_whose_source_is_gone_fails_until_it_is_back, CHANGING)
{
	struct ibv_context *context = f->sender->context;
	struct send_request request;

	prepare_send(f->sender, &f->message, &request);
	host_run(f->sending_host, "ip address delete 10.0.0.1/24 dev eth0");
	eventually(find_gid(context, "10.0.0.1", V2) < 0);
	host_run(f->sending_host, "ip address add 10.0.0.7/24 dev eth0");
	await_gid(context, "10.0.0.7");

	assert_ok(try_post_send(f->sender, &request));
	expect_completion(f->sender->send_cq, request.wr.wr_id, IBV_WC_LOC_QP_OP_ERR);
	assert_int_equal(endpoint_state(f->sender), IBV_QPS_SQE);

	host_run(f->sending_host, "ip address add 10.0.0.1/24 dev eth0");
	await_gid(context, "10.0.0.1");
	assert_ok(endpoint_modify(f->sender, IBV_QPS_RTS));
	expect_traffic_to_follow(f, &request);
	assert_memory_equal(&f->receiver->slots[0][20 + 12], "\x0a\x00\x00\x01", 4);
}

RULE(link_flap_raises_port_events_and_traffic_resumes, CHANGING | WIRE_GENERIC)
{
	struct ibv_context *context = f->sender->context;
	struct send_request request;

	prepare_send(f->sender, &f->message, &request);
	host_run(f->sending_host, "ip link set eth0 down");
	assert_int_equal(expect_event(context, IBV_EVENT_PORT_ERR).element.port_num, PORT);
	expect_event(f->receiver->context, IBV_EVENT_PORT_ERR);
	assert_int_equal(query_port(context).state, IBV_PORT_DOWN);

	host_run(f->sending_host, "ip link set eth0 up");
	expect_event(context, IBV_EVENT_PORT_ACTIVE);
	assert_int_equal(query_port(context).state, IBV_PORT_ACTIVE);
	assert_int_equal(find_gid(context, f->path->source, V2), f->message.route.grh.sgid_index);
	expect_traffic_to_follow(f, &request);
}

RULE(mtu_follows_the_netdev, CHANGING)
{
	static const struct {
		int netdev;
		uint32_t roce;
	} steps[] = { { 4192, 4096 }, { 4191, 2048 }, { 2143, 1024 }, { 2144, 2048 },
		      { 608, 512 },   { 607, 256 },   { 1120, 1024 }, { 352, 256 } };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		f->mtu = f->message.length = steps[i].roce;
		host_run(f->sending_host, "ip link set eth0 mtu %d", steps[i].netdev);
		host_run(f->receiving_host, "ip link set eth0 mtu %d", steps[i].netdev);
		eventually(128U << query_port(f->sender->context).active_mtu == f->mtu);
		eventually(128U << query_port(f->receiver->context).active_mtu == f->mtu);
		expect_delivery(f);
		force_state(f, f->sender, IBV_QPS_SQE);
		assert_ok(endpoint_modify(f->sender, IBV_QPS_RTS));
	}
}

RULE(new_mac_changes_the_default_gid, CHANGING)
{
	struct send_request request;

	prepare_send(f->sender, &f->message, &request);
	host_run(f->sending_host, "ip link set eth0 address 02:00:00:00:00:11");
	expect_event(f->sender->context, IBV_EVENT_GID_CHANGE);
	assert_int_equal(await_gid(f->sender->context, "fe80::ff:fe00:11"), 0);
	expect_traffic_to_follow(f, &request);
}

RULE(handle_follows_a_neighbour_that_moves, CHANGING | WIRE_IPV6)
{
	struct send_request request;

	prepare_send(f->sender, &f->message, &request);
	host_run(f->receiving_host,
		 "sysctl -qw net.ipv4.conf.eth0.arp_notify=1 net.ipv6.conf.eth0.ndisc_notify=1 && "
		 "ip link set eth0 address 02:00:00:00:00:22");
	eventually(handle_has_dmac(f, "02:00:00:00:00:22"));
	expect_traffic_to_follow(f, &request);
}

RULE(handle_follows_a_route_that_moves, CHANGING)
{
	struct send_request request;

	host_run(f->receiving_host, "ip address add 10.9.0.2/32 dev eth0");
	host_run(f->sending_host, "ip neighbour add 10.0.0.3 lladdr 02:00:00:00:00:03 dev eth0 && "
				  "ip route add 10.9.0.0/24 via 10.0.0.3");
	f->message.route.grh.dgid = parse_gid("10.9.0.2");
	prepare_send(f->sender, &f->message, &request);
	assert_true(handle_has_dmac(f, "02:00:00:00:00:03"));

	host_run(f->sending_host, "ip route replace 10.9.0.0/24 via 10.0.0.2 hoplimit 9");
	eventually(handle_has_dmac(f, "02:00:00:00:00:02"));
	expect_traffic_to_follow(f, &request);
	assert_int_equal(f->receiver->slots[0][20 + 8], 9);
}

RULE(handle_follows_an_address_that_moves_to_this_host, CHANGING)
{
	struct send_request request;

	f->receiver = endpoint_open(f->sender->context);
	f->message.qpn = f->receiver->qp->qp_num;
	prepare_send(f->sender, &f->message, &request);
	host_run(f->receiving_host, "ip address delete 10.0.0.2/24 dev eth0");
	host_run(f->sending_host, "ip address add 10.0.0.2/24 dev eth0");
	expect_traffic_to_follow(f, &request);
}

RULE(macvlan_address_comes_and_goes_with_its_device, CHANGING)
{
	struct ibv_context *context = f->receiver->context;

	host_run(f->sending_host, "ip address add 10.1.0.1/24 dev eth0");
	host_run(f->receiving_host, "sysctl -qw net.ipv4.conf.all.arp_ignore=1 && "
				    "ip link add link eth0 name upper up type macvlan && "
				    "ip address add 10.1.0.2/24 dev upper");
	await_gid(context, "10.1.0.2");
	f->message.route.grh.sgid_index = await_gid(f->sender->context, "10.1.0.1");
	f->message.route.grh.dgid = parse_gid("10.1.0.2");
	expect_delivery(f);

	host_run(f->receiving_host, "ip link delete upper");
	eventually(find_gid(context, "10.1.0.2", V2) < 0);
}

RULE(forced_unload_is_a_fatal_event, ONCE | DISRUPTIVE)
{
	assert_false(host_succeeds(f->sending_host, "xroce unload eth0 2>/dev/null"));
	expect_delivery(f);
	assert_true(host_unload(f->sending_host));
	expect_event(f->sender->context, IBV_EVENT_DEVICE_FATAL);
}
