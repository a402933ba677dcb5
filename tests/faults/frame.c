// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <arpa/inet.h>

#include <bpf/bpf.h>
#include <linux/pkt_cls.h>
#include <isa-l/crc.h>

#include "frame.h"

#define ETHERNET 14
#define VLAN_TAG 4
#define IPV4 20
#define UDP 8

/* A test run in tc leaves a VLAN tag in the frame, and refuses the longest and shortest frames. */
static bool tc;
static int program;

void frame_put(struct frame *frame, uint32_t value, int bytes)
{
	while (bytes--)
		frame->bytes[frame->length++] = value >> 8 * bytes;
}

static void put_address(struct frame *frame, int family, const char *address)
{
	assert_int_equal(inet_pton(family, address, &frame->bytes[frame->length]), 1);
	frame->length += family == AF_INET ? 4 : 16;
}

static void put_ethernet(struct frame *frame)
{
	static const uint16_t types[] = {
		[OVER_IPV4] = 0x0800, [OVER_IPV6] = 0x86dd, [ROCE_V1] = 0x8915
	};

	for (int host = 1; host <= 2; host++) {
		frame_put(frame, 0x0200, 2);
		frame_put(frame, host, 4);
	}
	if (!tc && one_in(4))
		frame_put(frame, 0x81000000 | random_below(8) << 13, VLAN_TAG);
	frame_put(frame, types[frame->framing], 2);
}

static void put_network(struct frame *frame, uint32_t transport)
{
	uint32_t payload = transport + (frame->framing == ROCE_V1 ? 0 : UDP);

	if (frame->framing == OVER_IPV4) {
		frame_put(frame, 0x45000000 | (IPV4 + payload), 4);
		frame_put(frame, 0x4000, 4);
		frame_put(frame, 64 << 24 | IPPROTO_UDP << 16, 4);
		put_address(frame, AF_INET, "10.0.0.2");
		put_address(frame, AF_INET, "10.0.0.1");
	} else {
		frame_put(frame, 6 << 28, 4);
		frame_put(frame, payload, 2);
		frame_put(frame, frame->framing == ROCE_V1 ? 0x1b : IPPROTO_UDP, 1);
		frame_put(frame, 64, 1);
		put_address(frame, AF_INET6, "fd00::2");
		put_address(frame, AF_INET6, "fd00::1");
	}
	if (frame->framing != ROCE_V1) {
		frame_put(frame, 0xc000U << 16 | 4791, 4);
		frame_put(frame, payload << 16, 4);
	}
}

/* The fields that may change on the way count as ones. */
static uint32_t icrc_of(const struct frame *frame, uint32_t end)
{
	static uint8_t masked[8 + sizeof(frame->bytes)];
	uint8_t *network = masked + 8, *bth = network + frame->bth - frame->network;

	memset(masked, 0xff, 8);
	memcpy(network, &frame->bytes[frame->network], end - frame->network);
	if (frame->framing == OVER_IPV4) {
		network[1] = network[8] = network[10] = network[11] = 0xff;
	} else {
		network[0] |= 0x0f;
		network[1] = network[2] = network[3] = network[7] = 0xff;
	}
	if (frame->framing != ROCE_V1)
		bth[-2] = bth[-1] = 0xff;
	bth[4] = 0xff;
	return crc32_gzip_refl(0, masked, 8 + end - frame->network);
}

static void seal(struct frame *frame)
{
	uint8_t *ip = &frame->bytes[frame->network];
	uint32_t icrc = htole32(icrc_of(frame, frame->icrc)), sum = 0;

	memcpy(&frame->bytes[frame->icrc], &icrc, ICRC);
	if (frame->framing != OVER_IPV4)
		return;
	for (int i = 0; i < IPV4; i += 2)
		sum += i == 10 ? 0 : ip[i] << 8 | ip[i + 1];
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	ip[10] = ~sum >> 8;
	ip[11] = ~sum;
}

void frame_begin(struct frame *frame, enum framing framing, uint32_t transport)
{
	frame->length = 0;
	frame->framing = framing;
	put_ethernet(frame);
	frame->network = frame->length;
	put_network(frame, transport + ICRC);
	frame->bth = frame->length;
	frame->icrc = frame->bth + transport;
}

void frame_end(struct frame *frame)
{
	random_fill(&frame->bytes[frame->length], frame->icrc - frame->length);
	frame->length = frame->icrc + ICRC;
	seal(frame);
}

void frame_mutate(struct frame *frame, uint32_t headers)
{
	do {
		uint32_t at = random_below(one_in(8) ? frame->length : frame->bth + headers);

		frame->bytes[at] ^= one_in(2) ? 1U << random_below(8) : random_below(256);
	} while (one_in(3));
	if (one_in(2))
		seal(frame);
	if (one_in(8))
		frame->length = ETHERNET + random_below(frame->length);
	else if (one_in(32))
		frame->length = ETHERNET + random_below(sizeof(frame->bytes) - ETHERNET);
}

uint32_t frame_field(const struct frame *frame, uint32_t offset)
{
	return (uint32_t)frame->bytes[offset] << 24 | frame->bytes[offset + 1] << 16 |
	       frame->bytes[offset + 2] << 8 | frame->bytes[offset + 3];
}

void expect_icrc_at(const struct frame *frame, uint32_t offset)
{
	assert_true(offset + ICRC <= frame->length);
	assert_int_equal(__builtin_bswap32(frame_field(frame, offset)), icrc_of(frame, offset));
}

void frames_aim_at(uint32_t program_id)
{
	struct bpf_prog_info info = {};
	__u32 size = sizeof(info);

	program = bpf_prog_get_fd_by_id(program_id);
	assert_return_code(program, errno);
	assert_ok(bpf_obj_get_info_by_fd(program, &info, &size));
	tc = info.type == BPF_PROG_TYPE_SCHED_CLS;
}

bool frame_inject(const struct frame *frame)
{
	static uint8_t out[sizeof(frame->bytes)];
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame->bytes, .data_size_in = frame->length,
		    .data_out = out, .data_size_out = sizeof(out));
	int error = bpf_prog_test_run_opts(program, &run);

	if (tc && error == -EINVAL)
		return false;
	assert_ok(error);
	if (run.retval == (tc ? TC_ACT_SHOT : XDP_DROP))
		return true;
	assert_int_equal((int)run.retval, tc ? TC_ACT_UNSPEC : XDP_PASS);
	assert_int_equal(run.data_size_out, frame->length);
	assert_memory_equal(out, frame->bytes, frame->length);
	return false;
}
