/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A whole packet in per-CPU memory, off the fast path: to capture it, or to run its CRC here. */
#ifndef XROCE_BPF_COPY_H
#define XROCE_BPF_COPY_H

#include <xroce/wire/icrc.h>

#include "frame.bpf.h"

const volatile struct xr_crc_tables crc_tables = {};

struct packet_copy {
	struct xr_captured record;
	__u32 crc;
	__u32 crc_offset;
};

PER_CPU(xr_packet_copy, struct packet_copy);

#define COPY_CAPACITY sizeof(((struct xr_captured *)0)->packet)

static long crc_next_word(__u32 index, struct packet_copy **argument)
{
	struct packet_copy *copy = *argument;
	__u64 offset = at_most(copy->crc_offset + 8 * index, COPY_CAPACITY - 8);

	copy->crc =
		xr_crc_64_bits(&crc_tables, copy->crc, *(xr_word_t *)&copy->record.packet[offset]);
	return 0;
}

/* Runs the register over a whole number of 32-bit words of the copy. */
XR_INLINE __u32 crc_of_copy(struct packet_copy *copy, __u32 crc, __u32 offset, __u32 length)
{
	__u64 last = at_most(offset + length - 4, COPY_CAPACITY - 4);

	copy->crc = crc;
	copy->crc_offset = offset;
	bpf_loop(length / 8, crc_next_word, &copy, 0);
	if (!(length & 4))
		return copy->crc;
	return xr_crc_32_bits(&crc_tables, copy->crc, *(__u32 *)&copy->record.packet[last]);
}

XR_INLINE void capture_copy(struct packet_copy *copy, __u32 length, enum xr_direction direction,
			    enum xr_drop drop)
{
	struct xr_counters *counters = element_at(&xr_counters, 0);
	void *buffer = element_at(&xr_capture, 0);
	__u64 size = offsetof(struct xr_captured, packet) + at_most(length, COPY_CAPACITY);

	if (!buffer || !counters)
		return;
	copy->record.monotonic_ns = bpf_ktime_get_ns();
	copy->record.direction = direction;
	copy->record.drop = drop;
	copy->record.length = length;
	if (bpf_ringbuf_output(buffer, &copy->record, size, 0))
		counters->traffic.capture_lost++;
}

static __noinline __attribute__((unused)) int
capture_frame(frame_t *frame, enum xr_direction direction, enum xr_drop drop)
{
	struct packet_copy *copy = element_at(&xr_packet_copy, 0);
	__u32 length = frame_size(frame);

	hold_state();
	if (copy && load_up_to(frame, 0, copy->record.packet, length, COPY_CAPACITY))
		capture_copy(copy, length, direction, drop);
	return 0;
}

#endif
