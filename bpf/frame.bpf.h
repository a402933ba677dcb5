/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Bytes to and from a frame: XDP's, or tc's in an object that defines FRAME_IS_SKB. The kernel's
 * helpers are three calls deep, which under return thunks costs more than a short copy here.
 */
#ifndef XROCE_BPF_FRAME_H
#define XROCE_BPF_FRAME_H

#include "state.bpf.h"

#ifdef FRAME_IS_SKB
typedef struct __sk_buff frame_t;
#define frame_size(frame) ((frame)->len)
#define frame_load bpf_skb_load_bytes
#else
typedef struct xdp_md frame_t;
#define frame_size bpf_xdp_get_buff_len
#define frame_load bpf_xdp_load_bytes
#endif

#define CHUNK 32
#define LONGEST_INLINE (4 * CHUNK)

XR_INLINE bool copy_chunk(void *in_frame, void *end, __u8 *memory, const bool to_frame)
{
	if (in_frame + CHUNK > end)
		return false;
	copy_words(to_frame ? in_frame : memory, to_frame ? memory : in_frame, CHUNK);
	return true;
}

/* The last chunk overlaps the one before. False if the range is no case for this. */
XR_INLINE bool copy_chunks(frame_t *frame, __u64 offset, __u8 *memory, __u64 length,
			   const bool to_frame)
{
	void *bytes = (void *)(long)frame->data + at_most(offset, XR_HEADER_ALLOWANCE);
	void *end = (void *)(long)frame->data_end;
	__u64 last = at_most(length - CHUNK, LONGEST_INLINE - CHUNK);
	bool copied = true;

	if (last != length - CHUNK || offset > XR_HEADER_ALLOWANCE)
		return false;
#pragma unroll
	for (__u64 at = 0; at < LONGEST_INLINE - CHUNK; at += CHUNK)
		if (at < last)
			copied &= copy_chunk(bytes + at, end, memory + at, to_frame);
	return copied && copy_chunk(bytes + last, end, memory + last, to_frame);
}

/* The helper takes no empty range, and old verifiers learn nothing from "!= 0". */
XR_INLINE bool load_up_to(frame_t *frame, __u32 offset, void *to, __u64 length, const __u64 most)
{
	return !frame_load(frame, offset, to, at_most(length - 1, most - 1) + 1);
}

XR_INLINE bool load_from_frame(frame_t *frame, __u64 offset, __u8 *to, __u64 length,
			       const __u64 most)
{
	return copy_chunks(frame, offset, to, length, false) ||
	       load_up_to(frame, offset, to, length, most);
}

/* The length may reach into a multi-buffer frame's fragments. */
XR_INLINE bool frame_holds(frame_t *frame, __u32 length)
{
	return length <= frame->data_end - frame->data || length <= frame_size(frame);
}

/* Copies as much of the frame as headers can take, and returns how much that was. */
XR_INLINE __u64 load_headers(frame_t *frame, __u8 to[XR_HEADER_ALLOWANCE])
{
	__u64 length = at_most(frame_size(frame) - 1, XR_HEADER_ALLOWANCE - 1) + 1;

	if (length == XR_HEADER_ALLOWANCE && copy_chunks(frame, 0, to, XR_HEADER_ALLOWANCE, false))
		return length;
	return frame_load(frame, 0, to, length) ? 0 : length;
}

#ifndef FRAME_IS_SKB
XR_INLINE bool store_in_frame(struct xdp_md *frame, __u64 offset, __u8 *from, __u64 length)
{
	return !length || copy_chunks(frame, offset, from, length, true) ||
	       !bpf_xdp_store_bytes(frame, offset, from,
				    at_most(length - 1, XR_LONGEST_PACKET - 1) + 1);
}
#endif

#endif
