// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Two RC endpoints work on each other's memory across a bad network. Whatever that does, they must
 * end as a model does that carries out each request once, in order.
 */
#include "simulation/network.h"
#include "rc/requester.h"

#define RUNS 250
#define MOST_OPERATIONS 200
#define LONGEST (300 << 10) /* three parts of a read */
#define HOT_WORDS 4
#define GAP 8
#define MOST_STEPS 2000000

struct memory {
	uint8_t source[LONGEST + NODE_SGES * GAP];
	uint8_t target[LONGEST + 4096] __attribute__((aligned(8))); /* of the peer's requests */
	uint8_t landing[4 * LONGEST]; /* for receives and responses, none used twice */
};

struct operation {
	struct ibv_send_wr wr;
	struct ibv_sge sges[NODE_SGES], receive[NODE_SGES];
	uint32_t receive_sges;
	uint32_t length;
	uint32_t offset; /* in the target */
};

struct side {
	struct memory real, model;
	uint32_t key, landed;
	struct operation operations[MOST_OPERATIONS];
	uint32_t count;
	uint32_t fenced; /* every read before this one is over before a later request begins */
	uint32_t offered; /* for all before this one, the peer has posted what it needs */
};

static struct network network;
static struct side sides[2];
static uint64_t events[XR_EVENT_COUNT];

static struct side *side_of(const struct node *node)
{
	return &sides[node - network.nodes];
}

static uint8_t *in_model(struct side *side, uint64_t address)
{
	return (uint8_t *)&side->model + (address - (uintptr_t)&side->real);
}

static bool needs_receive(const struct operation *operation)
{
	return operation->wr.opcode > IBV_WR_RDMA_WRITE && operation->wr.opcode < IBV_WR_RDMA_READ;
}

/* Some of the entries may be empty. Returns their number. */
static uint32_t cut_up(const struct side *side, struct ibv_sge *sges, const uint8_t *at,
		       uint32_t length)
{
	const uint32_t count = !length && one_in(2) ? 0 : one_in(2) ? 1 : 1 + below(NODE_SGES);

	for (uint32_t i = 0; i < count; i++) {
		const uint32_t part = i == count - 1 ? length : one_in(8) ? 0 : below(length + 1);

		sges[i] = (struct ibv_sge){ (uintptr_t)at, part, side->key };
		at += part + below(GAP);
		length -= part;
	}
	return count;
}

/* Makes a scatter list with some room to spare, and puts the bytes there in the model. */
static uint32_t land(struct side *side, struct ibv_sge *sges, const void *bytes, uint32_t length,
		     uint32_t spare)
{
	const uint32_t count =
		cut_up(side, sges, side->real.landing + side->landed, length + spare);

	side->landed += length + spare + NODE_SGES * GAP;
	for (uint32_t i = 0, done = 0; i < count; i++) {
		const uint32_t part = XR_MIN(sges[i].length, length - done);

		memcpy(in_model(side, sges[i].addr), (const uint8_t *)bytes + done, part);
		done += part;
	}
	return count;
}

static const uint8_t *payload_of(const struct operation *operation)
{
	static uint8_t bytes[LONGEST];

	for (uint32_t i = 0, done = 0; i < (uint32_t)operation->wr.num_sge;
	     done += operation->sges[i++].length)
		memcpy(bytes + done, (void *)(uintptr_t)operation->sges[i].addr,
		       operation->sges[i].length);
	return bytes;
}

/* Without a fence, a read may see what later requests write. */
static void fence_if_needed(struct side *side, struct operation *operation)
{
	for (const struct operation *read = &side->operations[side->fenced]; read < operation;
	     read++)
		if (read->wr.opcode == IBV_WR_RDMA_READ &&
		    read->offset < operation->offset + operation->length &&
		    operation->offset < read->offset + read->length)
			operation->wr.send_flags |= IBV_SEND_FENCE;
}

static void plan_atomic(struct side *side, struct side *peer, struct operation *operation)
{
	uint64_t *word = (uint64_t *)peer->model.target + below(HOT_WORDS);
	struct ibv_send_wr *wr = &operation->wr;

	operation->length = sizeof(*word);
	operation->offset = (uint8_t *)word - peer->model.target;
	wr->wr.atomic.remote_addr = (uintptr_t)peer->real.target + operation->offset;
	wr->wr.atomic.rkey = peer->key;
	wr->wr.atomic.compare_add = one_in(2) ? *word : random_bits(32);
	wr->wr.atomic.swap = (uint64_t)random_bits(32) << 20;
	wr->num_sge = land(side, operation->sges, word, sizeof(*word), 0);
	if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		*word += wr->wr.atomic.compare_add;
	else if (*word == wr->wr.atomic.compare_add)
		*word = wr->wr.atomic.swap;
	fence_if_needed(side, operation);
}

static void plan_message(struct side *side, struct side *peer, struct operation *operation)
{
	const uint32_t length = operation->length;
	struct ibv_send_wr *wr = &operation->wr;

	wr->num_sge = cut_up(side, operation->sges, side->real.source + below(LONGEST - length + 1),
			     length);
	if (length <= NODE_INLINE && one_in(2))
		wr->send_flags |= IBV_SEND_INLINE;
	if (wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_IMM) {
		operation->receive_sges = land(peer, operation->receive, payload_of(operation),
					       length, one_in(2) ? 0 : below(64));
		return;
	}
	memcpy(peer->model.target + operation->offset, payload_of(operation), length);
	fence_if_needed(side, operation);
}

static uint32_t random_length(uint32_t mtu)
{
	if (one_in(60))
		return one_in(2) ? below(LONGEST) : (128 << 10) - 1 + below(3);
	if (one_in(3))
		return (1 + below(4)) * mtu - 1 + below(3);
	return one_in(8) ? 0 : below(one_in(2) ? 64 : 6 * mtu);
}

static void plan(struct side *side, struct side *peer, enum ibv_wr_opcode opcode)
{
	const uint32_t length = random_length(network.nodes->endpoint.mtu);
	struct operation *operation = &side->operations[side->count];
	const uint32_t offset = below(one_in(4) ? 64 : sizeof(peer->real.target) - length);

	if (XR_MAX(side->landed, peer->landed) + length + 1024 > sizeof(side->real.landing))
		return;
	*operation = (struct operation){
		.wr = { .wr_id = side->count,
			.sg_list = operation->sges,
			.opcode = opcode,
			.send_flags = (one_in(30) ? IBV_SEND_FENCE : 0) |
				      (one_in(2) ? IBV_SEND_SOLICITED : 0),
			.imm_data = random_bits(32),
			.wr.rdma = { (uintptr_t)peer->real.target + offset, peer->key } },
		.length = length,
		.offset = offset,
	};
	if (opcode == IBV_WR_RDMA_READ)
		operation->wr.num_sge =
			land(side, operation->sges, peer->model.target + offset, length, 0);
	else if (opcode > IBV_WR_RDMA_READ)
		plan_atomic(side, peer, operation);
	else
		plan_message(side, peer, operation);
	if (operation->wr.send_flags & IBV_SEND_FENCE)
		side->fenced = side->count;
	side->count++;
}

/* cmocka's own comparison goes byte by byte. */
static void expect_as_in_model(struct side *side, const struct ibv_sge *sges, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		assert_false(memcmp((void *)(uintptr_t)sges[i].addr, in_model(side, sges[i].addr),
				    sges[i].length));
}

static void check_sent(struct node *node, const struct ibv_wc *wc)
{
	const struct operation *operation = &side_of(node)->operations[node->sent_count - 1];

	assert_int_equal(wc->status, IBV_WC_SUCCESS);
	assert_int_equal(wc->wr_id, operation->wr.wr_id);
	assert_int_equal(wc->byte_len, operation->length);
	expect_as_in_model(side_of(node), operation->sges, operation->wr.num_sge);
	/* The peer has carried it out. */
	assert_true(node->peer->endpoint.responder.msn >= node->sent_count ||
		    operation->wr.opcode == IBV_WR_RDMA_READ);
}

static void check_received(struct node *node, const struct ibv_wc *wc)
{
	const struct operation *operation = &side_of(node->peer)->operations[wc->wr_id];
	const bool is_write = operation->wr.opcode == IBV_WR_RDMA_WRITE_WITH_IMM;

	assert_int_equal(wc->status, IBV_WC_SUCCESS);
	assert_int_equal(wc->wr_id, node->receives[node->received_count - 1].wr_id);
	assert_int_equal(wc->opcode, is_write ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
	assert_int_equal(wc->byte_len, operation->length);
	assert_int_equal(wc->vendor_err, !!(operation->wr.send_flags & IBV_SEND_SOLICITED));
	assert_int_equal(wc->wc_flags, operation->wr.opcode == IBV_WR_SEND ? 0 : IBV_WC_WITH_IMM);
	if (wc->wc_flags)
		assert_int_equal(wc->imm_data, operation->wr.imm_data);
	expect_as_in_model(side_of(node), operation->receive, operation->receive_sges);
	assert_false(is_write && memcmp(side_of(node)->real.target + operation->offset,
					payload_of(operation), operation->length));
}

static void prepare(struct node *node)
{
	struct side *side = side_of(node);

	random_memory(&side->real, offsetof(struct memory, landing));
	memset(side->real.landing, 0, sizeof(side->real.landing));
	memcpy(&side->model, &side->real, sizeof(side->real));
	side->key = node_register(node, &side->real, sizeof(side->real), ALL_ACCESS);
	side->landed = side->count = side->fenced = side->offered = 0;
	node->on_sent = check_sent;
	node->on_received = check_received;
}

/* What a program, and the other QPs of its lane, do now and then. */
static void act(struct node *node, uint32_t most)
{
	struct side *side = side_of(node);

	for (uint32_t left = below(most); left && node->sends_posted < side->count; left--)
		node_post_send(node, &side->operations[node->sends_posted].wr);
	for (uint32_t left = below(most); left && side->offered < side->count; left--) {
		const struct operation *operation = &side->operations[side->offered++];

		if (needs_receive(operation))
			node_post_receive(node->peer, operation->wr.wr_id, operation->receive,
					  operation->receive_sges);
	}
	if (one_in(8))
		node->window = one_in(4) ? 1 + below(16) : QP_WINDOW_PACKETS;
	node->is_draining = one_in(16);
	node->requests_go_first = one_in(4);
}

static void simulate(void)
{
	/* With only reads and atomics, as many are in flight as may be. */
	const uint32_t least = one_in(6) ? IBV_WR_RDMA_READ : 0;
	const uint32_t most = one_in(2) ? 8 : 2 * MOST_OPERATIONS;
	struct node *nodes = network.nodes;

	network_start(&network, XR_SERVICE_RC);
	prepare(&nodes[0]);
	prepare(&nodes[1]);
	for (int i = 0; i < 2; i++)
		for (uint32_t left = below(MOST_OPERATIONS); left; left--)
			plan(&sides[i], &sides[!i],
			     least + below(IBV_WR_ATOMIC_FETCH_AND_ADD + 1 - least));
	for (uint32_t steps = 0;; steps++) {
		const bool is_busy = network_step(&network);

		assert_true(steps < MOST_STEPS);
		assert_false(nodes[0].endpoint.failure || nodes[1].endpoint.failure);
		if (!is_busy && nodes[0].sent_count == sides[0].count &&
		    nodes[1].sent_count == sides[1].count)
			break;
		for (int i = 0; i < 2; i++) {
			/* Nothing may be left waiting without a timer. */
			assert_true(is_busy || nodes[i].sent_count == nodes[i].sends_posted ||
				    (nodes[i].is_draining &&
				     requester_is_drained(&nodes[i].endpoint.requester)));
			if (!is_busy || one_in(10))
				act(&nodes[i], most);
		}
	}
	for (int i = 0; i < 2; i++) {
		assert_false(memcmp(&sides[i].real, &sides[i].model, sizeof(struct memory)));
		assert_int_equal(nodes[i].received_count, nodes[i].receives_posted);
		for (int event = 0; event < XR_EVENT_COUNT; event++)
			events[event] += nodes[i].endpoint.events[event];
	}
	network_free(&network);
}

TEST(every_request_happens_once_and_in_order)
{
	run_seeded(RUNS, simulate);
	/* The weather was bad enough for every way of recovering. */
	for (int event = 0; event < XR_EVENT_COUNT; event++)
		assert_int_equal(!events[event], event == XR_EVENT_retries_exceeded ||
							 event == XR_EVENT_requests_refused);
}

RUN_TESTS(CASE(every_request_happens_once_and_in_order))
