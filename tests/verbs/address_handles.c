// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Making address handles, listing them and pacing by them. */
#include "fixture/fixture.h"

static struct ibv_ah *create_reply_handle(struct fixture *f, struct ibv_wc *wc)
{
	return ibv_create_ah_from_wc(f->receiver->pd, wc, (void *)f->receiver->slots[0], PORT);
}

RULE(reply_handle_leads_back_to_the_sender, OWN_SENDER)
{
	struct ibv_wc wc = expect_delivery(f);
	struct send_request reply;

	f->message.qpn = wc.src_qp;
	prepare_send(f->receiver, &f->message, &reply);
	reply.wr.wr.ud.ah = create_reply_handle(f, &wc);
	defer(ibv_destroy_ah, reply.wr.wr.ud.ah);
	post_receives(f->sender, 1);
	assert_ok(try_post_send(f->receiver, &reply));
	assert_int_equal(expect_message(f->sender, &f->message).src_qp, f->receiver->qp->qp_num);
}

RULE(reply_attributes_mirror_the_message, ROCE)
{
	struct ibv_context *context = f->receiver->context;
	union ibv_gid source = parse_gid(f->path->source);
	struct ibv_ah_attr reply;
	struct ibv_wc wc;

	f->message.route.grh.traffic_class = 0x68;
	wc = expect_delivery(f);
	assert_ok(ibv_init_ah_from_wc(context, PORT, &wc, (void *)f->receiver->slots[0], &reply));
	assert_true(reply.is_global);
	assert_int_equal(reply.port_num, PORT);
	assert_int_equal(reply.grh.traffic_class, 0x68);
	assert_int_equal(reply.grh.sgid_index,
			 find_gid(context, f->path->destination, f->path->gid_type));
	assert_memory_equal(&reply.grh.dgid, &source, sizeof(source));
}

static void expect_refusal(struct fixture *f, struct ibv_ah_attr route, int error)
{
	assert_refused(ibv_create_ah(f->sender->pd, &route), error);
}

RULE(invalid_attributes_are_refused, ONCE)
{
	struct ibv_ah_attr route = f->message.route;

	route.port_num = PORT + 1;
	expect_refusal(f, route, EINVAL);

	route = f->message.route;
	route.is_global = false;
	expect_refusal(f, route, EINVAL);

	route = f->message.route;
	route.grh.dgid = parse_gid("fd00::2");
	expect_refusal(f, route, EINVAL);

	route = f->message.route;
	route.grh.sgid_index = 200;
	expect_refusal(f, route, ENODATA);
}

RULE(destination_with_no_route_is_refused, WIRE_IPV6)
{
	f->message.route.grh.dgid = parse_gid("2001:db8::1");
	expect_refusal(f, f->message.route, ENETUNREACH);
}

RULE(silent_neighbour_is_refused, ONCE)
{
	f->message.route.grh.dgid = parse_gid("10.0.0.99");
	errno = 0;
	assert_null(ibv_create_ah(f->sender->pd, &f->message.route));
	assert_true(errno == EHOSTUNREACH || errno == ETIMEDOUT);
}

static void expect_field(const json_t *handle, const char *name, json_int_t value)
{
	const json_t *field = json_object_get(handle, name);

	if (!json_is_integer(field) || json_integer_value(field) != value)
		fail_msg("%s is not %lld in %s", name, value, json_dumps(handle, 0));
}

RULE(listing_returns_exactly_what_was_given, WIRE_IPV6 | WIRE_V1)
{
	struct ibv_ah_attr route = f->message.route;
	const json_t *handle;
	json_t *listing;

	route.sl = 5;
	route.static_rate = IBV_RATE_40_GBPS;
	route.grh.flow_label = 0xfedcb;
	route.grh.traffic_class = 0xb9;
	endpoint_create_ah(f->sender, route);

	listing = host_listing(f->sending_host, "ah");
	assert_int_equal(json_array_size(listing), 1);
	handle = json_array_get(listing, 0);
	assert_string_equal(json_string_value(json_object_get(handle, "dgid")),
			    f->path->destination);
	assert_string_equal(json_string_value(json_object_get(handle, "dmac")),
			    "02:00:00:00:00:02");
	expect_field(handle, "sgid_index", route.grh.sgid_index);
	expect_field(handle, "sl", 5);
	expect_field(handle, "static_rate", IBV_RATE_40_GBPS);
	expect_field(handle, "flow_label", 0xfedcb);
	expect_field(handle, "traffic_class", 0xb9);
	expect_field(handle, "hop_limit", CALLERS_HOP_LIMIT);
	json_decref(listing);
}

RULE(listing_filters_by_dgid, WIRE_IPV4)
{
	struct ibv_ah_attr route = f->message.route;

	endpoint_create_ah(f->sender, route);
	route.sl = 1;
	endpoint_create_ah(f->sender, route);
	route.grh.dgid = parse_gid("10.0.0.1");
	endpoint_create_ah(f->sender, route);

	assert_int_equal(host_count(f->sending_host, "ah"), 3);
	assert_int_equal(host_count(f->sending_host, "ah --to 10.0.0.2"), 2);
	assert_int_equal(host_count(f->sending_host, "ah --to ::ffff:10.0.0.1"), 1);
	assert_int_equal(host_count(f->sending_host, "ah --to 10.0.0.3"), 0);
}

RULE(listing_filters_by_dlid_only_without_a_grh, INFINIBAND)
{
	struct ibv_ah_attr route = f->message.route;

	endpoint_create_ah(f->sender, route);
	route.is_global = true;
	assert_ok(ibv_query_gid(f->sender->context, PORT, 0, &route.grh.dgid));
	endpoint_create_ah(f->sender, route);

	assert_int_equal(host_count(f->sending_host, "ah"), 2);
	assert_int_equal(host_count(f->sending_host, "ah --to 64"), 1);
	assert_int_equal(host_count(f->sending_host, "ah --to 65"), 0);
}

/* Whether the rate is kept is for the benchmark; pacing must lose and reorder nothing. */
RULE(paced_and_unpaced_qps_both_deliver_everything, OWN_SENDER &TWO_QPS)
{
	struct endpoint *other_sender = endpoint_open(f->sender->context);
	struct endpoint *other_receiver = endpoint_open(f->receiver->context);
	struct message unpaced = f->message;
	struct send_request request;

	unpaced.qpn = other_receiver->qp->qp_num;
	f->message.length = f->mtu;
	f->message.with_immediate = true;
	f->message.route.static_rate = IBV_RATE_2_5_GBPS;
	post_receives(f->receiver, DEFAULT_DEPTH);
	post_receives(other_receiver, 1);
	prepare_send(f->sender, &f->message, &request);
	for (request.wr.imm_data = 0; request.wr.imm_data < DEFAULT_DEPTH; request.wr.imm_data++)
		assert_ok(try_post_send(f->sender, &request));

	send_message(other_sender, &unpaced);
	expect_message(other_receiver, &unpaced);
	for (f->message.immediate = 0; f->message.immediate < DEFAULT_DEPTH; f->message.immediate++)
		expect_message(f->receiver, &f->message);
}
