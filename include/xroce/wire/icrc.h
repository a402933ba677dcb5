/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The ICRC. To send, XDP runs the masked headers and joins them to a payload whose CRC the library
 * has run. Values here are the bare CRC-32 register, neither preset nor inverted.
 */
#ifndef XROCE_ICRC_H
#define XROCE_ICRC_H

#include <xroce/wire/headers.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are fed low byte first");

/* After the eight bytes of ones that stand for an LRH. */
#define XR_ICRC_SEED 0xdebb20e3U
/* After an intact packet and its ICRC. */
#define XR_ICRC_RESIDUE 0xdebb20e3U

/* The loader fills these in. */
struct xr_crc_tables {
	__u32 byte[8][256]; /* a byte followed by that many zero bytes */
	__u32 zero_words[XR_MAX_PAYLOAD / 4 + 32]; /* x to the power of 32 times the index */
};

/* Volatile, or the compiler would fold the zeroes that it sees in the object file. */
typedef const volatile struct xr_crc_tables *xr_crc_tables_t;

XR_INLINE __u32 xr_crc_lookup(xr_crc_tables_t tables, __u64 word, int after)
{
	return tables->byte[after + 3][word & 0xff] ^ tables->byte[after + 2][word >> 8 & 0xff] ^
	       tables->byte[after + 1][word >> 16 & 0xff] ^ tables->byte[after][word >> 24 & 0xff];
}

XR_INLINE __u32 xr_crc_32_bits(xr_crc_tables_t tables, __u32 crc, __u32 word)
{
	return xr_crc_lookup(tables, crc ^ word, 0);
}

XR_INLINE __u32 xr_crc_64_bits(xr_crc_tables_t tables, __u32 crc, __u64 word)
{
	return xr_crc_lookup(tables, word >> 32, 0) ^ xr_crc_lookup(tables, crc ^ word, 4);
}

/* BPF has no carry-less multiply. With every fourth bit only, an ordinary one has room to carry. */
XR_INLINE __u64 xr_carryless_multiply(__u32 a, __u32 b)
{
	const __u64 comb = 0x1111111111111111;
	__u64 product = 0;

	for (int lane = 0; lane < 4; lane++) {
		__u64 sum = 0;

		for (int i = 0; i < 4; i++)
			sum ^= (a & comb << i) * (b & comb << ((lane - i) & 3));
		product |= sum & comb << lane;
	}
	return product;
}

/* The register after that many words of zeroes. */
XR_INLINE __u32 xr_crc_shift(xr_crc_tables_t tables, __u32 crc, __u64 words)
{
	__u64 product;

	/* Else the compiler checks a length, from which an older verifier cannot bound this. */
	__asm__("" : "+r"(words));
	if (words >= XR_ARRAY_SIZE(tables->zero_words))
		return 0;
	product = xr_carryless_multiply(crc, tables->zero_words[words]) << 1;
	return xr_crc_lookup(tables, product, 0) ^ (__u32)(product >> 32);
}

/*
 * The headers' term of the ICRC of a packet with that much padded payload:
 * ICRC = xr_icrc_header_term() ^ the payload's CRC.
 */
XR_INLINE __u32 xr_icrc_header_term(xr_crc_tables_t tables, __u32 header_crc, __u64 padded)
{
	return ~xr_crc_shift(tables, header_crc, padded / 4);
}

/* What switches and routers may change counts as ones. Each mask is for one 64-bit word. */
#define XR_ICRC_MASK_LRH 0xf0ULL /* VL */
#define XR_ICRC_MASK_GRH 0xff000000ffffff0fULL /* class, flow label, hop limit */
#define XR_ICRC_MASK_IPV4_FIRST 0xff00ULL /* TOS */
#define XR_ICRC_MASK_IPV4_SECOND 0xffff00ffULL /* TTL, checksum */
#define XR_ICRC_MASK_UDP 0xffff000000000000ULL /* checksum */
#define XR_ICRC_MASK_BTH 0xff00000000ULL /* FECN, BECN */

/* Applies the masks to a copy of a RoCE packet, from its IP header or GRH on. */
XR_INLINE void xr_icrc_mask(void *packet, enum xr_framing framing)
{
	xr_word_t *word = packet;

	if (framing == XR_FRAMING_IPV4) {
		word[0] |= XR_ICRC_MASK_IPV4_FIRST;
		word[1] |= XR_ICRC_MASK_IPV4_SECOND;
	} else {
		word[0] |= XR_ICRC_MASK_GRH;
	}
	word = (void *)((__u8 *)packet + xr_network_header_length(framing));
	if (framing != XR_FRAMING_ROCE_V1)
		*word++ |= XR_ICRC_MASK_UDP;
	*word |= XR_ICRC_MASK_BTH;
}

/* From the IP header or GRH (from the LRH if there is neither) up to the BTH. */
XR_INLINE __u32 xr_crc_network_headers(xr_crc_tables_t tables, enum xr_framing framing,
				       const void *headers)
{
	const xr_word_t *word = headers;
	__u32 crc = XR_ICRC_SEED;

	if (framing == XR_FRAMING_IB_LOCAL)
		return xr_crc_64_bits(tables, ~0U, word[0] | XR_ICRC_MASK_LRH);
	if (framing == XR_FRAMING_IPV4) {
		crc = xr_crc_64_bits(tables, crc, word[0] | XR_ICRC_MASK_IPV4_FIRST);
		crc = xr_crc_64_bits(tables, crc, word[1] | XR_ICRC_MASK_IPV4_SECOND);
		crc = xr_crc_32_bits(tables, crc, word[2]);
		word = (const void *)((const __u8 *)&word[2] + 4);
	} else {
		crc = xr_crc_64_bits(tables, crc, *word++ | XR_ICRC_MASK_GRH);
		for (int i = 0; i < 4; i++)
			crc = xr_crc_64_bits(tables, crc, *word++);
	}
	if (framing == XR_FRAMING_IPV4 || framing == XR_FRAMING_IPV6)
		crc = xr_crc_64_bits(tables, crc, *word | XR_ICRC_MASK_UDP);
	return crc;
}

XR_INLINE __u32 xr_crc_transport(xr_crc_tables_t tables, __u32 crc,
				 const struct xr_transport *transport, bool immediate)
{
	const xr_word_t *word = (const void *)transport;

	crc = xr_crc_64_bits(tables, crc, word[0] | XR_ICRC_MASK_BTH);
	crc = xr_crc_64_bits(tables, crc, word[1]);
	if (immediate)
		return xr_crc_64_bits(tables, crc, word[2]);
	return xr_crc_32_bits(tables, crc, transport->deth.source_qpn);
}

#endif
