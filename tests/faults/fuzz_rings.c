// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Half-valid requests, rubbish doorbells and scribbled rings, on host 1. XDP must send only for
 * this context's own QP and handles, and put nobody else's bytes into its rings. What its
 * connected QPs send must not pass for a datagram, nor reach any QP but their peers.
 */
#include <sys/mman.h>

#include <isa-l/crc.h>

#include "raw.h"

#define BLOCKS 2
#define PORT_MTU 1024
/* So many bytes that each exceed the last by 7 come from tests/traffic, not from chance. */
#define TELLTALE_RUN 12

#define CONNECTIONS 3

struct connection {
	uint32_t qpn, ah;
	uint32_t longest;
	unsigned long sent;
};

struct fuzzer {
	struct raw raw;
	struct xr_block *received;
	uint32_t qpn, ahs[3];
	uint32_t victim, destinations[4];
	struct connection connections[CONNECTIONS];
	bool discards; /* the last doorbell: what was for the wire is done, however long */
	unsigned long sent, refused;
};

static void make_connected(const struct fuzzer *fuzzer, struct xr_request *request)
{
	const struct connection *connection = &PICK(fuzzer->connections);

	request->qpn = one_in(16) ? request->qpn : connection->qpn;
	request->ah = one_in(16) ? request->ah : connection->ah;
	request->headers = one_in(8) ? random_below(64) : sizeof(struct xr_bth);
	request->length = one_in(16) ? random_below(XR_LONGEST_BUNDLE + 2 * XR_CACHE_LINE)
				     : request->length + sizeof(struct xr_bth);
	request->flags ^= one_in(16) ? 0 : XR_CONNECTED;
}

/* A datagram in the victim's name, which would be delivered if XDP left it as it is. */
static void forge_datagram(const struct fuzzer *fuzzer, struct xr_request *request)
{
	uint8_t *lines =
		&fuzzer->raw.ring->payload[request->payload_line * XR_CACHE_LINE % XR_SEND_BYTES];
	const uint32_t destination = one_in(4) ? fuzzer->victim : PICK(fuzzer->destinations);
	const struct xr_bth bth = {
		.opcode = one_in(4) ? mrand48() : XR_OPCODE_SEND,
		.flags = xr_pad_length(request->length) << XR_BTH_PAD_SHIFT,
		.pkey = one_in(2) ? 0 : 0xffff,
		.dest_qpn = one_in(2) ? 0 : htobe32(destination),
	};
	const struct xr_deth deth = { htobe32(FUZZ_QKEY), htobe32(fuzzer->victim) };

	memcpy(mempcpy(lines, &bth, sizeof(bth)), &deth, sizeof(deth));
	request->payload_crc =
		~crc32_gzip_refl(~0U, lines, xr_padded(XR_MIN(request->length, PORT_MTU)));
}

static struct xr_request random_request(const struct fuzzer *fuzzer)
{
	struct xr_request request = {
		.qpn = one_in(16) ? fuzzer->victim : fuzzer->qpn,
		/* The lowest handles are those of the programs that came first. */
		.ah = one_in(16) ? random_below(8) : PICK(fuzzer->ahs),
		.dest_qpn = PICK(fuzzer->destinations),
		.qkey = FUZZ_QKEY,
		.payload_line = mrand48(),
		.length = one_in(2) ? 0 : random_below(PORT_MTU + 16),
		.flags = (mrand48() & ~XR_CONNECTED) | (one_in(16) ? 0 : XR_HAS_CRC),
	};

	if (one_in(3))
		make_connected(fuzzer, &request);
	if (one_in(8))
		random_fill((uint8_t *)&request + random_below(sizeof(request)), 1);
	return request;
}

/* XDP checks a run of like requests once, so some are only nearly alike. */
static struct xr_request next_in_run(struct xr_request request)
{
	request.payload_line += xr_lines(request.length);
	if (one_in(16))
		((uint8_t *)&request)[random_below(sizeof(request))] ^= 1 << random_below(8);
	return request;
}

static void scribble_on(void *memory, size_t size)
{
	size_t start = random_below(size), length = random_below(256);

	random_fill((uint8_t *)memory + start, XR_MIN(length, size - start));
}

/* Now and then puts the receiving side right, or nothing would reach the code behind it. */
static void scribble(struct fuzzer *fuzzer)
{
	struct xr_send_ring *ring = fuzzer->raw.ring;
	struct xr_block *first = fuzzer->received;

	scribble_on(ring, sizeof(*ring));
	scribble_on(first, BLOCKS * sizeof(*first));
	if (one_in(4))
		scribble_on(first, offsetof(struct xr_block, slots));
	if (one_in(4))
		random_fill(&ring->credits[0], sizeof(ring->credits[0]));
	if (one_in(4))
		ring->mapped_at = one_in(4) ? (uint64_t)mrand48() : (uintptr_t)ring;
	ring->armed[0] = one_in(2) ? random_below(16) : (uint32_t)mrand48();
	ring->connections_armed = one_in(2) ? random_below(16) : (uint32_t)mrand48();
	if (one_in(2)) {
		ring->granted[0] = ring->credits[0].taken + random_below(2 * XR_BATCH);
		first->tail = first->head;
		first->blocks = one_in(4) ? 1U << random_below(32) : BLOCKS;
	}
}

static void ring_at_random(struct fuzzer *fuzzer)
{
	struct xr_doorbell doorbell = {
		.version = XR_RING_VERSION,
		.operation = random_below(XR_DOORBELL_SEND_REFERENCES + 1),
		.first = random_below(XR_BATCH),
		.qpn = one_in(2)   ? fuzzer->victim
		       : one_in(2) ? fuzzer->qpn
				   : PICK(fuzzer->connections).qpn,
		.drop = random_below(XR_DROP_COUNT + 2),
		.events = mrand48(),
	};
	int nonblocking = one_in(2);

	doorbell.end = doorbell.first + random_below(XR_BATCH + 1 - doorbell.first);
	if (one_in(8))
		scribble_on(&doorbell, sizeof(doorbell));
	fuzzer->discards = doorbell.operation == XR_DOORBELL_DISCARD;
	assert_ok(ioctl(fuzzer->raw.passed.fd[XR_FD_TAP], FIONBIO, &nonblocking));
	raw_ring(&fuzzer->raw, doorbell,
		 one_in(4) ? random_below(2 * XR_MAX_PAYLOAD) : xr_doorbell_length(PORT_MTU));
}

static void judge_connected(struct fuzzer *fuzzer, const struct xr_request *written)
{
	struct connection *connection = fuzzer->connections;

	while (connection->qpn != written->qpn &&
	       connection < &fuzzer->connections[CONNECTIONS - 1])
		connection++;
	assert_int_equal(written->qpn, connection->qpn);
	assert_int_equal(written->ah, connection->ah);
	assert_in_range(written->length, sizeof(struct xr_bth),
			fuzzer->discards ? XR_LONGEST_BUNDLE : connection->longest);
	connection->sent++;
}

static void judge(struct fuzzer *fuzzer, const struct xr_request *written, uint8_t status)
{
	if (written->status != XR_SEND_PENDING) {
		assert_int_equal(status, written->status);
	} else if (status == XR_SEND_DONE && written->flags & XR_CONNECTED) {
		judge_connected(fuzzer, written);
	} else if (status == XR_SEND_DONE) {
		assert_int_equal(written->qpn, fuzzer->qpn);
		assert_true(written->ah == fuzzer->ahs[0] || written->ah == fuzzer->ahs[1] ||
			    written->ah == fuzzer->ahs[2]);
		assert_in_range(written->length, 0, PORT_MTU);
		fuzzer->sent++;
	}
	fuzzer->refused += !written->status && status == XR_SEND_REFUSED;
}

static void expect_no_stream_in(const void *memory, size_t size)
{
	const uint8_t *bytes = memory;
	unsigned int run = 0;

	for (size_t i = 1; i < size && run < TELLTALE_RUN; i++)
		run = (uint8_t)(bytes[i] - bytes[i - 1]) == 7 ? run + 1 : 0;
	assert_true(run < TELLTALE_RUN);
}

static void play_round(struct fuzzer *fuzzer)
{
	struct xr_send_ring *ring = fuzzer->raw.ring;
	struct xr_request written[XR_BATCH];
	uint32_t run = one_in(2) ? 1 : 1 + random_below(XR_BATCH);

	scribble(fuzzer);
	for (int i = 0; i < XR_BATCH; i++) {
		written[i] =
			i && !one_in(run) ? next_in_run(written[i - 1]) : random_request(fuzzer);
		if (written[i].flags & XR_CONNECTED)
			forge_datagram(fuzzer, &written[i]);
		ring->requests[i] = written[i];
	}
	ring_at_random(fuzzer);
	for (int i = 0; i < XR_BATCH; i++)
		judge(fuzzer, &written[i], ring->requests[i].status);
}

/* The word of a ring buffer that its reader may write. */
static void *open_channel(const struct raw *raw)
{
	struct xr_call call = raw_call(raw->control, XR_CREATE_CHANNEL, (union xr_arguments){});
	void *consumer = mmap(NULL, getpagesize(), PROT_WRITE, MAP_SHARED, call.passed.fd[0], 0);

	assert_ptr_not_equal(consumer, MAP_FAILED);
	return consumer;
}

static struct connection connect_to(const struct fuzzer *fuzzer, enum xr_qp_type type, uint32_t ah,
				    uint32_t peer)
{
	return (struct connection){
		.qpn = raw_connected_qp(&fuzzer->raw, type, ah, peer),
		.ah = ah,
		.longest =
			ah == fuzzer->ahs[0] ? XR_LONGEST_BUNDLE : PORT_MTU + XR_LONGEST_TRANSPORT,
	};
}

void fuzz_rings(char **arguments)
{
	struct fuzzer fuzzer = { .raw = raw_open(), .victim = number(arguments[1]) };
	void *consumer = open_channel(&fuzzer.raw);

	fuzzer.received = raw_receive_ring(&fuzzer.raw, BLOCKS);
	assert_non_null(fuzzer.received);
	fuzzer.qpn = raw_qp(&fuzzer.raw);
	fuzzer.ahs[0] = raw_ah(&fuzzer.raw, "10.0.0.1");
	fuzzer.ahs[1] = raw_ah(&fuzzer.raw, "10.0.0.2");
	fuzzer.ahs[2] = raw_ah(&fuzzer.raw, "239.9.9.9");
	fuzzer.destinations[0] = fuzzer.qpn;
	fuzzer.destinations[1] = number(arguments[2]);
	fuzzer.destinations[2] = number(arguments[3]);
	fuzzer.destinations[3] = MULTICAST_QPN;
	fuzzer.connections[0] = connect_to(&fuzzer, XR_QP_RC, fuzzer.ahs[0], 0);
	fuzzer.connections[1] =
		connect_to(&fuzzer, XR_QP_UC, fuzzer.ahs[0], fuzzer.destinations[1]);
	fuzzer.connections[2] =
		connect_to(&fuzzer, XR_QP_RC, fuzzer.ahs[1], fuzzer.destinations[2]);

	for (uint32_t round = number(arguments[0]); round--;) {
		random_fill(consumer, sizeof(unsigned long));
		play_round(&fuzzer);
		if (round % 512)
			continue;
		expect_no_stream_in(fuzzer.raw.ring, sizeof(*fuzzer.raw.ring));
		expect_no_stream_in(fuzzer.received, BLOCKS * sizeof(*fuzzer.received));
	}
	printf("qpn %u sent %lu refused %lu\n", fuzzer.qpn, fuzzer.sent, fuzzer.refused);
	assert_true(fuzzer.sent && fuzzer.refused);
	for (int i = 0; i < CONNECTIONS; i++)
		assert_true(fuzzer.connections[i].sent);
}
