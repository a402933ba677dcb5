// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <xroce/wire/opcodes.h>

TEST(headers_have_their_wire_sizes)
{
	assert_int_equal(sizeof(struct xr_lrh), 8);
	assert_int_equal(sizeof(struct xr_grh), 40);
	assert_int_equal(xr_transport_length(XR_OPCODE_SEND), 20);
	assert_int_equal(xr_transport_length(XR_OPCODE_SEND_IMMEDIATE),
			 sizeof(struct xr_transport));
	assert_int_equal(sizeof(struct xr_transport), 24);
}

TEST(padding_is_the_least_that_fills_a_word)
{
	for (__u32 length = 0; length <= XR_MAX_PAYLOAD; length++) {
		assert_in_range(xr_pad_length(length), 0, 3);
		assert_int_equal(xr_padded(length), length + xr_pad_length(length));
		assert_int_equal(xr_padded(length) % 4, 0);
	}
}

TEST(mtu_steps_where_the_rdma_core_does)
{
	static const __u32 steps[][2] = { { 0, 0 },	  { 351, 0 },	  { 352, 256 },
					  { 1500, 1024 }, { 2143, 1024 }, { 2144, 2048 },
					  { 4191, 2048 }, { 4192, 4096 }, { 65535, 4096 } };

	for (size_t i = 0; i < XR_ARRAY_SIZE(steps); i++)
		assert_int_equal(xr_roce_mtu(steps[i][0]), steps[i][1]);
}

TEST(pkeys_match_in_one_partition_with_a_full_member)
{
	for (__u16 limited = 1; limited < 0x8000; limited++) {
		__u16 full = limited | 0x8000;

		assert_true(xr_pkey_match(full, full));
		assert_true(xr_pkey_match(full, limited));
		assert_true(xr_pkey_match(limited, full));
		assert_false(xr_pkey_match(limited, limited));
		assert_false(xr_pkey_match(full, full ^ 1 << limited % 15));
	}
	assert_false(xr_pkey_match(0x8000, 0x8000));
}

TEST(bit_31_selects_the_qps_own_qkey)
{
	assert_int_equal(xr_qkey_to_send(0x7fffffff, 5), 0x7fffffff);
	assert_int_equal(xr_qkey_to_send(0x80000000, 5), 5);
}

TEST(source_port_follows_the_flow_label_or_else_both_qpns)
{
	assert_int_equal(xr_udp_source_port(0x5ba59, 1, 1), 0xfa4f);
	assert_int_equal(xr_udp_source_port(0, 17, 19), 0xc000 + 17 * 19);
	for (int trial = 0; trial < TRIALS; trial++) {
		__u32 a = random_bits(24), b = random_bits(24), label = random_bits(20) | 1;

		assert_in_range(xr_udp_source_port(0, a, b), 0xc000, 0xffff);
		assert_int_equal(xr_udp_source_port(0, a, b), xr_udp_source_port(0, b, a));
		assert_int_equal(xr_udp_source_port(label, a, b), xr_udp_source_port(label, 0, 0));
	}
}

TEST(port_owns_two_to_the_lmc_lids)
{
	const __u16 lid = 0x180;

	for (__u8 lmc = 0; lmc <= XR_MAX_LMC; lmc++)
		for (__u32 dlid = 0; dlid <= UINT16_MAX; dlid++)
			assert_int_equal(xr_lid_is_local(dlid, lid, lmc, 2),
					 dlid >= lid && dlid < lid + (1U << lmc));
}

TEST(permissive_lid_is_local_to_qp_1_at_lmc_0)
{
	assert_true(xr_lid_is_local(0xffff, 4, 0, 1));
	assert_false(xr_lid_is_local(0xffff, 4, 1, 1));
	assert_false(xr_lid_is_local(0xffff, 4, 0, 2));
}

TEST(source_lid_takes_path_bits_under_the_lmc)
{
	assert_int_equal(xr_source_lid(9, 0x40, 2, 0x7e), 0x42);
	assert_int_equal(xr_source_lid(9, 0x40, 0, 0x7f), 0x40);
	assert_int_equal(xr_source_lid(0xffff, 0x40, 2, 1), 0xffff);
	assert_int_equal(xr_source_lid(9, 0, 2, 1), 0xffff);
}

TEST(multicast_lids_end_below_the_permissive_one)
{
	assert_false(xr_lid_is_multicast(0xbfff));
	assert_true(xr_lid_is_multicast(0xc000));
	assert_true(xr_lid_is_multicast(0xfffe));
	assert_false(xr_lid_is_multicast(0xffff));
}

RUN_TESTS(CASE(headers_have_their_wire_sizes), CASE(padding_is_the_least_that_fills_a_word),
	  CASE(mtu_steps_where_the_rdma_core_does),
	  CASE(pkeys_match_in_one_partition_with_a_full_member),
	  CASE(bit_31_selects_the_qps_own_qkey),
	  CASE(source_port_follows_the_flow_label_or_else_both_qpns),
	  CASE(port_owns_two_to_the_lmc_lids), CASE(permissive_lid_is_local_to_qp_1_at_lmc_0),
	  CASE(source_lid_takes_path_bits_under_the_lmc),
	  CASE(multicast_lids_end_below_the_permissive_one))
