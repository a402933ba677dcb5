/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* From the ICRC of one packet's headers to that of the next in a run. */
#ifndef XROCE_BPF_ICRC_STEPS_H
#define XROCE_BPF_ICRC_STEPS_H

#include "copy.bpf.h"

#define PSN_STEPS 11
#define WORDS_FROM_IPV4_ID_TO_PSN 8

/* What changing the PSN by some bits does to the ICRC of a packet of some shape. */
struct psn_step {
	__u64 bits_and_shape;
	__u32 icrc_change;
};

/* What flipping bits of a word does to the CRC. Global, so that the verifier walks it once. */
__noinline int crc_change(__be32 flipped, __u32 words_to_end)
{
	return xr_crc_shift(&crc_tables, flipped, words_to_end);
}

XR_INLINE __u32 words_from_psn(const struct xr_request *request)
{
	return (xr_request_bytes(request) - offsetof(struct xr_bth, psn) - XR_ICRC_LEN) / 4;
}

/*
 * Counting up flips one of few patterns of bits, so a small cache holds nearly all of them.
 * with_id says that the IPv4 ID follows the PSN.
 */
XR_INLINE __u32 icrc_step(struct psn_step steps[PSN_STEPS], __be32 flipped, __u32 words,
			  __u32 with_id)
{
	struct psn_step *step = &steps[at_most(flipped % PSN_STEPS, PSN_STEPS - 1)];
	__u64 key = (__u64)flipped << 32 | words << 1 | with_id;

	if (step->bits_and_shape != key) {
		step->bits_and_shape = key;
		step->icrc_change = crc_change(flipped, words);
		if (with_id)
			step->icrc_change ^= crc_change(bpf_htons(xr_train_id(bpf_ntohl(flipped))),
							words + WORDS_FROM_IPV4_ID_TO_PSN);
	}
	return step->icrc_change;
}

#endif
