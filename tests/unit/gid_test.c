// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

TEST(gids_are_classified)
{
	static const struct {
		const char *text;
		bool ipv4, multicast, link_local;
	} cases[] = {
		{ "::ffff:10.0.0.1", true, false, false },
		{ "::ffff:223.255.255.255", true, false, false },
		{ "::ffff:224.0.0.0", true, true, false },
		{ "::ffff:239.255.255.255", true, true, false },
		{ "::ffff:240.0.0.0", true, false, false },
		{ "::224.0.0.1", false, false, false },
		{ "1::ffff:10.0.0.1", false, false, false },
		{ "ff0e::ffff:239.1.2.3", false, true, false },
		{ "fe80::1", false, false, true },
		{ "fe80:0:0:1::1", false, false, false },
	};

	for (size_t i = 0; i < XR_ARRAY_SIZE(cases); i++) {
		union xr_gid gid = gid_of(cases[i].text);

		assert_int_equal(xr_gid_is_ipv4(&gid), cases[i].ipv4);
		assert_int_equal(xr_gid_is_multicast(&gid), cases[i].multicast);
		assert_int_equal(xr_gid_is_link_local(&gid), cases[i].link_local);
	}
}

TEST(every_bit_tells_gids_apart)
{
	const union xr_gid zero = { 0 };

	assert_true(xr_gid_is_zero(&zero));
	for (int bit = 0; bit < 128; bit++) {
		union xr_gid gid = zero;

		gid.raw[bit / 8] = 1 << bit % 8;
		assert_true(xr_gid_equal(&gid, &gid));
		assert_false(xr_gid_equal(&gid, &zero));
		assert_false(xr_gid_is_zero(&gid));
	}
}

TEST(addresses_become_gids)
{
	union xr_gid gid, expected = gid_of("fe80::ba59:9fff:fe07:7e2a");

	xr_gid_from_mac(&gid, (const __u8[]){ 0xb8, 0x59, 0x9f, 0x07, 0x7e, 0x2a });
	assert_memory_equal(&gid, &expected, sizeof(gid));

	expected = gid_of("::ffff:192.0.2.1");
	xr_gid_from_ipv4(&gid, inet_addr("192.0.2.1"));
	assert_memory_equal(&gid, &expected, sizeof(gid));
}

TEST(only_a_default_gid_gives_its_mac_back)
{
	const union xr_gid handmade = gid_of("fe80::1"), global = gid_of("fd00::ff:fe00:1");
	__u8 mac[XR_MAC_LEN], recovered[XR_MAC_LEN];
	union xr_gid gid;

	for (int trial = 0; trial < TRIALS; trial++) {
		random_bytes(mac, sizeof(mac));
		xr_gid_from_mac(&gid, mac);
		assert_true(xr_gid_to_mac(&gid, recovered));
		assert_memory_equal(recovered, mac, sizeof(mac));
	}
	assert_false(xr_gid_to_mac(&handmade, recovered));
	assert_false(xr_gid_to_mac(&global, recovered));
}

static void expect_group_mac(const char *text, const char *expected)
{
	union xr_gid group = gid_of(text);
	__u8 mac[XR_MAC_LEN];

	xr_gid_multicast_mac(&group, mac);
	assert_memory_equal(mac, expected, sizeof(mac));
}

TEST(groups_map_to_macs)
{
	expect_group_mac("::ffff:239.129.2.3", "\x01\x00\x5e\x01\x02\x03");
	expect_group_mac("ff0e::8081:203", "\x33\x33\x80\x81\x02\x03");
	expect_group_mac("ff0e::ffff:239.1.2.3", "\x33\x33\xef\x01\x02\x03");
}

RUN_TESTS(CASE(gids_are_classified), CASE(every_bit_tells_gids_apart), CASE(addresses_become_gids),
	  CASE(only_a_default_gid_gives_its_mac_back), CASE(groups_map_to_macs))
