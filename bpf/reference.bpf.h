/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Loopback straight from the sender's own buffers. XDP runs inside the doorbell's write(), so user
 * addresses are the writer's. A page may be away at any moment, so reading can fail after a slot is
 * claimed: that slot is made void, and the library sends the message again as a copy.
 */
#ifndef XROCE_BPF_REFERENCE_H
#define XROCE_BPF_REFERENCE_H

#include "batch.bpf.h"

/* The kernel lets XDP ask who the writer is, and read its memory. */
const volatile bool reads_user_memory = false;

XR_INLINE bool offers_references(const struct xr_port *port, const struct xr_context *context)
{
	return reads_user_memory && !port->capturing &&
	       bpf_get_current_pid_tgid() >> 32 == context->pid;
}

XR_INLINE bool writer_sees(struct xr_send_ring *ring, __u64 address, __u64 value)
{
	__u64 seen;

	XR_WRITE_ONCE(ring->challenge, value);
	return !bpf_probe_read_user(&seen, sizeof(seen), (void *)address) && seen == value;
}

/*
 * A process keeps its id and the tap across exec, and could have a set-uid program write the
 * doorbell. That would not have the ring mapped, and no memory of its own reads as both values.
 */
XR_INLINE bool writer_maps_ring(struct xr_send_ring *ring)
{
	const __u64 address =
		XR_READ_ONCE(ring->mapped_at) + offsetof(struct xr_send_ring, challenge);
	const __u64 value = bpf_get_prandom_u32();

	return writer_sees(ring, address, value) && writer_sees(ring, address, ~value);
}

/* Changes whenever the QP's program posts a receive, and is never 0. */
XR_INLINE __u64 void_mark_of(const struct xr_qp *qp)
{
	const struct admission queue = { .receive_queue = qp->receive_queue };
	struct xr_send_ring *shared = send_ring_of(qp->context);

	return 1ULL + (shared ? granted_now(shared, &queue) : 0);
}

/*
 * For the request being checked. A void slot takes room and no credit, so a UD QP gets no more of
 * them until it shows signs of life. Global, to keep its stack from its caller's.
 */
__noinline int may_read_reference(void)
{
	struct batch *batch = element_at(&xr_batch, 0);
	struct xr_send_ring *ring;
	struct xr_qp *to;

	if (!reads_user_memory || !batch || !batch->offers_references)
		return false;
	ring = send_ring_of(batch->origin.context);
	batch->writer_proven = batch->writer_proven || (ring && writer_maps_ring(ring));
	to = find_qp(wire_run(batch, batch->wire_runs)->request.dest_qpn);
	if (to && to->void_mark) {
		if (to->void_mark == void_mark_of(to))
			return false;
		to->void_mark = 0;
	}
	return batch->writer_proven;
}

XR_INLINE bool read_references(__u8 *to, struct xr_send_ring *ring, const struct local_run *run)
{
	const __u64 headers = at_most(run->headers, XR_LONGEST_TRANSPORT);
	const __u8 *line = payload_at(ring, run->payload_line);

	if (headers)
		copy_words(to, line, XR_LONGEST_TRANSPORT);
	return reads_user_memory &&
	       !bpf_probe_read_user(to + headers,
				    at_most(xr_slot_total(&run->slot) - headers, XR_MAX_STORED),
				    *(void **)&line[XR_REFERENCE_OFFSET]);
}

/* Undoes the sending of a run whose slot has been claimed, and leaves it for no QP. */
__noinline int make_void(struct xr_send_ring *ring, struct local_run *run)
{
	struct xr_qp *from, *to;

	if (!ring || !run)
		return 0;
	from = find_qp(run->slot.source_qpn);
	to = find_qp(run->slot.qpn);
	if (from)
		count_sent(from, -run->admission.count);
	if (to && !run->admission.connected)
		to->void_mark = void_mark_of(to);
	withdraw(&run->admission, to);
	run->slot.qpn = 0;
#pragma nounroll
	for (__u32 i = 0; i < XR_BATCH && i < run->admission.count; i++)
		request_at(ring, run->first + i)->status = XR_SEND_NEEDS_COPY;
	return 0;
}

#endif
