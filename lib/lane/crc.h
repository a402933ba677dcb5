/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The library's share of the ICRC, which has vector instructions. */
#ifndef XROCE_LIB_LANE_CRC_H
#define XROCE_LIB_LANE_CRC_H

#include <isa-l/crc.h>

#include <xroce/abi/ring.h>
#include <xroce/wire/icrc.h>

#include "os/util.h"

extern void *_Atomic isal_crc32;

/* Before any of the rest. Says why it fails. */
int crc_load(void);

/* The bare CRC register; ISA-L inverts it on the way in and out. */
XR_INLINE uint32_t continue_crc(uint32_t crc, const uint8_t *bytes, uint32_t length)
{
	typeof(&crc32_gzip_refl) run = atomic_load_explicit(&isal_crc32, memory_order_relaxed);

	return length ? ~run(~crc, bytes, length) : crc;
}

XR_INLINE uint32_t payload_crc(const uint8_t *payload, uint32_t length)
{
	return continue_crc(0, payload, length);
}

/* Of a message with XR_HAS_CRC. Its first word is in the lines of its slot's first message. */
XR_INLINE bool packet_is_intact(const struct xr_slot *slot, const uint8_t *first,
				const uint8_t *stored)
{
	const uint32_t word = sizeof(uint64_t),
		       masked = 2 * word; /* UDP and BTH, as far as their masks go */
	uint32_t network = xr_network_header_length(slot->framing), crc;
	uint8_t headers[sizeof(slot->grh) + 2 * sizeof(uint64_t)];
	uint8_t *start = headers + sizeof(slot->grh) - network;

	memcpy(headers, &slot->grh, sizeof(slot->grh));
	memcpy(headers + sizeof(slot->grh), first, word);
	memcpy(headers + sizeof(slot->grh) + word, stored + word, word);
	xr_icrc_mask(start, slot->framing);
	crc = continue_crc(XR_ICRC_SEED, start, network + masked);
	return continue_crc(crc, stored + masked, xr_slot_bytes(slot) - masked) == XR_ICRC_RESIDUE;
}

#endif
