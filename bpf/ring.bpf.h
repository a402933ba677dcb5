/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The producers' side of a receive ring. They run on any CPU, and the ring's owner may lie. */
#ifndef XROCE_BPF_RING_H
#define XROCE_BPF_RING_H

#include "state.bpf.h"

#define CLAIM_ATTEMPTS 256

/* Slots and lines that are this CPU's to fill, in order. */
struct claim {
	void *ring;
	union xr_position next;
	__u32 blocks;
	__u32 first; /* slot */
	__u32 end;
};

struct attempt {
	struct xr_block *first;
	union xr_position size;
	union xr_position position;
	__u32 blocks;
	bool claimed;
};

/* By compare-and-swap: a check and then an add would overrun the reader. True once settled. */
XR_INLINE bool try_claim(struct attempt *attempt)
{
	struct xr_block *first = attempt->first;
	union xr_position tail = { .both = XR_READ_ONCE(first->tail_seen.both) };
	union xr_position head = { .both = XR_READ_ONCE(first->head.both) };
	union xr_position next = { .slot = head.slot + attempt->size.slot,
				   .line = head.line + attempt->size.line };

	if (!xr_ring_holds(next, tail, attempt->blocks)) {
		__u64 fresh = XR_READ_ONCE(first->tail.both);

		XR_WRITE_ONCE(first->tail_seen.both, fresh);
		return fresh == tail.both;
	}
	attempt->position = head;
	attempt->claimed =
		__sync_val_compare_and_swap(&first->head.both, head.both, next.both) == head.both;
	return attempt->claimed;
}

static long try_claim_again(__u32 round __attribute__((unused)), struct attempt *attempt)
{
	return try_claim(attempt);
}

XR_INLINE bool claim_room(struct claim *claim, __u32 context, __u32 slots, __u32 lines)
{
	void *ring = element_at(&xr_recv_rings, context);
	struct attempt attempt = {
		.first = ring ? element_at(ring, 0) : NULL,
		.size = { .slot = slots, .line = lines },
	};

	if (!attempt.first)
		return false;
	attempt.blocks = XR_READ_ONCE(attempt.first->blocks);
	if (!try_claim(&attempt))
		bpf_loop(CLAIM_ATTEMPTS, try_claim_again, &attempt, 0);
	*claim = (struct claim){ ring, attempt.position, attempt.blocks, attempt.position.slot,
				 attempt.position.slot + slots };
	return attempt.claimed;
}

/* Where the next message's bytes go; NULL only if the owner has spoilt its ring. */
XR_INLINE __u8 *claimed_lines(const struct claim *claim)
{
	__u32 line = claim->next.line;
	struct xr_block *block = element_at(claim->ring, xr_block_of_line(line, claim->blocks));

	return block ? xr_block_payload(block, line) : NULL;
}

XR_INLINE void store_release(__u32 *word, __u32 value)
{
#ifdef __TARGET_ARCH_x86_64
	barrier();
	XR_WRITE_ONCE(*word, value);
#else
	__sync_lock_test_and_set(word, value);
#endif
}

XR_INLINE struct xr_block *block_of_slot(const struct claim *claim, __u32 slot)
{
	return element_at(claim->ring, xr_block_of_slot(slot, claim->blocks));
}

/*
 * Fills the next slot, whose lines are in place, and moves past it. The reader spins on the claim's
 * first, which is shown last: else it would take each line away while that is being written.
 */
XR_INLINE void publish(struct claim *claim, const struct xr_slot *from, __u32 lines)
{
	const __u64 first_word = sizeof(__u64);
	const __u32 slot = claim->next.slot++;
	struct xr_block *block = block_of_slot(claim, slot);
	struct xr_slot *to;

	claim->next.line += lines;
	if (!block)
		return;
	to = xr_block_slot(block, slot);
	to->qpn = from->qpn;
	copy_words((void *)to + first_word, (const void *)from + first_word,
		   sizeof(*to) - first_word);
	if (slot != claim->first || slot + 1 == claim->end)
		store_release(&to->sequence, slot + 1);
	if (slot == claim->first || slot + 1 != claim->end)
		return;
	block = block_of_slot(claim, claim->first);
	if (block)
		store_release(&xr_block_slot(block, claim->first)->sequence, claim->first + 1);
}

#endif
