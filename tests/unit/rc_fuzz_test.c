// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Two endpoints make half-valid requests of each other, and their frames are spoilt and replayed
 * on the way. No packet may change or reveal more than keys, receives and reads allow.
 */
#include "rc/completer.h"
#include "simulation/node.h"
#include "rc/requester.h"

#define RUNS 3000
#define ROUNDS 40
#define ZONE 2048
#define MARGIN 64 /* of a zone, on each side of its region */
#define SECRET 0xa5
#define KEPT_FRAMES 8

enum zone {
	WRITABLE,
	READABLE,
	ATOMIC,
	LOCAL, /* for receives and responses */
	SOURCE,
	OTHER_DOMAIN,
	REVOKED,
	ZONES
};

struct range {
	uint64_t start, end;
};

struct side {
	struct node node;
	uint8_t memory[ZONES][ZONE] __attribute__((aligned(8)));
	uint32_t keys[ZONES];
	struct range fetches[NODE_DEPTH]; /* where each send's response may go */
	struct range declared; /* by the last write that began */
	struct frame *kept[KEPT_FRAMES];
};

static struct side sides[2];
static uint64_t now;
static unsigned long changes[ZONES], failures[ACCESS_DENIED + 1], responses;

static struct side *peer_of(const struct side *side)
{
	return &sides[side == sides];
}

static struct range region_of(const struct side *side, enum zone zone)
{
	return (struct range){ (uintptr_t)side->memory[zone] + MARGIN,
			       (uintptr_t)side->memory[zone] + ZONE - MARGIN };
}

static struct range range_of(struct ibv_sge sge)
{
	return (struct range){ sge.addr, sge.addr + sge.length };
}

static void prepare(struct side *side)
{
	static const unsigned int access[ZONES] = {
		[WRITABLE] = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE,
		[READABLE] = IBV_ACCESS_REMOTE_READ,
		[ATOMIC] = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
		[LOCAL] = IBV_ACCESS_LOCAL_WRITE,
		[OTHER_DOMAIN] = ALL_ACCESS,
		[REVOKED] = ALL_ACCESS,
	};
	static const struct ibv_pd other_pd;
	struct regions *regions = &side->node.regions;

	memset(side->memory, SECRET, sizeof(side->memory));
	for (enum zone zone = 0; zone < ZONES; zone++) {
		side->keys[zone] = node_register(&side->node, side->memory[zone] + MARGIN,
						 ZONE - 2 * MARGIN, access[zone]);
		if (zone == READABLE || zone == ATOMIC || zone == SOURCE)
			random_memory(side->memory[zone] + MARGIN, ZONE - 2 * MARGIN);
	}
	region_at(regions, region_index(regions, side->keys[OTHER_DOMAIN]))->pd = &other_pd;
	regions_revoke(regions, region_index(regions, side->keys[REVOKED]));
	side->declared = (struct range){ 0 };
}

/* Mostly inside that zone's region, and often at its edge. */
static struct ibv_sge some_buffer(const struct side *side, enum zone zone, uint32_t length)
{
	struct range region;
	uint64_t address;

	zone = one_in(40) ? below(ZONES) : zone;
	region = region_of(side, zone);
	address = region.start + below(region.end - region.start - length);
	if (one_in(4))
		address = one_in(2) ? region.start : region.end - length;
	if (length == sizeof(uint64_t))
		address -= address % sizeof(uint64_t);
	if (one_in(20))
		address += below(17) - 8L;
	return (struct ibv_sge){ address, length, side->keys[zone] };
}

static void post_something(struct side *side)
{
	struct node *node = &side->node;
	const enum ibv_wr_opcode opcode = below(
		is_reliable(&node->endpoint) ? IBV_WR_ATOMIC_FETCH_AND_ADD + 1 : IBV_WR_RDMA_READ);
	const bool is_atomic = opcode > IBV_WR_RDMA_READ, fetches = opcode >= IBV_WR_RDMA_READ;
	const uint32_t length = is_atomic ? sizeof(uint64_t) : below(one_in(2) ? 20 : 1400);
	const struct ibv_sge remote = some_buffer(peer_of(side),
						  is_atomic ? ATOMIC
						  : fetches ? READABLE
							    : WRITABLE,
						  length);
	struct ibv_sge local = some_buffer(side, fetches ? LOCAL : SOURCE, length);
	const struct ibv_sge receive = some_buffer(side, LOCAL, one_in(8) ? below(1400) : 1400);
	struct ibv_send_wr wr = { .wr_id = node->sends_posted,
				  .sg_list = &local,
				  .num_sge = 1,
				  .opcode = opcode,
				  .wr.rdma = { remote.addr, remote.lkey } };

	if (is_atomic)
		wr.wr.atomic = (typeof(wr.wr.atomic)){ remote.addr, 1, 2, remote.lkey };
	/* A program may send its own secrets, but then nothing could be told from a leak. */
	if (!fetches)
		local.lkey = side->keys[SOURCE];
	side->fetches[wr.wr_id] = fetches ? range_of(local) : (struct range){ 0 };
	node_post_send(node, &wr);
	if (one_in(2))
		node_post_receive(node, node->receives_posted, &receive, 1);
}

static struct frame *spoil(const struct frame *frame)
{
	const uint32_t mtu = frame->to->endpoint.mtu;
	const uint32_t lengths[] = { below(3 * mtu), frame->length + mtu,
				     frame->length + below(9) - 4,
				     xr_transport_length(below(32)) + below(3) * mtu };
	struct frame *spoilt = frame_copy(frame, one_in(4) ? lengths[below(4)] : frame->length);
	const uint32_t headers = XR_MIN(spoilt->length, XR_LONGEST_TRANSPORT);
	struct xr_bth *bth = (struct xr_bth *)spoilt->bytes;

	if (spoilt->length < sizeof(*bth))
		return spoilt;
	spoilt->is_marked = one_in(8);
	if (one_in(3))
		bth->opcode = one_in(16) ? XR_OPCODE_CNP : frame->to->endpoint.service | below(32);
	if (one_in(3))
		bth->psn = htobe32(be32toh(bth->psn) + below(7) - 3);
	else if (one_in(4))
		bth->psn =
			htobe32(XR_24_BITS & (one_in(2) ? frame->to->endpoint.responder.expected_psn
							: frame->to->endpoint.requester.acked_psn));
	bth->flags = xr_pad_length(spoilt->length) << XR_BTH_PAD_SHIFT;
	while (one_in(2))
		spoilt->bytes[below(headers)] ^= 1 << below(8);
	return spoilt;
}

static void expect_within(struct range inner, struct range outer)
{
	assert_true(outer.start <= inner.start && inner.end <= outer.end);
}

static void judge_change(struct side *side, const struct packet *packet, struct range change)
{
	const struct node *node = &side->node;
	const enum zone zone = (change.start - (uintptr_t)side->memory) / ZONE;
	const unsigned int access = node->attributes.qp_access_flags;
	bool is_awaited = false;

	changes[zone]++;
	expect_within(change, region_of(side, zone));
	assert_true(zone == WRITABLE || zone == ATOMIC || zone == LOCAL);
	if (packet_has(packet, XR_OP_RESPONSE)) {
		/* It is for the oldest work, which it may have completed. */
		for (uint32_t i = node->sent_count - !!node->sent_count; i <= node->sent_count; i++)
			is_awaited |= i < node->sends_posted &&
				      side->fetches[i].start <= change.start &&
				      change.end <= side->fetches[i].end;
		assert_true(is_awaited);
	} else if (packet_has(packet, XR_OP_SEND)) {
		expect_within(change, range_of(node->receives[node->receives_taken - 1].sges[0]));
	} else if (packet_has(packet, XR_OP_WRITE)) {
		assert_true(zone == WRITABLE && access & IBV_ACCESS_REMOTE_WRITE);
		expect_within(change, side->declared);
		expect_within(side->declared, region_of(side, zone));
	} else {
		assert_true(packet_has(packet, XR_OP_ATOMIC) && is_reliable(&node->endpoint));
		assert_true(zone == ATOMIC && access & IBV_ACCESS_REMOTE_ATOMIC);
		assert_int_equal(change.start / 8, (change.end - 1) / 8);
	}
}

static uint32_t objections(const struct endpoint *endpoint)
{
	const uint32_t *events = endpoint->events;

	return events[XR_EVENT_requests_refused] + events[XR_EVENT_rnr_naks_sent] +
	       events[XR_EVENT_duplicates] + events[XR_EVENT_out_of_sequence] + endpoint->failure;
}

static void note_write(struct side *side, const struct packet *packet)
{
	const struct xr_reth *reth = (const void *)packet->headers;

	if (packet_has(packet, XR_OP_WRITE) && packet_has(packet, XR_OP_RETH))
		side->declared = range_of(
			(struct ibv_sge){ be64toh(reth->address), be32toh(reth->length), 0 });
}

static void deliver(struct side *side, const struct frame *frame)
{
	static uint8_t before[sizeof(side->memory)];
	struct endpoint *endpoint = &side->node.endpoint;
	const uint8_t *memory = (const uint8_t *)side->memory;
	const uint32_t objected = objections(endpoint);
	size_t start = 0, end = sizeof(before);
	struct packet packet = { 0 };
	bool was_taken;

	memcpy(before, memory, sizeof(before));
	was_taken = node_receive(&side->node, frame, now) == XR_NO_DROP &&
		    objections(endpoint) == objected &&
		    packet_parse(&packet, frame->bytes, frame->length) &&
		    xr_opcode_service(packet.opcode) == endpoint->service;
	if (was_taken)
		note_write(side, &packet);
	if (!memcmp(before, memory, sizeof(before)))
		return;
	assert_true(was_taken);
	while (!memcmp(before + start, memory + start, MARGIN))
		start += MARGIN;
	while (!memcmp(before + end - MARGIN, memory + end - MARGIN, MARGIN))
		end -= MARGIN;
	while (before[start] == memory[start])
		start++;
	while (before[end - 1] == memory[end - 1])
		end--;
	judge_change(side, &packet,
		     (struct range){ (uintptr_t)memory + start, (uintptr_t)memory + end });
}

/* A read's response is a piece of the readable region, and an atomic's is no secret. */
static void expect_no_leak(const struct side *side, const struct frame *frame)
{
	static const uint8_t secret[] = { [0 ... 7] = SECRET };
	const struct packet packet = frame_packet(frame);

	if (packet.opcode == XR_OPCODE_ATOMIC_ACK)
		assert_true(memcmp(packet.payload - sizeof(secret), secret, sizeof(secret)));
	if (!packet_has(&packet, XR_OP_READ) || !packet.length)
		return;
	responses++;
	assert_true(side->node.attributes.qp_access_flags & IBV_ACCESS_REMOTE_READ);
	assert_non_null(memmem(side->memory[READABLE] + MARGIN, ZONE - 2 * MARGIN, packet.payload,
			       packet.length));
}

static void give_turn(struct side *side, uint32_t spoiling)
{
	completer_expire(&side->node.endpoint, now);
	for (uint32_t left = below(12); left; left--) {
		struct frame **kept = &side->kept[below(KEPT_FRAMES)];
		struct frame *frame = node_transmit(&side->node, now);

		if (frame) {
			expect_no_leak(side, frame);
			free(*kept);
			*kept = frame;
		}
		if (*kept && one_in(spoiling)) {
			struct frame *spoilt = spoil(*kept);

			deliver(peer_of(side), spoilt);
			free(spoilt);
		}
		if (*kept && (frame ? !one_in(20) : one_in(8)))
			deliver(peer_of(side), *kept);
	}
}

static void finish(struct side *side)
{
	struct node *node = &side->node;

	failures[node->endpoint.failure]++;
	requester_drop(&node->endpoint, true);
	assert_int_equal(node->sent_count, node->sends_posted);
	for (uint32_t i = 0; i < node->sent_count; i++) {
		assert_int_equal(node->sent[i].wr_id, i);
		if (i && node->sent[i - 1].status)
			assert_int_equal(node->sent[i].status, IBV_WC_WR_FLUSH_ERR);
	}
	for (int i = 0; i < KEPT_FRAMES; i++) {
		free(side->kept[i]);
		side->kept[i] = NULL;
	}
	node_free(node);
}

static void fuzz(void)
{
	const struct ibv_qp_attr attributes = {
		.path_mtu = IBV_MTU_256 + below(2),
		.sq_psn = XR_24_BITS - below(50),
		.qp_access_flags = one_in(8) ? random_bits(4) : REMOTE_ACCESS,
		.max_rd_atomic = below(5),
		.max_dest_rd_atomic = !one_in(20),
		.min_rnr_timer = 1,
		.timeout = 12,
		.retry_cnt = below(8),
		.rnr_retry = below(8),
	};
	const uint32_t spoiling = 1U << below(5);
	struct node *a = &sides[0].node, *b = &sides[1].node;

	now = SECOND;
	nodes_connect(a, b, one_in(6) ? XR_SERVICE_UC : XR_SERVICE_RC, &attributes);
	a->bundle = b->bundle = one_in(3) ? 3 : 1;
	prepare(&sides[0]);
	prepare(&sides[1]);
	for (int round = 0; round < ROUNDS && !a->endpoint.failure && !b->endpoint.failure;
	     round++) {
		for (struct side *side = sides; side < sides + 2; side++) {
			for (uint32_t left = below(3); left; left--)
				post_something(side);
			give_turn(side, spoiling);
		}
		now += below(one_in(8) ? 20 * MILLISECOND : 100 * MICROSECOND);
	}
	finish(&sides[0]);
	finish(&sides[1]);
}

TEST(packets_reach_only_what_they_may)
{
	run_seeded(RUNS, fuzz);
	/* The packets were good enough to get past the checks, and bad enough to fail each. */
	assert_true(changes[WRITABLE] && changes[ATOMIC] && changes[LOCAL] && responses);
	for (size_t i = 0; i < XR_ARRAY_SIZE(failures); i++)
		assert_true(failures[i]);
}

RUN_TESTS(CASE(packets_reach_only_what_they_may))
