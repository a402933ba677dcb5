// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* XDP's share of the ICRC and the library's add up to the definition, computed bit by bit. */
#include "lane/crc.h"
#include "port/crc_tables.h"
#include "unit.h"

#include <xroce/wire/opcodes.h>

#define BTH_CONGESTION_BYTE 4

static const struct {
	size_t length;
	uint8_t ones[48];
} network_headers[] = {
	[XR_FRAMING_IPV4] = { 28,
			      { [1] = 0xff, [8] = 0xff, [10] = 0xff, 0xff, [26] = 0xff, 0xff } },
	[XR_FRAMING_IPV6] = { 48, { 0x0f, 0xff, 0xff, 0xff, [7] = 0xff, [46] = 0xff, 0xff } },
	[XR_FRAMING_ROCE_V1] = { 40, { 0x0f, 0xff, 0xff, 0xff, [7] = 0xff } },
	[XR_FRAMING_IB_GLOBAL] = { 40, { 0x0f, 0xff, 0xff, 0xff, [7] = 0xff } },
	[XR_FRAMING_IB_LOCAL] = { 8, { 0xf0 } },
};

static uint32_t feed(uint32_t crc, uint8_t byte)
{
	crc ^= byte;
	for (int bit = 0; bit < 8; bit++)
		crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	return crc;
}

static uint32_t defined_icrc(enum xr_framing framing, const uint8_t *packet, size_t length)
{
	const size_t bth = network_headers[framing].length;
	uint32_t crc = ~0U;

	for (size_t i = 0; framing != XR_FRAMING_IB_LOCAL && i < sizeof(struct xr_lrh); i++)
		crc = feed(crc, 0xff);
	for (size_t i = 0; i < bth; i++)
		crc = feed(crc, packet[i] | network_headers[framing].ones[i]);
	for (size_t i = bth; i < length; i++)
		crc = feed(crc, i == bth + BTH_CONGESTION_BYTE ? 0xff : packet[i]);
	return ~crc;
}

TEST(split_icrc_equals_the_whole_for_every_length_and_framing)
{
	static uint8_t packet[XR_HEADER_ALLOWANCE + XR_MAX_PAYLOAD] XR_LINE_ALIGNED;
	static struct xr_crc_tables tables;

	assert_int_equal(crc_load(), 0);
	crc_tables_fill(&tables);
	random_bytes(packet, sizeof(packet));
	for (uint32_t padded = 0; padded <= XR_MAX_PAYLOAD; padded += 4) {
		for (size_t framing = 0; framing < XR_ARRAY_SIZE(network_headers); framing++) {
			const bool immediate = random_bits(1);
			const uint8_t *transport = packet + network_headers[framing].length;
			const uint8_t *payload =
				transport + xr_transport_length(immediate ? XR_OPCODE_SEND_IMMEDIATE
									  : XR_OPCODE_SEND);
			uint32_t crc;

			random_bytes(packet, XR_HEADER_ALLOWANCE);
			crc = xr_crc_network_headers(&tables, framing, packet);
			crc = xr_crc_transport(&tables, crc, (const void *)transport, immediate);
			assert_int_equal(xr_icrc_header_term(&tables, crc, padded) ^
						 payload_crc(payload, padded),
					 defined_icrc(framing, packet, payload - packet + padded));
		}
	}
}

TEST(multiplication_never_carries)
{
	for (int trial = 0; trial < TRIALS; trial++) {
		uint32_t a = trial ? random_bits(32) : ~0U, b = trial ? random_bits(32) : ~0U;
		uint64_t product = 0;

		for (int bit = 0; bit < 32; bit++)
			product ^= (uint64_t)a * (b & 1U << bit);
		assert_int_equal(xr_carryless_multiply(a, b), product);
	}
}

RUN_TESTS(CASE(split_icrc_equals_the_whole_for_every_length_and_framing),
	  CASE(multiplication_never_carries))
