// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A host-local port that is addressed by LID. */
#include "fixture/fixture.h"

#define PATH_MASK ((1 << LMC) - 1)
#define PERMISSIVE_LID 0xffff

RULE(port_reports_its_lid, INFINIBAND)
{
	struct ibv_port_attr port = query_port(f->receiver->context);

	assert_int_equal(port.link_layer, IBV_LINK_LAYER_INFINIBAND);
	assert_int_equal(port.lid, LID);
	assert_int_equal(port.lmc, LMC);
	assert_int_equal(port.active_mtu, IBV_MTU_4096);
	assert_false(port.flags & IBV_QPF_GRH_REQUIRED);
}

RULE(completion_carries_path_bits_and_service_level, INFINIBAND)
{
	for (int sl = 0; sl < 16; sl++) {
		const int destination_bits = sl & PATH_MASK, source_bits = sl * 5 + 1;
		struct ibv_wc wc;

		f->message.route.dlid = LID | destination_bits;
		f->message.route.src_path_bits = source_bits;
		f->message.route.sl = sl;
		wc = expect_delivery(f);
		assert_int_equal(wc.slid, LID | (source_bits & PATH_MASK));
		assert_int_equal(wc.dlid_path_bits, destination_bits);
		assert_int_equal(wc.sl, sl);
		assert_int_equal(wc.pkey_index, 0);
	}
}

RULE(lids_outside_the_lmc_range_reach_nothing, INFINIBAND)
{
	post_receives(f->receiver, 1);
	f->message.route.dlid = LID - 1;
	expect_drop(f, "tx_no_route");
	f->message.route.dlid = LID + PATH_MASK + 1;
	expect_drop(f, "tx_no_route");
}

/* Only a GSI QP may use it, and a verbs program has none. */
RULE(permissive_lid_does_not_reach_an_ordinary_qp, INFINIBAND)
{
	post_receives(f->receiver, 1);
	f->message.route.dlid = PERMISSIVE_LID;
	expect_drop(f, "tx_no_route");
}

RULE(without_a_grh_the_first_40_bytes_are_untouched, INFINIBAND)
{
	expect_delivery(f);
	for (int i = 0; i < GRH_SIZE; i++)
		assert_int_equal(f->receiver->slots[0][i], UNTOUCHED);
}

RULE(optional_grh_is_delivered_with_no_payload_length, INFINIBAND)
{
	struct ibv_global_route *route = &f->message.route.grh;
	struct ibv_grh grh;

	*route = (struct ibv_global_route){ .flow_label = 0x12345,
					    .hop_limit = 3,
					    .traffic_class = 0x6a };
	assert_ok(ibv_query_gid(f->sender->context, PORT, 0, &route->dgid));
	f->message.route.is_global = true;
	expect_delivery(f);

	memcpy(&grh, f->receiver->slots[0], sizeof(grh));
	assert_int_equal(be32toh(grh.version_tclass_flow), 0x66a12345);
	assert_int_equal(grh.paylen, 0);
	assert_int_equal(grh.next_hdr, 0x1b);
	assert_int_equal(grh.hop_limit, 3);
	assert_memory_equal(&grh.sgid, &route->dgid, sizeof(grh.sgid));
	assert_memory_equal(&grh.dgid, &route->dgid, sizeof(grh.dgid));
}

RULE(reply_attributes_swap_the_lids, INFINIBAND)
{
	struct ibv_ah_attr reply;
	struct ibv_wc wc;

	f->message.route.dlid = LID | 1;
	f->message.route.src_path_bits = 2;
	f->message.route.sl = 9;
	wc = expect_delivery(f);
	assert_ok(ibv_init_ah_from_wc(f->receiver->context, PORT, &wc,
				      (void *)f->receiver->slots[0], &reply));
	assert_false(reply.is_global);
	assert_int_equal(reply.dlid, LID | 2);
	assert_int_equal(reply.src_path_bits, 1);
	assert_int_equal(reply.sl, 9);
}
