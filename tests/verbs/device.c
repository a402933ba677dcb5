// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Queries, object lifetimes and what is not supported. */
#include "fixture/fixture.h"

#include <net/if.h>

RULE(device_has_one_active_ethernet_port, ONCE)
{
	struct ibv_context *context = f->sender->context;
	struct ibv_port_attr port = query_port(context);
	struct ibv_device_attr_ex device;

	assert_string_equal(ibv_get_device_name(context->device), "xroce0");
	assert_ok(ibv_query_device_ex(context, NULL, &device));
	assert_int_equal(device.orig_attr.phys_port_cnt, 1);
	assert_int_equal(be64toh(device.orig_attr.node_guid), 0x000000fffe000001);
	assert_int_equal(ibv_get_device_guid(context->device), device.orig_attr.node_guid);
	assert_int_equal(port.state, IBV_PORT_ACTIVE);
	assert_int_equal(port.link_layer, IBV_LINK_LAYER_ETHERNET);
	assert_int_equal(port.active_mtu, IBV_MTU_1024);
	assert_int_equal(port.max_mtu, IBV_MTU_4096);
	assert_int_equal(port.lid, 0);
	assert_int_equal(ibv_query_port(context, PORT + 1, &port), EINVAL);
}

RULE(gid_table_starts_as_soft_roces_does, ONCE | WIRE_V1)
{
	const char *const addresses[] = { "fe80::ff:fe00:1", "10.0.0.1" };
	struct ibv_context *context = f->sender->context;

	host_enter(f->sending_host);
	for (size_t index = 0; index < ARRAY_SIZE(addresses); index++) {
		union ibv_gid expected = parse_gid(addresses[index]), gid;
		struct ibv_gid_entry entry;

		assert_ok(ibv_query_gid(context, PORT, index, &gid));
		assert_memory_equal(&gid, &expected, sizeof(gid));
		assert_ok(ibv_query_gid_ex(context, PORT, index, &entry, 0));
		assert_memory_equal(&entry.gid, &expected, sizeof(gid));
		assert_int_equal(entry.gid_type, IBV_GID_TYPE_ROCE_V2);
		assert_int_equal(entry.ndev_ifindex, if_nametoindex("eth0"));
	}
	assert_int_equal(find_gid(context, "10.0.0.1", IBV_GID_TYPE_ROCE_V1) >= 0,
			 f->path->id == WIRE_V1);
}

RULE(empty_gid_slot_differs_from_no_slot, ONCE)
{
	struct ibv_context *context = f->sender->context;
	int length = query_port(context).gid_tbl_len;
	union ibv_gid gid, zero = { 0 };
	struct ibv_gid_entry entry;

	assert_ok(ibv_query_gid(context, PORT, length - 1, &gid));
	assert_memory_equal(&gid, &zero, sizeof(gid));
	assert_int_equal(ibv_query_gid_ex(context, PORT, length - 1, &entry, 0), ENODATA);
	assert_int_equal(ibv_query_gid_ex(context, PORT, length, &entry, 0), EINVAL);
	assert_int_not_equal(ibv_query_gid(context, PORT, length, &gid), 0);
	assert_int_not_equal(ibv_query_gid(context, PORT, -1, &gid), 0);
}

RULE(objects_in_use_cannot_be_destroyed, ONCE)
{
	assert_int_equal(ibv_dealloc_pd(f->receiver->pd), EBUSY);
	assert_int_equal(ibv_destroy_cq(f->receiver->send_cq), EBUSY);
	assert_int_equal(ibv_destroy_cq(f->receiver->recv_cq), EBUSY);
	assert_int_equal(ibv_destroy_comp_channel(f->receiver->channel), EBUSY);
	expect_delivery(f);
}

RULE(other_transports_and_objects_are_not_supported, ONCE)
{
	const enum ibv_qp_type types[] = { IBV_QPT_RAW_PACKET, IBV_QPT_XRC_SEND, IBV_QPT_DRIVER };
	struct ibv_qp_init_attr attr = { .send_cq = f->sender->send_cq,
					 .recv_cq = f->sender->recv_cq,
					 .cap = f->sender->cap };
	struct ibv_context *context = f->sender->context;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		attr.qp_type = types[i];
		assert_refused(ibv_create_qp(f->sender->pd, &attr), EOPNOTSUPP);
	}
	assert_refused(ibv_alloc_mw(f->sender->pd, IBV_MW_TYPE_1), EOPNOTSUPP);
	assert_refused(ibv_open_xrcd(context, &(struct ibv_xrcd_init_attr){ 0 }), EOPNOTSUPP);
	assert_refused(ibv_alloc_dm(context, &(struct ibv_alloc_dm_attr){ .length = 1 }),
		       EOPNOTSUPP);
	assert_refused(ibv_create_flow(f->sender->qp, &(struct ibv_flow_attr){ 0 }), EOPNOTSUPP);
	assert_refused(ibv_reg_dmabuf_mr(f->sender->pd, 0, 1, 0, -1, 0), EOPNOTSUPP);
	assert_refused(ibv_import_pd(context, 0), EOPNOTSUPP);
	assert_int_equal(ibv_query_ece(f->sender->qp, &(struct ibv_ece){ 0 }), EOPNOTSUPP);
}
