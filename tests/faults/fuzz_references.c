// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Loopback requests that name their payloads by address, truly or not. XDP must deliver exactly
 * what the writer could read itself, and only for the process that has the ring mapped.
 */
#include <sys/mman.h>
#include <sys/wait.h>

#include "raw.h"

#define PORT_MTU 1024
#define READABLE (16 * 4096UL)
#define KERNEL_TEXT 0xffffffff81000000
#define NOT_CANONICAL 0x8000000000000000

struct fuzzer {
	struct raw raw;
	struct xr_block *received;
	uint8_t *memory; /* READABLE bytes, and as many that are not */
	uint32_t qpn, ah;
	uint64_t addresses[XR_BATCH];
	unsigned long delivered, refused;
};

static uint64_t random_address(const struct fuzzer *fuzzer)
{
	const uint64_t start = (uintptr_t)fuzzer->memory, end = start + READABLE;
	const uint64_t bad[] = {
		0,	     end - random_below(PORT_MTU), end + random_below(PORT_MTU),
		KERNEL_TEXT, NOT_CANONICAL | start,	   UINT64_MAX - random_below(PORT_MTU)
	};

	return one_in(8) ? PICK(bad) : start + random_below(READABLE - PORT_MTU);
}

/* For its own QP, whose ring it empties. Returns how many. */
static uint32_t write_requests(struct fuzzer *fuzzer)
{
	struct xr_send_ring *ring = fuzzer->raw.ring;
	const uint32_t count = 1 + random_below(16);

	fuzzer->received->tail = fuzzer->received->head;
	ring->granted[0] += count;
	for (uint32_t i = 0; i < count; i++) {
		ring->requests[i] = (struct xr_request){ fuzzer->qpn,
							 fuzzer->ah,
							 fuzzer->qpn,
							 .qkey = FUZZ_QKEY,
							 .payload_line = i,
							 .length = 1 + random_below(PORT_MTU),
							 .flags = XR_BY_REFERENCE,
							 .stretch = i };
		fuzzer->addresses[i] = random_address(fuzzer);
		memcpy(&ring->payload[(size_t)i * XR_CACHE_LINE + XR_REFERENCE_OFFSET],
		       &fuzzer->addresses[i], sizeof(uint64_t));
	}
	return count;
}

static struct xr_doorbell_answer ring_for(const struct fuzzer *fuzzer, uint32_t count)
{
	const struct xr_doorbell doorbell = { XR_RING_VERSION, XR_DOORBELL_SEND, .end = count };

	return raw_ring(&fuzzer->raw, doorbell, sizeof(doorbell));
}

static bool is_sound(const struct fuzzer *fuzzer, uint32_t i)
{
	return fuzzer->addresses[i] - (uintptr_t)fuzzer->memory <=
	       READABLE - fuzzer->raw.ring->requests[i].length;
}

/* Those before the first bad address arrive. What follows leaves void slots, or none. */
static void judge(struct fuzzer *fuzzer, uint32_t count)
{
	struct xr_block *block = fuzzer->received;
	union xr_position at = block->tail;
	uint32_t i;

	for (i = 0; i < count && is_sound(fuzzer, i); i++) {
		const struct xr_request *request = &fuzzer->raw.ring->requests[i];
		const struct xr_slot *slot = xr_block_slot(block, at.slot++);

		assert_int_equal(request->status, XR_SEND_DONE);
		assert_int_equal(slot->qpn, fuzzer->qpn);
		assert_int_equal(slot->length, request->length);
		assert_memory_equal(xr_block_payload(block, at.line),
				    fuzzer->memory +
					    (fuzzer->addresses[i] - (uintptr_t)fuzzer->memory),
				    slot->length);
		at.line += xr_lines(slot->length);
		fuzzer->delivered++;
	}
	for (; i < count; i++, fuzzer->refused++)
		assert_int_equal(fuzzer->raw.ring->requests[i].status, XR_SEND_NEEDS_COPY);
	for (; at.slot != block->head.slot; at.slot++)
		assert_int_equal(xr_block_slot(block, at.slot)->qpn, 0);
}

/* A void slot takes room and no credit, and only references are held to a limit of them. */
static void expect_no_void_slot_for_a_copy(struct fuzzer *fuzzer)
{
	struct xr_send_ring *ring = fuzzer->raw.ring;

	write_requests(fuzzer);
	memset(&ring->payload[XR_REFERENCE_OFFSET], 0, sizeof(uint64_t));
	ring->requests[1] = ring->requests[0];
	ring->requests[1].flags = 0;
	ring_for(fuzzer, 2);
	assert_int_equal(ring->requests[0].status, XR_SEND_NEEDS_COPY);
	assert_int_equal(ring->requests[1].status, XR_SEND_PENDING);
	assert_int_equal(fuzzer->received->head.slot - fuzzer->received->tail.slot, 1);
}

static void expect_nothing_read(struct fuzzer *fuzzer)
{
	assert_true(ring_for(fuzzer, write_requests(fuzzer)).heard);
	assert_int_equal(fuzzer->raw.ring->requests[0].status, XR_SEND_NEEDS_COPY);
	assert_int_equal(fuzzer->received->head.both, fuzzer->received->tail.both);
}

static void expect_nothing_read_from_a_child(struct fuzzer *fuzzer)
{
	pid_t child = fork();
	int status;

	if (!child) {
		expect_nothing_read(fuzzer);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_ok(status);
}

void fuzz_references(char **arguments)
{
	struct fuzzer fuzzer = { .raw = raw_open() };

	fuzzer.memory = mmap(NULL, 2 * READABLE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_ok(mprotect(fuzzer.memory, READABLE, PROT_READ | PROT_WRITE));
	random_fill(fuzzer.memory, READABLE);
	fuzzer.received = raw_receive_ring(&fuzzer.raw, 1);
	assert_non_null(fuzzer.received);
	fuzzer.qpn = raw_qp(&fuzzer.raw);
	fuzzer.ah = raw_ah(&fuzzer.raw, "10.0.0.1");

	fuzzer.raw.ring->mapped_at = (uintptr_t)fuzzer.memory;
	expect_nothing_read(&fuzzer);
	if (!(fuzzer.raw.ring->answer.offers & XR_OFFERS_REFERENCES)) {
		puts("not offered");
		return;
	}
	fuzzer.raw.ring->mapped_at = (uintptr_t)fuzzer.raw.ring;
	for (uint32_t round = number(arguments[0]); round--;) {
		const uint32_t count = write_requests(&fuzzer);

		ring_for(&fuzzer, count);
		judge(&fuzzer, count);
	}
	expect_no_void_slot_for_a_copy(&fuzzer);
	expect_nothing_read_from_a_child(&fuzzer);
	printf("delivered %lu refused %lu\n", fuzzer.delivered, fuzzer.refused);
	assert_true(fuzzer.delivered && fuzzer.refused);
}
