/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The reader's side of a receive ring. The lane's lock covers it. */
#ifndef XROCE_LIB_LANE_RING_H
#define XROCE_LIB_LANE_RING_H

#include <netinet/ip.h>

#include <xroce/abi/ring.h>

#include "control/connection.h"

struct ring {
	struct xr_block *memory; /* NULL for none */
	uint32_t blocks;
	union xr_position tail;
};

/* Messages of one length, from one QP to another. */
struct arrival {
	const struct xr_slot *slot;
	const uint8_t *stored; /* the first one's lines */
	uint32_t stride;
	uint32_t count;
};

/* The size that holds this many messages of the MTU, as far as the limit allows. */
uint32_t ring_blocks_for(uint64_t messages, uint32_t mtu);

/*
 * XDP turns to a new ring before the library has it, so whatever could fail comes first. This sets
 * the address space aside; ring_unmap() gives it back.
 */
int ring_reserve(struct ring *ring, uint32_t blocks);

/*
 * Has XDP turn to the reserved ring. ENOMEM if that is over the user's quota; ENOTRECOVERABLE if
 * XDP has turned and the library cannot follow.
 */
int ring_obtain(struct ring *ring, struct connection *connection, typeof(connection_call) *ask);

void ring_unmap(struct ring *ring);

/* The slot after the last that XDP has begun to fill. */
XR_INLINE uint32_t ring_head(const struct ring *ring)
{
	union xr_position head;

	head.both = __atomic_load_n(&ring->memory->head.both, __ATOMIC_ACQUIRE);
	return head.slot;
}

XR_INLINE bool ring_is_crowded(const struct ring *ring)
{
	union xr_position head;

	head.both = __atomic_load_n(&ring->memory->head.both, __ATOMIC_RELAXED);
	return head.slot - ring->tail.slot > ring->blocks * (XR_BLOCK_SLOTS / 4 * 3) ||
	       head.line - ring->tail.line > ring->blocks * (XR_BLOCK_LINES / 4 * 3);
}

/* What it gives is valid until ring_release(). */
XR_INLINE bool ring_next(struct ring *ring, struct arrival *arrival)
{
	const union xr_position tail = ring->tail;
	const struct xr_slot *slot =
		xr_block_slot(&ring->memory[xr_block_of_slot(tail.slot, ring->blocks)], tail.slot);

	if (__atomic_load_n(&slot->sequence, __ATOMIC_ACQUIRE) != tail.slot + 1)
		return false;
	*arrival = (struct arrival){
		.slot = slot,
		.stored = xr_block_payload(&ring->memory[xr_block_of_line(tail.line, ring->blocks)],
					   tail.line),
		.stride = xr_slot_stride(slot),
		.count = slot->repeats + 1,
	};
	ring->tail.slot++;
	ring->tail.line += xr_lines(xr_slot_total(slot));
	return true;
}

/* Makes a copy of a train's slot that of its next message, which is stored there. */
XR_INLINE void slot_advance(struct xr_slot *slot, const uint8_t *stored)
{
	struct iphdr *ipv4 = (void *)((uint8_t *)&slot->grh + XR_GRH_IPV4_OFFSET);
	uint32_t sum;

	if (slot->flags & XR_HAS_IMMEDIATE)
		memcpy(&slot->immediate, stored + slot->payload_offset - XR_IMMEDIATE_LEN,
		       XR_IMMEDIATE_LEN);
	if (slot->framing != XR_FRAMING_IPV4)
		return;
	/* RFC 1624. An ID that wraps has not changed, in ones' complement. */
	ipv4->id = htobe16(be16toh(ipv4->id) + 1);
	sum = (uint16_t)~be16toh(ipv4->check) + !!ipv4->id;
	ipv4->check = htobe16(~(sum + (sum >> 16)));
}

XR_INLINE void ring_release(struct ring *ring)
{
	__atomic_store_n(&ring->memory->tail.both, ring->tail.both, __ATOMIC_RELEASE);
}

/* As much of a ring as stays in the caches beside the program's own buffers. */
#define WARM_LINES (8 * XR_BLOCK_LINES)

/*
 * A ring is sized for the worst backlog, and going round all of it would miss the cache at every
 * line. So when it is empty, both ends skip to its start. XDP's claims race with that as they do
 * with each other.
 */
XR_INLINE void ring_rewind(struct ring *ring)
{
	const uint32_t mask = ring->blocks * XR_BLOCK_LINES - 1;
	union xr_position empty = ring->tail,
			  start = { .slot = empty.slot, .line = (empty.line | mask) + 1 };

	if ((empty.line & mask) < WARM_LINES || ring_head(ring) != empty.slot ||
	    !__atomic_compare_exchange_n(&ring->memory->head.both, &empty.both, start.both, false,
					 __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
		return;
	ring->tail = start;
	ring_release(ring);
}

#endif
