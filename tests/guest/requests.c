// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Talks to xroce.ko directly, as a second service would: requests PATTERN runs the matching cases.
 * Expects the fixture driver on "nic", with 10.1.0.1/24 and the neighbour 10.1.0.2.
 */
#include "../verbs/fixture/check.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <netlink/genl/genl.h>
#include <sched.h>

#include <rdma.skel.h>

#include "rdma/module.h"

#define V1_INDEX 2
#define V2_INDEX 3
#define HANDLE 77
#define ROUTE_HOP_LIMIT 64

struct request {
	__u8 command, version;
	struct {
		const void *data;
		int size;
	} attributes[XR_MODULE_A_MAX + 2];
};

#define SET(request, name, value)                                                                  \
	((request).attributes[XR_MODULE_A_##name].data = &(value),                                 \
	 (request).attributes[XR_MODULE_A_##name].size = sizeof(value))

static const __u8 neighbour_mac[XR_MAC_LEN] = { 2, 0, 0, 0, 1, 2 };
static const __u32 port_number = 1, handle = HANDLE, roce_v2 = XR_GID_ROCE_V2;
static struct xr_rdma *export;
static struct module_link module;
static __u32 device, program, replied_index;
static union xr_gid own_gid;
static struct xr_av av;

/* Returns a positive errno. */
static int ask(struct request request)
{
	struct nl_msg *message = nlmsg_alloc();

	genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, module.family, 0, 0, request.command,
		    request.version);
	for (size_t i = 0; i < ARRAY_SIZE(request.attributes); i++)
		if (request.attributes[i].data)
			nla_put(message, i, request.attributes[i].size, request.attributes[i].data);
	return -module_ask(&module, message, &replied_index);
}

static struct request subscription(void)
{
	struct request request = { .command = XR_MODULE_SUBSCRIBE, .version = XR_MODULE_VERSION };

	SET(request, PROGRAM, program);
	return request;
}

static struct request lookup(void)
{
	struct request request = { .command = XR_MODULE_FIND_GID, .version = XR_MODULE_VERSION };

	SET(request, DEVICE, device);
	SET(request, PORT, port_number);
	SET(request, GID, own_gid);
	SET(request, GID_TYPE, roce_v2);
	return request;
}

static struct request resolution(void)
{
	struct request request = { .command = XR_MODULE_RESOLVE_AH, .version = XR_MODULE_VERSION };

	SET(request, DEVICE, device);
	SET(request, HANDLE, handle);
	SET(request, AV, av);
	return request;
}

static struct request with(struct request request, int attribute, const void *data, int size)
{
	request.attributes[attribute].data = data;
	request.attributes[attribute].size = size;
	return request;
}

#define WITH_U32(request, name, value) with(request, XR_MODULE_A_##name, &(__u32){ value }, 4)

static void address(const char *destination, __u8 source_index)
{
	union xr_gid dgid;

	assert_int_equal(inet_pton(AF_INET6, destination, &dgid), 1);
	av = (struct xr_av){};
	xr_av_set_grh(&av, &dgid, 0xabcde, source_index, 9, 0x60);
	xr_av_set_port(&av, port_number);
	xr_av_set_sl(&av, 5);
	xr_av_set_static_rate(&av, 3);
}

static int count(const struct bpf_map *map)
{
	struct xr_rdma_key key;
	int entries = 0;

	while (!bpf_map__get_next_key(map, entries ? &key : NULL, &key, sizeof(key)))
		entries++;
	return entries;
}

static int subscribe(void **state)
{
	struct xr_rdma_key key;

	(void)state;
	export = xr_rdma__open_and_load();
	assert_non_null(export);
	program = bpf_program__fd(export->progs.xr_rdma_store);
	assert_ok(module_connect(&module));
	assert_ok(ask(subscription()));
	assert_ok(bpf_map__get_next_key(export->maps.xr_rdma_ports, NULL, &key, sizeof(key)));
	device = key.device;
	xr_gid_from_ipv4(&own_gid, inet_addr("10.1.0.1"));
	address("::ffff:10.1.0.2", V2_INDEX);
	return 0;
}

static struct xr_rdma_ah resolve(void)
{
	struct xr_rdma_key key = { device, port_number, HANDLE };
	struct xr_rdma_ah ah;

	assert_ok(ask(resolution()));
	assert_ok(bpf_map__lookup_elem(export->maps.xr_rdma_ahs, &key, sizeof(key), &ah, sizeof(ah),
				       0));
	return ah;
}

static void refuse_bad_framing(struct request good)
{
	struct request bad = good;

	bad.version++;
	assert_int_equal(ask(bad), EPROTO);
	assert_int_equal(ask(with(good, XR_MODULE_A_MAX + 1, "?", 1)), EINVAL);
	for (int i = 0; i <= XR_MODULE_A_MAX; i++) {
		if (!good.attributes[i].data)
			continue;
		assert_int_equal(ask(with(good, i, NULL, 0)), EINVAL);
		assert_int_equal(ask(with(good, i, "?", 1)),
				 good.attributes[i].size == sizeof(__u32) ? EINVAL : ERANGE);
	}
}

static void refuse_bad_vectors(void)
{
	xr_av_set_port(&av, 2);
	assert_int_equal(ask(resolution()), EINVAL);
	address("::ffff:10.1.0.2", V2_INDEX);
	xr_av_set_flags(&av, 0);
	assert_int_equal(ask(resolution()), EINVAL);
	xr_av_set_flags(&av, 0x81);
	assert_int_equal(ask(resolution()), EINVAL);
	address("::ffff:10.1.0.2", 30);
	assert_int_equal(ask(resolution()), ENODATA);
	address("::ffff:10.1.0.2", 255);
	assert_int_equal(ask(resolution()), EINVAL);
	address("fd01::2", V2_INDEX);
	assert_int_equal(ask(resolution()), EINVAL);
	address("::ffff:10.1.0.99", V2_INDEX);
	assert_int_equal(ask(resolution()), ETIMEDOUT);
}

static void malformed(void **state)
{
	int gids = count(export->maps.xr_rdma_gids);

	(void)state;
	refuse_bad_framing(subscription());
	refuse_bad_framing(lookup());
	refuse_bad_framing(resolution());
	assert_int_equal(ask((struct request){ .command = 99 }), EOPNOTSUPP);
	assert_int_equal(ask(subscription()), EEXIST);
	assert_int_equal(ask(WITH_U32(subscription(), PROGRAM, -1)), EBADF);
	assert_int_equal(ask(WITH_U32(subscription(), PROGRAM, STDOUT_FILENO)), EINVAL);
	assert_int_equal(ask(WITH_U32(lookup(), DEVICE, -1)), ENODEV);
	assert_int_equal(ask(WITH_U32(lookup(), PORT, -1)), ENOENT);
	assert_int_equal(ask(WITH_U32(lookup(), GID_TYPE, 3)), ERANGE);
	assert_int_equal(ask(WITH_U32(lookup(), IFINDEX, -1)), ENODEV);
	assert_int_equal(ask(WITH_U32(resolution(), DEVICE, -1)), ENODEV);
	refuse_bad_vectors();

	assert_ok(module_connect(&module));
	address("::ffff:10.1.0.2", V2_INDEX);
	assert_int_equal(ask(resolution()), ENOTCONN);
	assert_int_equal(count(export->maps.xr_rdma_gids), gids);
	assert_int_equal(count(export->maps.xr_rdma_ahs), 0);
}

static void unprivileged(void **state)
{
	(void)state;
	assert_ok(seteuid(65534));
	assert_ok(module_connect(&module));
	assert_int_equal(ask(subscription()), EPERM);
	assert_int_equal(ask(lookup()), EPERM);
	assert_int_equal(ask(resolution()), EPERM);
	assert_ok(seteuid(0));
}

static void other_namespace(void **state)
{
	assert_ok(unshare(CLONE_NEWNET));
	subscribe(state);
	assert_int_equal(count(export->maps.xr_rdma_gids), 0);
	assert_int_equal(ask(lookup()), ENOENT);
	assert_int_equal(ask(resolution()), ENODATA);
}

static void finding(void **state)
{
	(void)state;
	assert_ok(ask(lookup()));
	assert_int_equal(replied_index, V2_INDEX);
	assert_ok(ask(WITH_U32(lookup(), GID_TYPE, XR_GID_ROCE_V1)));
	assert_int_equal(replied_index, V1_INDEX);
	assert_ok(ask(WITH_U32(lookup(), IFINDEX, if_nametoindex("nic"))));
	assert_int_equal(replied_index, V2_INDEX);
	assert_int_equal(ask(WITH_U32(lookup(), IFINDEX, if_nametoindex("lo"))), ENOENT);
}

static void expect_unicast(bool queried, __u8 traffic_class)
{
	struct xr_rdma_ah ah = resolve();

	xr_av_set_dmac(&av, neighbour_mac);
	xr_av_set_hop_limit(&av, ROUTE_HOP_LIMIT);
	xr_av_set_traffic_class(&av, traffic_class);
	assert_memory_equal(&ah.av, &av, sizeof(av));
	assert_memory_equal(&ah.source.gid, &own_gid, sizeof(own_gid));
	assert_int_equal(ah.source.hw_context.slot, 101);
	assert_int_equal(ah.queried, queried);
}

static void partial_query(void **state)
{
	(void)state;
	expect_unicast(true, 0x62);
}

static void absent_query(void **state)
{
	(void)state;
	expect_unicast(false, 0x60);
}

static void expect_computed_mac(const char *destination, __u8 source_index, const char *mac)
{
	struct xr_rdma_ah ah;

	address(destination, source_index);
	ah = resolve();
	assert_memory_equal(xr_av_dmac(&ah.av), mac, XR_MAC_LEN);
	assert_int_equal(xr_av_hop_limit(&ah.av), xr_av_hop_limit(&av));
}

static void computed_macs(void **state)
{
	(void)state;
	expect_computed_mac("::ffff:239.129.2.3", V2_INDEX, "\x01\x00\x5e\x01\x02\x03");
	expect_computed_mac("ff0e::1:203", 1, "\x33\x33\x00\x01\x02\x03");
	expect_computed_mac("fe80::11:22ff:fe33:4455", 0, "\x02\x11\x22\x33\x44\x55");
}

static void infiniband(void **state)
{
	struct xr_rdma_ah ah;

	(void)state;
	av = (struct xr_av){};
	xr_av_set_port(&av, port_number);
	xr_av_set_dlid(&av, 0x1234);
	xr_av_set_path_bits(&av, 3);
	xr_av_set_sl(&av, 12);
	ah = resolve();
	assert_memory_equal(&ah.av, &av, sizeof(av));
	assert_true(xr_gid_is_zero(&ah.source.gid));

	address("fe80::9", 0);
	ah = resolve();
	assert_int_equal(ah.source.type, XR_GID_INFINIBAND);
	assert_int_equal(ah.source.gid.raw[15], 7);
	assert_int_equal(count(export->maps.xr_rdma_gids), 1);
}

static void healing(void **state)
{
	const struct bpf_map *gids = export->maps.xr_rdma_gids;
	struct xr_rdma_key lost = { device, port_number, V2_INDEX };
	struct xr_rdma_key stale = { device, port_number, 20 };
	struct xr_gid_entry entry = {};

	(void)state;
	assert_ok(bpf_map__delete_elem(gids, &lost, sizeof(lost), 0));
	assert_ok(bpf_map__update_elem(gids, &stale, sizeof(stale), &entry, sizeof(entry), 0));
	eventually(bpf_map__lookup_elem(gids, &stale, sizeof(stale), &entry, sizeof(entry), 0));
	assert_ok(bpf_map__lookup_elem(gids, &lost, sizeof(lost), &entry, sizeof(entry), 0));
	assert_memory_equal(&entry.gid, &own_gid, sizeof(own_gid));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(malformed),	cmocka_unit_test(unprivileged),
		cmocka_unit_test(finding),	cmocka_unit_test(partial_query),
		cmocka_unit_test(absent_query), cmocka_unit_test(computed_macs),
		cmocka_unit_test(healing),	cmocka_unit_test(other_namespace),
		cmocka_unit_test(infiniband),
	};

	if (argc != 2)
		return 2;
	cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(cases, subscribe, NULL);
}
