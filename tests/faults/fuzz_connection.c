// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Mutated RDMA writes to an RC QP on host 1, through the loaded program and the library. A sound
 * write must land, and nothing else may change a byte of the region or of what lies around it.
 */
#include "../traffic/connection.h"
#include "frame.h"

#define WRITE_FIRST 0x06
#define WRITE_ONLY 0x0a
#define COMPARE_SWAP 0x13
#define FETCH_ADD 0x14
#define BTH_AND_RETH 28
#define REGION 4096
#define MARGIN 2048
/* Not xroce's, so host 2 leaves the answers to its kernel. */
#define PEER_QPN 17

struct fuzzer {
	struct connection connection;
	struct ibv_mr *region; /* the middle of the connection's memory */
	enum framing framing;
	uint32_t psn;
	uint8_t model[MARGIN + REGION + MARGIN];
	unsigned long written, ignored, refused;
};

static void restart(struct fuzzer *fuzzer)
{
	const bool ipv6 = one_in(2);

	fuzzer->framing = ipv6 ? OVER_IPV6 : OVER_IPV4;
	fuzzer->psn = one_in(4) ? 0xffffff - random_below(4) : random_below(1 << 24);
	connection_reset(&fuzzer->connection);
	connection_start(&fuzzer->connection,
			 &(struct peer_path){ .gid = parse_gid(ipv6 ? "fd00::2" : "10.0.0.2"),
					      .qpn = PEER_QPN,
					      .psn = fuzzer->psn,
					      .sgid_index = ipv6 ? IPV6_GID_INDEX : IPV4_GID_INDEX,
					      .mtu = IBV_MTU_1024 });
}

/* Returns whether it must land. Some are a little too long, or lie across the region's edge. */
static bool build(const struct fuzzer *fuzzer, struct frame *frame)
{
	const uint32_t length = 1 + random_below(one_in(2) ? 16 : PORT_MTU + 8), pad = -length & 3;
	const int offset = (int)random_below(REGION - length + 33) - 16;
	const uint64_t address = (uintptr_t)fuzzer->region->addr + offset;

	frame_begin(frame, one_in(16) ? random_below(ROCE_V1 + 1) : fuzzer->framing,
		    BTH_AND_RETH + length + pad);
	frame_put(frame, WRITE_ONLY << 24 | pad << 20 | 0xffff, 4);
	frame_put(frame, fuzzer->connection.qpn, 4);
	frame_put(frame, fuzzer->psn, 4);
	frame_put(frame, address >> 32, 4);
	frame_put(frame, address, 4);
	frame_put(frame, fuzzer->region->rkey, 4);
	frame_put(frame, length, 4);
	frame_end(frame);
	return frame->framing == fuzzer->framing && length <= PORT_MTU && offset >= 0 &&
	       offset + length <= REGION;
}

static void expect_from_peer(const struct fuzzer *fuzzer, const struct frame *frame)
{
	const union ibv_gid peer = parse_gid("fd00::2");

	assert_int_equal(frame->framing, fuzzer->framing);
	if (frame->framing == OVER_IPV4)
		assert_int_equal(frame_field(frame, frame->network + 12), 0x0a000002);
	else
		assert_memory_equal(&frame->bytes[frame->network + 8], &peer, sizeof(peer));
	assert_int_equal(frame_field(frame, frame->bth) & 0xe00f7fff, 0x7fff);
	assert_int_equal(frame_field(frame, frame->bth + 4) & 0xffffff, fuzzer->connection.qpn);
	assert_int_equal(frame_field(frame, frame->bth + 8) & 0xffffff, fuzzer->psn);
	expect_icrc_at(frame, frame->icrc);
}

/* Of a frame that the QP has taken. A mutation may have made it another lawful request. */
static void follow(struct fuzzer *fuzzer, const struct frame *frame)
{
	const uint32_t reth = frame->bth + BTH, payload = frame->bth + BTH_AND_RETH;
	const uint64_t address =
		(uint64_t)frame_field(frame, reth) << 32 | frame_field(frame, reth + 4);
	const uint64_t offset = address - (uintptr_t)fuzzer->connection.memory;
	const uint8_t *bth = &frame->bytes[frame->bth], *bytes = &frame->bytes[payload];
	uint32_t length = frame->icrc - payload - (bth[1] >> 4 & 3);

	expect_from_peer(fuzzer, frame);
	if (*bth == COMPARE_SWAP || *bth == FETCH_ADD) {
		bytes = &fuzzer->connection.memory[offset];
		length = sizeof(uint64_t);
	} else if ((*bth != WRITE_ONLY && *bth != WRITE_FIRST) || !length) {
		return;
	}
	if (*bth == WRITE_ONLY)
		assert_int_equal(frame_field(frame, reth + 12), length);
	assert_int_equal(frame_field(frame, reth + 8), fuzzer->region->rkey);
	assert_in_range(offset, MARGIN, MARGIN + REGION - length);
	memcpy(&fuzzer->model[offset], bytes, length);
	fuzzer->written++;
}

static void play_round(struct fuzzer *fuzzer)
{
	struct ibv_qp *qp = fuzzer->connection.qp;
	static struct frame frame;
	bool must_land = build(fuzzer, &frame), failed, taken;
	struct ibv_qp_init_attr made;
	struct ibv_qp_attr attr;
	struct ibv_wc wc;

	if (!one_in(4)) {
		frame_mutate(&frame, BTH_AND_RETH);
		must_land = false;
	}
	frame_inject(&frame);
	assert_int_equal(ibv_poll_cq(qp->recv_cq, 1, &wc), 0);
	assert_ok(ibv_query_qp(qp, &attr, IBV_QP_STATE | IBV_QP_RQ_PSN, &made));
	failed = attr.qp_state != IBV_QPS_RTS;
	taken = !failed && attr.rq_psn != fuzzer->psn;
	assert_true(taken || !must_land);
	if (taken)
		follow(fuzzer, &frame);
	assert_memory_equal(fuzzer->connection.memory, fuzzer->model, sizeof(fuzzer->model));
	fuzzer->refused += failed;
	fuzzer->ignored += !failed && !taken;
	fuzzer->psn = attr.rq_psn;
	if (failed || (taken && frame.bytes[frame.bth] != WRITE_ONLY))
		restart(fuzzer);
}

void fuzz_connection(char **arguments)
{
	static struct fuzzer fuzzer;
	struct connection *connection = &fuzzer.connection;

	frames_aim_at(number(arguments[1]));
	*connection = connection_open(open_first_device(), IBV_QPT_RC, sizeof(fuzzer.model));
	fuzzer.region = ibv_reg_mr(connection->qp->pd, connection->memory + MARGIN, REGION,
				   IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
					   IBV_ACCESS_REMOTE_ATOMIC);
	assert_non_null(fuzzer.region);
	/* Or a mutated key could be this one. */
	assert_ok(ibv_dereg_mr(connection->mr));
	restart(&fuzzer);
	for (uint32_t round = number(arguments[0]); round--;)
		play_round(&fuzzer);
	printf("written %lu ignored %lu refused %lu\n", fuzzer.written, fuzzer.ignored,
	       fuzzer.refused);
	assert_true(fuzzer.written && fuzzer.ignored && fuzzer.refused);
}
