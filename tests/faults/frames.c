// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Runs mutated frames through the program on host 1's NIC, and polls the QP that they are for.
 * Sound frames must arrive, what arrives must be sound, and what is passed on must be untouched.
 */
#include <arpa/inet.h>

#include <bpf/bpf.h>
#include <linux/pkt_cls.h>
#include <isa-l/crc.h>

#include "program.h"

#define ETHERNET 14
#define VLAN_TAG 4
#define IPV4 20
#define UDP 8
#define BTH_AND_DETH 20
#define ICRC 4
#define PORT_MTU 1024

enum framing {
	OVER_IPV4,
	OVER_IPV6,
	ROCE_V1
};

struct frame {
	uint8_t bytes[6000]; /* more than a page, so that some have fragments */
	uint32_t length;
	enum framing framing;
	uint32_t network, bth, icrc; /* offsets */
};

/* A test run in tc leaves a VLAN tag in the frame, and refuses the longest and shortest frames. */
static bool tc;

static void put(struct frame *frame, uint32_t value, int bytes)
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
		put(frame, 0x0200, 2);
		put(frame, host, 4);
	}
	if (!tc && one_in(4))
		put(frame, 0x81000000 | random_below(8) << 13, VLAN_TAG);
	put(frame, types[frame->framing], 2);
}

static void put_network(struct frame *frame, uint32_t transport)
{
	uint32_t payload = transport + (frame->framing == ROCE_V1 ? 0 : UDP);

	if (frame->framing == OVER_IPV4) {
		put(frame, 0x45000000 | (IPV4 + payload), 4);
		put(frame, 0x4000, 4);
		put(frame, 64 << 24 | IPPROTO_UDP << 16, 4);
		put_address(frame, AF_INET, "10.0.0.2");
		put_address(frame, AF_INET, "10.0.0.1");
	} else {
		put(frame, 6 << 28, 4);
		put(frame, payload, 2);
		put(frame, frame->framing == ROCE_V1 ? 0x1b : IPPROTO_UDP, 1);
		put(frame, 64, 1);
		put_address(frame, AF_INET6, "fd00::2");
		put_address(frame, AF_INET6, "fd00::1");
	}
	if (frame->framing != ROCE_V1) {
		put(frame, 0xc000U << 16 | 4791, 4);
		put(frame, payload << 16, 4);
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

static void build(struct frame *frame, uint32_t qpn, uint32_t payload)
{
	uint32_t immediate = one_in(2), pad = -payload & 3, body = 4 * immediate + payload + pad;

	frame->length = 0;
	frame->framing = random_below(ROCE_V1 + 1);
	put_ethernet(frame);
	frame->network = frame->length;
	put_network(frame, BTH_AND_DETH + body + ICRC);
	frame->bth = frame->length;
	put(frame, (0x64 + immediate) << 24 | pad << 20 | 0xffff, 4);
	put(frame, qpn, 4);
	put(frame, random_below(1 << 24), 4);
	put(frame, FUZZ_QKEY, 4);
	put(frame, random_below(1 << 24), 4);
	random_fill(&frame->bytes[frame->length], body);
	frame->icrc = frame->length + body;
	frame->length = frame->icrc + ICRC;
	seal(frame);
}

static void mutate(struct frame *frame)
{
	do {
		uint32_t at = random_below(one_in(8) ? frame->length : frame->bth + BTH_AND_DETH);

		frame->bytes[at] ^= one_in(2) ? 1U << random_below(8) : random_below(256);
	} while (one_in(3));
	if (one_in(2))
		seal(frame);
	if (one_in(8))
		frame->length = ETHERNET + random_below(frame->length);
	else if (one_in(32))
		frame->length = ETHERNET + random_below(sizeof(frame->bytes) - ETHERNET);
}

static uint32_t field(const struct frame *frame, uint32_t offset)
{
	return (uint32_t)frame->bytes[offset] << 24 | frame->bytes[offset + 1] << 16 |
	       frame->bytes[offset + 2] << 8 | frame->bytes[offset + 3];
}

static void expect_sound(const struct frame *frame, struct endpoint *endpoint,
			 const struct ibv_wc *wc)
{
	const uint8_t *bth = &frame->bytes[frame->bth];
	uint32_t payload = frame->bth + BTH_AND_DETH + (bth[0] & 1) * 4;
	uint32_t length = wc->byte_len - GRH_SIZE, end = payload + length + (bth[1] >> 4 & 3);

	assert_int_equal(wc->status, IBV_WC_SUCCESS);
	assert_in_range(length, 0, PORT_MTU);
	assert_true(end + ICRC <= frame->length);
	assert_int_equal(__builtin_bswap32(field(frame, end)), icrc_of(frame, end));
	assert_int_equal(field(frame, frame->bth) & 0xfe0f7fff, 0x64007fff);
	assert_int_equal(field(frame, frame->bth + 4) & 0xffffff, endpoint->qp->qp_num);
	assert_int_equal(field(frame, frame->bth + 12), FUZZ_QKEY);
	assert_int_equal(field(frame, frame->bth + 16) & 0xffffff, wc->src_qp);
	assert_memory_equal(&endpoint->slots[wc->wr_id][GRH_SIZE], &frame->bytes[payload], length);
	assert_int_equal(endpoint->slots[wc->wr_id][wc->byte_len], UNTOUCHED);
}

static bool runs_in_tc(int program)
{
	struct bpf_prog_info info = {};
	__u32 size = sizeof(info);

	assert_ok(bpf_obj_get_info_by_fd(program, &info, &size));
	return info.type == BPF_PROG_TYPE_SCHED_CLS;
}

/* Returns whether the program took the frame. */
static bool inject(int program, const struct frame *frame)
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

static void fuzz(char **arguments)
{
	/* With few receives posted XDP checks the ICRC, and with many the library does. */
	struct endpoint *endpoints[] = { open_target(1), open_target(DEFAULT_DEPTH) };
	int program = bpf_prog_get_fd_by_id(number(arguments[1]));
	unsigned long delivered = 0, dropped = 0, passed = 0;
	static struct frame frame;

	assert_return_code(program, errno);
	tc = runs_in_tc(program);
	for (uint32_t round = number(arguments[0]); round--;) {
		struct endpoint *endpoint = endpoints[one_in(2)];
		uint32_t payload = random_below(one_in(2) ? 16 : PORT_MTU + 32);
		bool intact = one_in(8), taken, arrived;
		struct ibv_wc wc;

		build(&frame, endpoint->qp->qp_num, payload);
		if (!intact)
			mutate(&frame);
		taken = inject(program, &frame);
		arrived = ibv_poll_cq(endpoint->recv_cq, 1, &wc);
		/* A mutation may have named the other QP. */
		if (!arrived) {
			endpoint = endpoints[endpoint == endpoints[0]];
			arrived = ibv_poll_cq(endpoint->recv_cq, 1, &wc);
		}
		if (intact)
			assert_int_equal(arrived, payload <= PORT_MTU);
		if (arrived) {
			assert_true(taken);
			expect_sound(&frame, endpoint, &wc);
			assert_ok(try_post_receive(endpoint, wc.wr_id, SLOT_SIZE));
		}
		++*(arrived ? &delivered : taken ? &dropped : &passed);
	}
	printf("delivered %lu dropped %lu passed %lu\n", delivered, dropped, passed);
}

const struct mode modes[] = {
	{ "fuzz", fuzz, 2, "ROUNDS PROGRAM-ID" },
	{ 0 },
};
