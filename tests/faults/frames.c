// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Runs mutated frames through the program on host 1's NIC, and polls the QP that they are for.
 * Sound frames must arrive, what arrives must be sound, and what is passed on must be untouched.
 */
#include "frame.h"

#define BTH_AND_DETH 20

static void build(struct frame *frame, uint32_t qpn, uint32_t payload)
{
	uint32_t immediate = one_in(2), pad = -payload & 3;

	frame_begin(frame, random_below(ROCE_V1 + 1), BTH_AND_DETH + 4 * immediate + payload + pad);
	frame_put(frame, (0x64 + immediate) << 24 | pad << 20 | 0xffff, 4);
	frame_put(frame, qpn, 4);
	frame_put(frame, random_below(1 << 24), 4);
	frame_put(frame, FUZZ_QKEY, 4);
	frame_put(frame, random_below(1 << 24), 4);
	frame_end(frame);
}

static void expect_sound(const struct frame *frame, struct endpoint *endpoint,
			 const struct ibv_wc *wc)
{
	const uint8_t *bth = &frame->bytes[frame->bth];
	uint32_t payload = frame->bth + BTH_AND_DETH + (bth[0] & 1) * 4;
	uint32_t length = wc->byte_len - GRH_SIZE, end = payload + length + (bth[1] >> 4 & 3);

	assert_int_equal(wc->status, IBV_WC_SUCCESS);
	assert_in_range(length, 0, PORT_MTU);
	expect_icrc_at(frame, end);
	assert_int_equal(frame_field(frame, frame->bth) & 0xfe0f7fff, 0x64007fff);
	assert_int_equal(frame_field(frame, frame->bth + 4) & 0xffffff, endpoint->qp->qp_num);
	assert_int_equal(frame_field(frame, frame->bth + 12), FUZZ_QKEY);
	assert_int_equal(frame_field(frame, frame->bth + 16) & 0xffffff, wc->src_qp);
	assert_memory_equal(&endpoint->slots[wc->wr_id][GRH_SIZE], &frame->bytes[payload], length);
	assert_int_equal(endpoint->slots[wc->wr_id][wc->byte_len], UNTOUCHED);
}

static void fuzz(char **arguments)
{
	/* With few receives posted XDP checks the ICRC, and with many the library does. */
	struct endpoint *endpoints[] = { open_target(1), open_target(DEFAULT_DEPTH) };
	unsigned long delivered = 0, dropped = 0, passed = 0;
	static struct frame frame;

	frames_aim_at(number(arguments[1]));
	for (uint32_t round = number(arguments[0]); round--;) {
		struct endpoint *endpoint = endpoints[one_in(2)];
		uint32_t payload = random_below(one_in(2) ? 16 : PORT_MTU + 32);
		bool intact = one_in(8), taken, arrived;
		struct ibv_wc wc;

		build(&frame, endpoint->qp->qp_num, payload);
		if (!intact)
			frame_mutate(&frame, BTH_AND_DETH);
		taken = frame_inject(&frame);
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
	{ "fuzz-connection", fuzz_connection, 2, "ROUNDS PROGRAM-ID" },
	{ 0 },
};
