// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a receiver sees, whichever way the message came. */
#include "fixture/fixture.h"

#include <netinet/ip.h>

#define UDP_SIZE 8
#define BTH_DETH_AND_ICRC_SIZE 24
#define NEXT_HEADER_BTH 0x1b

RULE(every_size_arrives_whole, EVERY_PATH)
{
	const uint32_t sizes[] = { 0,  1,   2,	 3,   4,	  5,	      63,	  64,
				   65, 255, 256, 257, f->mtu - 3, f->mtu - 2, f->mtu - 1, f->mtu };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		f->message.length = sizes[i / 2];
		f->message.with_immediate = i % 2;
		f->message.immediate = htobe32(0xdeadbe00 + i);
		expect_delivery(f);
	}
}

RULE(roce_completion_has_no_link_layer_fields, ROCE)
{
	struct ibv_wc wc;

	f->message.route.sl = 5;
	f->message.route.dlid = 0x1234;
	wc = expect_delivery(f);
	assert_int_equal(wc.slid, 0);
	assert_int_equal(wc.sl, 0);
	assert_int_equal(wc.dlid_path_bits, 0);
	assert_int_equal(wc.pkey_index, 0);
}

static uint16_t ones_complement_sum(const uint8_t *bytes, size_t size)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < size; i += 2)
		sum += bytes[i] << 8 | bytes[i + 1];
	return sum % 0xffff;
}

static void check_ipv4_header(const struct fixture *f, const uint8_t *area, int transport_size)
{
	const struct ibv_global_route *route = &f->message.route.grh;
	union ibv_gid source = parse_gid(f->path->source);
	static const uint8_t zeroes[GRH_SIZE - sizeof(struct iphdr)];
	struct iphdr ip;

	assert_memory_equal(area, zeroes, sizeof(zeroes));
	memcpy(&ip, area + sizeof(zeroes), sizeof(ip));
	assert_int_equal(ip.version, 4);
	assert_int_equal(ip.ihl, 5);
	assert_int_equal(ip.tos, route->traffic_class);
	assert_int_equal(be16toh(ip.tot_len), sizeof(ip) + UDP_SIZE + transport_size);
	assert_int_equal(be16toh(ip.frag_off), IP_DF);
	assert_int_equal(ip.ttl, ROUTES_HOP_LIMIT);
	assert_int_equal(ip.protocol, IPPROTO_UDP);
	assert_int_equal(ones_complement_sum(area + sizeof(zeroes), sizeof(ip)), 0);
	assert_memory_equal(&ip.saddr, &source.raw[12], 4);
	assert_memory_equal(&ip.daddr, &route->dgid.raw[12], 4);
}

static void check_grh(const struct fixture *f, const uint8_t *area, int transport_size)
{
	const struct ibv_global_route *route = &f->message.route.grh;
	bool v1 = f->path->gid_type == IBV_GID_TYPE_ROCE_V1;
	union ibv_gid source = parse_gid(f->path->source);
	struct ibv_grh grh;

	memcpy(&grh, area, sizeof(grh));
	assert_int_equal(be32toh(grh.version_tclass_flow),
			 6U << 28 | route->traffic_class << 20 | route->flow_label);
	assert_int_equal(be16toh(grh.paylen), transport_size + (v1 ? 0 : UDP_SIZE));
	assert_int_equal(grh.next_hdr, v1 ? NEXT_HEADER_BTH : IPPROTO_UDP);
	assert_int_equal(grh.hop_limit, v1 ? CALLERS_HOP_LIMIT : ROUTES_HOP_LIMIT);
	assert_memory_equal(&grh.sgid, &source, sizeof(source));
	assert_memory_equal(&grh.dgid, &route->dgid, sizeof(route->dgid));
}

RULE(first_40_bytes_hold_the_network_header, ROCE)
{
	const int immediate_and_padded_payload = 4 + 64;
	const int transport_size = BTH_DETH_AND_ICRC_SIZE + immediate_and_padded_payload;

	f->message.length = 61;
	f->message.with_immediate = true;
	f->message.route.grh.traffic_class = 0xb9;
	f->message.route.grh.flow_label = 0xabcde;
	expect_delivery(f);
	if (strchr(f->path->source, '.'))
		check_ipv4_header(f, f->receiver->slots[0], transport_size);
	else
		check_grh(f, f->receiver->slots[0], transport_size);
}

RULE(receives_are_used_in_the_order_posted, EVERY_PATH)
{
	struct message sent[8];

	post_receives(f->receiver, ARRAY_SIZE(sent));
	for (size_t i = 0; i < ARRAY_SIZE(sent); i++) {
		transmit(f);
		sent[i] = f->message;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sent); i++)
		assert_int_equal(expect_message(f->receiver, &sent[i]).wr_id, i);
}

RULE(message_with_no_receive_posted_is_not_kept, EVERY_PATH)
{
	expect_drop(f, "no_receive");
	expect_delivery(f);
	expect_drop(f, "no_receive");
}

RULE(buffer_one_byte_short_stays_for_the_next_message, EVERY_PATH)
{
	assert_ok(try_post_receive(f->receiver, 0, GRH_SIZE + f->message.length - 1));
	expect_drop(f, "short_buffer");
	f->message.length--;
	transmit(f);
	expect_message(f->receiver, &f->message);
}

RULE(message_is_scattered_across_the_list, EVERY_PATH)
{
	struct endpoint *receiver = f->receiver;
	struct ibv_sge list[] = { slot_sge(receiver, 0, 0, GRH_SIZE - 10),
				  slot_sge(receiver, 1, 0, 15), slot_sge(receiver, 2, 0, 0),
				  slot_sge(receiver, 3, 1, 100) };
	struct ibv_recv_wr wr = { .wr_id = 7, .sg_list = list, .num_sge = 4 }, *bad;
	uint8_t payload[64];

	assert_ok(ibv_post_recv(receiver->qp, &wr, &bad));
	transmit(f);
	expect_completion(receiver->recv_cq, 7, IBV_WC_SUCCESS);
	fill_payload(payload, &f->message);
	assert_memory_equal(&receiver->slots[1][10], payload, 5);
	assert_memory_equal(&receiver->slots[3][1], payload + 5, sizeof(payload) - 5);
	assert_int_equal(receiver->slots[0][GRH_SIZE - 10], 0);
	assert_int_equal(receiver->slots[1][15], 0);
	assert_int_equal(receiver->slots[2][0], 0);
}

static void expect_protection_error(struct fixture *f, struct ibv_sge sge)
{
	struct ibv_recv_wr wr = { .wr_id = 7, .sg_list = &sge, .num_sge = 1 }, *bad;
	static const uint8_t zeroes[SLOT_SIZE];

	assert_ok(ibv_post_recv(f->receiver->qp, &wr, &bad));
	transmit(f);
	expect_completion(f->receiver->recv_cq, 7, IBV_WC_LOC_PROT_ERR);
	assert_memory_equal(f->receiver->slots[0], zeroes, SLOT_SIZE);
}

RULE(receive_with_a_bad_lkey_writes_nothing, TWO_QPS)
{
	struct ibv_sge sge = slot_sge(f->receiver, 0, 0, SLOT_SIZE);

	sge.lkey = ~sge.lkey;
	expect_protection_error(f, sge);
}

RULE(receive_into_a_read_only_region_writes_nothing, TWO_QPS)
{
	struct ibv_mr *mr = ibv_reg_mr(f->receiver->pd, f->receiver->slots[0], SLOT_SIZE, 0);

	assert_non_null(mr);
	defer(ibv_dereg_mr, mr);
	expect_protection_error(f, (struct ibv_sge){ (uintptr_t)mr->addr, SLOT_SIZE, mr->lkey });
}

RULE(message_for_a_destroyed_qp_reaches_no_successor, OTHER_QP | OTHER_PROCESS | INFINIBAND)
{
	struct ibv_qp_init_attr attr = { .send_cq = f->receiver->send_cq,
					 .recv_cq = f->receiver->recv_cq,
					 .cap = f->receiver->cap,
					 .qp_type = IBV_QPT_UD };
	struct ibv_qp *qp = ibv_create_qp(f->receiver->pd, &attr);

	assert_non_null(qp);
	f->message.qpn = qp->qp_num;
	assert_ok(ibv_destroy_qp(qp));
	f->receiver = endpoint_open(f->receiver->context);
	post_receives(f->receiver, 1);
	expect_drop(f, "no_qp");
}

RULE(full_receive_queue_refuses_the_excess_of_a_chain, ONCE)
{
	struct endpoint *receiver = endpoint_open(f->receiver->context, .depth = 4);
	struct ibv_recv_wr chain[DEFAULT_DEPTH] = { 0 }, *bad;

	for (size_t i = 1; i < ARRAY_SIZE(chain); i++)
		chain[i - 1].next = &chain[i];
	assert_int_equal(ibv_post_recv(receiver->qp, chain, &bad), ENOMEM);
	assert_ptr_equal(bad, &chain[receiver->cap.max_recv_wr]);
}

RULE(receive_with_too_long_a_list_is_refused, ONCE)
{
	struct ibv_sge list[64] = { 0 };
	struct ibv_recv_wr wr = { .sg_list = list, .num_sge = f->receiver->cap.max_recv_sge + 1 };
	struct ibv_recv_wr *bad;

	assert_int_equal(ibv_post_recv(f->receiver->qp, &wr, &bad), EINVAL);
	assert_ptr_equal(bad, &wr);
}

RULE(null_receive_list_is_accepted, ONCE)
{
	struct ibv_recv_wr *bad;

	assert_ok(ibv_post_recv(f->receiver->qp, NULL, &bad));
}

RULE(every_posted_receive_is_filled_though_nobody_polls, WIRE)
{
	const int depth = 1024;
	struct send_request request;

	f->receiver = endpoint_open(f->receiver->context, .depth = depth);
	f->message.qpn = f->receiver->qp->qp_num;
	f->message.length = f->mtu;
	post_receives(f->receiver, depth);
	prepare_send(f->sender, &f->message, &request);
	for (int i = 0; i < depth; i++) {
		assert_ok(try_post_send(f->sender, &request));
		expect_completion(f->sender->send_cq, request.wr.wr_id, IBV_WC_SUCCESS);
	}
	for (int i = 0; i < depth; i++)
		expect_message(f->receiver, &f->message);
}

/* A deep queue makes the context's receive ring grow. */
RULE(unpolled_message_survives_the_creation_of_a_deep_qp, WIRE_IPV4 | DISRUPTIVE)
{
	post_receives(f->receiver, 1);
	transmit(f);
	endpoint_open(f->receiver->context, .depth = 4096);
	expect_message(f->receiver, &f->message);
	expect_delivery(f);
}
