/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* RC and UC packets, from the BTH to the end of the payload: reading one, and writing one. */
#ifndef XROCE_LIB_RC_PACKET_H
#define XROCE_LIB_RC_PACKET_H

#include <endian.h>

#include <xroce/abi/train.h>

#include "os/guard.h"

struct packet {
	const uint8_t *headers; /* after the BTH */
	const uint8_t *payload;
	uint32_t length;
	uint32_t psn;
	uint8_t opcode;
	bool solicited;
	bool wants_ack;
	bool may_be_bundle; /* it has come by loopback */
	bool congested; /* on its way, or in the ring */
};

/* size has no pad. False if that is too short for the opcode's headers, or the pad is wrong. */
XR_INLINE bool packet_parse(struct packet *packet, const uint8_t *bytes, uint32_t size)
{
	struct xr_bth bth;
	uint32_t headers;

	if (unlikely(size < sizeof(bth)))
		return false;
	memcpy(&bth, bytes, sizeof(bth));
	headers = xr_transport_length(bth.opcode);
	packet->headers = bytes + sizeof(bth);
	packet->payload = bytes + headers;
	packet->length = size - headers;
	packet->psn = be32toh(bth.psn) & XR_24_BITS;
	packet->opcode = bth.opcode;
	packet->solicited = bth.flags & XR_BTH_SOLICITED;
	packet->wants_ack = be32toh(bth.psn) & XR_BTH_ACK_REQUEST;
	return size >= headers && xr_bth_pad(&bth) == xr_pad_length(size);
}

XR_INLINE bool packet_has(const struct packet *packet, const uint32_t trait)
{
	return xr_opcode_has(packet->opcode, trait);
}

XR_INLINE __be32 packet_immediate(const struct packet *packet)
{
	__be32 immediate;

	memcpy(&immediate, packet->payload - sizeof(immediate), sizeof(immediate));
	return immediate;
}

/* PSNs are counted in 64 bits here. This is the one nearest to a known PSN that ends as given. */
XR_INLINE uint64_t psn_near(uint64_t known, uint32_t psn)
{
	const uint32_t half = XR_24_BITS / 2 + 1;

	return known + ((psn - (uint32_t)known + half) & XR_24_BITS) - half;
}

/* So that none that is near it lies below zero. */
XR_INLINE uint64_t psn_first(uint32_t psn)
{
	return XR_24_BITS + 1ULL + psn;
}

XR_INLINE uint32_t packets_for(uint32_t length, uint32_t mtu)
{
	return length ? ((length - 1) >> __builtin_ctz(mtu)) + 1 : 1;
}

/* How many PSNs it takes, or 0 if its length is not right for its place in the message. */
XR_INLINE uint32_t packet_count(const struct packet *packet, uint32_t mtu)
{
	if (packet_has(packet, XR_OP_LAST))
		return packet->length <= mtu;
	if (packet->length == mtu)
		return 1;
	return packet->may_be_bundle && !(packet->length & (mtu - 1))
		       ? packet->length >> __builtin_ctz(mtu)
		       : 0;
}

/* A packet to be written. */
struct outgoing {
	uint8_t *bytes; /* room for XR_LONGEST_BUNDLE */
	uint32_t most; /* packets that it may stand for */
	bool may_borrow; /* a payload that the program must not change meanwhile */
	bool may_borrow_any; /* even one that it may: nothing reads it twice */

	uint32_t headers;
	uint32_t length; /* with the headers */
	const uint8_t *borrowed; /* its payload, if that is not in bytes */
};

/* Writes the BTH, and returns where the other headers go. */
XR_INLINE void *outgoing_begin(struct outgoing *out, uint8_t opcode, uint64_t psn, uint32_t payload)
{
	*(struct xr_bth *)out->bytes = (struct xr_bth){
		.opcode = opcode,
		.flags = XR_BTH_MIGRATED | xr_pad_length(payload) << XR_BTH_PAD_SHIFT,
		.psn = htobe32(psn & XR_24_BITS),
	};
	out->headers = xr_transport_length(opcode);
	out->length = out->headers + payload;
	out->borrowed = NULL;
	return out->bytes + sizeof(struct xr_bth);
}

XR_INLINE struct xr_bth *outgoing_bth(const struct outgoing *out)
{
	return (struct xr_bth *)out->bytes;
}

/* False if the payload cannot be read. */
XR_INLINE bool outgoing_fill(struct outgoing *out, const uint8_t *payload, bool is_steady)
{
	const uint32_t length = out->length - out->headers;

	if (length <= XR_SHORT_PAYLOAD || !(is_steady ? out->may_borrow : out->may_borrow_any))
		return guarded_copy(out->bytes + out->headers, payload, length);
	out->borrowed = payload;
	return true;
}

/* How many of the packets that are left of a message this one stands for. The last goes alone. */
XR_INLINE uint32_t outgoing_count(const struct outgoing *out, uint32_t left)
{
	return left > 1 ? XR_MIN(out->most, left - 1) : 1;
}

#endif
