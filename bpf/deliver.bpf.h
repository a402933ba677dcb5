/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Delivery to a queue pair: the one routine behind both the wire and loopback. */
#ifndef XROCE_BPF_DELIVER_H
#define XROCE_BPF_DELIVER_H

#include "copy.bpf.h"

/* With fewer credits left than this, a corrupt packet could take the last from a good one. */
#define SCARCE_CREDITS 16
#define CLAIM_ATTEMPTS 32
#define INLINE_COPY_WORDS 16

struct datagram {
	struct xr_slot slot; /* all but the sequence; qpn is the destination */
	__u32 qkey;
	__u32 payload_offset; /* in the frame */
	__u16 pkey;
};

/* in_frame is a constant, which picks the code for one source or the other. */
struct payload {
	bool in_frame;
	struct xdp_md *frame;
	__u8 *memory;
};

XR_INLINE bool pkey_admitted(const struct xr_port *port, const struct xr_qp *qp, __u16 pkey)
{
	if (xr_pkey_match(pkey, qp->pkey))
		return true;
	/* An InfiniBand adapter's loopback checks against the whole table. */
	for (int i = 0; port->config.infiniband && i < XR_MAX_PKEYS; i++)
		if (xr_pkey_match(pkey, port->pkeys[i]))
			return true;
	return false;
}

XR_INLINE enum xr_drop check_datagram(const struct xr_port *port, const struct xr_qp *qp,
				      const struct datagram *datagram)
{
	if (!xr_qp_state_receives(qp->state))
		return XR_DROP_qp_state;
	if (!pkey_admitted(port, qp, datagram->pkey))
		return XR_DROP_bad_pkey;
	return datagram->qkey == qp->qkey ? XR_NO_DROP : XR_DROP_bad_qkey;
}

static __noinline int payload_is_intact(struct xdp_md *frame, const struct datagram *datagram)
{
	struct packet_copy *copy = element_at(&xr_packet_copy, 0);
	__u32 padded = datagram->slot.length + datagram->slot.pad;

	return copy && copy_from_frame(copy, frame, datagram->payload_offset, padded) &&
	       crc_of_copy(copy, 0, padded) == datagram->slot.payload_crc;
}

/* Copies no byte past length: what follows a payload is some earlier message. */
static __noinline int copy_payload(__u8 *to, __u8 *from, __u64 length)
{
	struct bpf_dynptr source;

	if (length <= 8 * INLINE_COPY_WORDS && !(length % 8)) {
#pragma unroll
		for (__u64 i = 0; i < INLINE_COPY_WORDS; i++)
			if (8 * i < length)
				((__u64 *)to)[i] = ((__u64 *)from)[i];
		return 0;
	}
	bpf_dynptr_from_mem(from, XR_MAX_PAYLOAD, 0, &source);
	return bpf_dynptr_read(to, at_most(length, XR_MAX_PAYLOAD), &source, 0, 0);
}

/* Producers on any CPU. A plain check and add would overrun the reader. */
XR_INLINE bool claim(struct xr_block *first, __u32 blocks, __u32 lines, union xr_position *place)
{
	union xr_position tail = { .both = XR_READ_ONCE(first->tail_seen.both) };

	for (int attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
		union xr_position head = { .both = XR_READ_ONCE(first->head.both) };
		union xr_position next = { .slot = head.slot + 1, .line = head.line + lines };

		if (!xr_ring_holds(next, tail, blocks)) {
			__u64 stale = tail.both;

			tail.both = XR_READ_ONCE(first->tail.both);
			if (tail.both == stale)
				return false;
			XR_WRITE_ONCE(first->tail_seen.both, tail.both);
		} else if (__sync_val_compare_and_swap(&first->head.both, head.both, next.both) ==
			   head.both) {
			*place = head;
			return true;
		}
	}
	return false;
}

XR_INLINE void store_release(__u32 *place, __u32 value)
{
#ifdef __TARGET_ARCH_x86_64
	barrier();
	XR_WRITE_ONCE(*place, value);
#else
	__sync_lock_test_and_set(place, value);
#endif
}

XR_INLINE void publish(struct xr_slot *to, const struct xr_slot *from, __u32 sequence)
{
	to->qpn = from->qpn;
#pragma unroll
	for (__u64 i = 1; i < sizeof(*to) / 8; i++)
		((xr_word_t *)to)[i] = ((const xr_word_t *)from)[i];
	store_release(&to->sequence, sequence);
}

XR_INLINE bool enqueue(__u32 context, const struct datagram *datagram, struct payload payload)
{
	void *ring = element_at(&xr_recv_rings, context);
	struct xr_block *first = ring ? element_at(ring, 0) : NULL, *slots, *lines;
	__u64 bytes = datagram->slot.length + datagram->slot.pad;
	union xr_position place;
	__u32 blocks;
	__u8 *to;

	if (!first)
		return false;
	blocks = XR_READ_ONCE(first->blocks);
	if (!claim(first, blocks, xr_lines(bytes), &place))
		return false;
	slots = element_at(ring, xr_block_of_slot(place.slot, blocks));
	lines = element_at(ring, xr_block_of_line(place.line, blocks));
	if (!slots || !lines)
		return false;

	to = xr_block_payload(lines, place.line);
	if (!payload.in_frame)
		copy_payload(to, payload.memory, bytes);
	else if (bytes)
		bpf_xdp_load_bytes(payload.frame, datagram->payload_offset, to,
				   at_most(bytes - 1, XR_MAX_PAYLOAD - 1) + 1);
	publish(xr_block_slot(slots, place.slot), &datagram->slot, place.slot + 1);
	return true;
}

static __noinline int wake(__u32 context, __u32 *word, __u32 armed, __u8 flags)
{
	struct xr_channel_key key = { context, armed >> XR_ARMED_CHANNEL_SHIFT };
	void *channel;

	if (!(armed & XR_ARMED_ANY) && !(flags & XR_SOLICITED))
		return 0;
	if (__sync_val_compare_and_swap(word, armed, 0) != armed)
		return 0;
	channel = bpf_map_lookup_elem(&xr_channels, &key);
	/* A full buffer is readable already. */
	return channel ? bpf_ringbuf_output(channel, &key, sizeof(key), BPF_RB_FORCE_WAKEUP) : 0;
}

XR_INLINE enum xr_drop deliver_checked(const struct xr_port *port, struct xr_qp *qp,
				       const struct datagram *datagram, struct payload payload)
{
	__u32 context = XR_READ_ONCE(qp->context), armed;
	__u64 queue = qp->receive_queue % XR_CONTEXT_RECEIVE_QUEUES;
	struct xr_send_ring *shared = send_ring_of(context);
	struct xr_credits *credits;
	__u32 *armed_word, granted;
	__s32 left;

	/* The place may have gone to another context since it was looked up. */
	if (!shared || XR_READ_ONCE(qp->qpn) != datagram->slot.qpn)
		return XR_DROP_no_qp;
	credits = &shared->credits[queue];
	armed_word = &shared->armed[qp->receive_cq % XR_CONTEXT_CQS];

	granted = XR_READ_ONCE(credits->granted_seen);
	left = granted - XR_READ_ONCE(credits->taken);
	if (left < SCARCE_CREDITS) {
		granted = XR_READ_ONCE(shared->granted[queue]);
		XR_WRITE_ONCE(credits->granted_seen, granted);
		left = granted - XR_READ_ONCE(credits->taken);
		if (left <= 0)
			return XR_DROP_no_receive;
	}

	/*
	 * The library checks the ICRC many times faster, but later. Check here when that would be
	 * too late: the packet would take a last credit, wake a sleeper, or be captured as good.
	 */
	if (payload.in_frame &&
	    (left < SCARCE_CREDITS || XR_READ_ONCE(*armed_word) || port->capturing) &&
	    !payload_is_intact(payload.frame, datagram))
		return XR_DROP_bad_icrc;

	left = granted - __sync_fetch_and_add(&credits->taken, 1);
	if (left <= 0 || !enqueue(context, datagram, payload)) {
		__sync_fetch_and_add(&credits->taken, -1);
		return left <= 0 ? XR_DROP_no_receive : XR_DROP_ring_full;
	}

	__sync_fetch_and_add(&qp->rx_messages, 1);

	/* The claim was a full barrier: a program that arms after it sees the claim, and waits. */
	armed = XR_READ_ONCE(*armed_word);
	if (armed)
		wake(context, armed_word, armed, datagram->slot.flags);
	return XR_NO_DROP;
}

/* Delivers to the QP that the datagram names, and counts the outcome. */
XR_INLINE enum xr_drop deliver(const struct xr_port *port, struct xr_counters *counters,
			       const struct datagram *datagram, struct payload payload)
{
	struct xr_qp *qp = find_qp(datagram->slot.qpn);
	enum xr_drop drop = qp ? check_datagram(port, qp, datagram) : XR_DROP_no_qp;

	if (drop == XR_NO_DROP)
		drop = deliver_checked(port, qp, datagram, payload);
	if (drop != XR_NO_DROP) {
		count_drop(counters, qp, drop);
		return drop;
	}
	if (payload.in_frame) {
		counters->traffic.rx_messages++;
		counters->traffic.rx_bytes += datagram->slot.length;
	} else {
		counters->traffic.loopback_messages++;
		counters->traffic.loopback_bytes += datagram->slot.length;
	}
	return XR_NO_DROP;
}

#endif
