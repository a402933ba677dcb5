/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An opcode is a service and an operation. Here are the operations, and what follows each BTH. */
#ifndef XROCE_OPCODES_H
#define XROCE_OPCODES_H

#include <xroce/wire/headers.h>

enum xr_service {
	XR_SERVICE_RC = 0x00,
	XR_SERVICE_UC = 0x20,
	XR_SERVICE_UD = 0x60,
	XR_SERVICE_CNP = 0x80,
};

#define XR_OPERATION_MASK 0x1f

enum xr_opcode_trait {
	/* The headers, in the order in which a packet has them. */
	XR_OP_RETH = 1 << 0,
	XR_OP_ATOMIC_ETH = 1 << 1,
	XR_OP_AETH = 1 << 2,
	XR_OP_ATOMIC_ACK_ETH = 1 << 3,
	XR_OP_IMMEDIATE = 1 << 4,

	XR_OP_FIRST = 1 << 5, /* of its message */
	XR_OP_LAST = 1 << 6,
	XR_OP_ONLY = XR_OP_FIRST | XR_OP_LAST,

	XR_OP_SEND = 1 << 7,
	XR_OP_WRITE = 1 << 8,
	XR_OP_READ = 1 << 9,
	XR_OP_ATOMIC = 1 << 10,
	XR_OP_RESPONSE = 1 << 11,
};

#define XR_OPERATIONS(X)                                                                           \
	X(SEND_FIRST, 0x00, XR_OP_SEND | XR_OP_FIRST)                                              \
	X(SEND_MIDDLE, 0x01, XR_OP_SEND)                                                           \
	X(SEND_LAST, 0x02, XR_OP_SEND | XR_OP_LAST)                                                \
	X(SEND_LAST_IMMEDIATE, 0x03, XR_OP_SEND | XR_OP_LAST | XR_OP_IMMEDIATE)                    \
	X(SEND_ONLY, 0x04, XR_OP_SEND | XR_OP_ONLY)                                                \
	X(SEND_ONLY_IMMEDIATE, 0x05, XR_OP_SEND | XR_OP_ONLY | XR_OP_IMMEDIATE)                    \
	X(WRITE_FIRST, 0x06, XR_OP_WRITE | XR_OP_FIRST | XR_OP_RETH)                               \
	X(WRITE_MIDDLE, 0x07, XR_OP_WRITE)                                                         \
	X(WRITE_LAST, 0x08, XR_OP_WRITE | XR_OP_LAST)                                              \
	X(WRITE_LAST_IMMEDIATE, 0x09, XR_OP_WRITE | XR_OP_LAST | XR_OP_IMMEDIATE)                  \
	X(WRITE_ONLY, 0x0a, XR_OP_WRITE | XR_OP_ONLY | XR_OP_RETH)                                 \
	X(WRITE_ONLY_IMMEDIATE, 0x0b, XR_OP_WRITE | XR_OP_ONLY | XR_OP_RETH | XR_OP_IMMEDIATE)     \
	X(READ_REQUEST, 0x0c, XR_OP_READ | XR_OP_ONLY | XR_OP_RETH)                                \
	X(READ_FIRST, 0x0d, XR_OP_READ | XR_OP_RESPONSE | XR_OP_FIRST | XR_OP_AETH)                \
	X(READ_MIDDLE, 0x0e, XR_OP_READ | XR_OP_RESPONSE)                                          \
	X(READ_LAST, 0x0f, XR_OP_READ | XR_OP_RESPONSE | XR_OP_LAST | XR_OP_AETH)                  \
	X(READ_ONLY, 0x10, XR_OP_READ | XR_OP_RESPONSE | XR_OP_ONLY | XR_OP_AETH)                  \
	X(ACK, 0x11, XR_OP_RESPONSE | XR_OP_ONLY | XR_OP_AETH)                                     \
	X(ATOMIC_ACK, 0x12,                                                                        \
	  XR_OP_ATOMIC | XR_OP_RESPONSE | XR_OP_ONLY | XR_OP_AETH | XR_OP_ATOMIC_ACK_ETH)          \
	X(COMPARE_SWAP, 0x13, XR_OP_ATOMIC | XR_OP_ONLY | XR_OP_ATOMIC_ETH)                        \
	X(FETCH_ADD, 0x14, XR_OP_ATOMIC | XR_OP_ONLY | XR_OP_ATOMIC_ETH)

#define XR_OPCODE_ENUMERATOR(name, value, traits) XR_OPCODE_##name = (value),

/* The table's values are RC's opcodes. */
enum xr_opcode {
	XR_OPERATIONS(XR_OPCODE_ENUMERATOR) XR_OPCODE_SEND = XR_SERVICE_UD | XR_OPCODE_SEND_ONLY,
	XR_OPCODE_SEND_IMMEDIATE = XR_SERVICE_UD | XR_OPCODE_SEND_ONLY_IMMEDIATE,
	XR_OPCODE_CNP = XR_SERVICE_CNP | 0x01,
};

XR_INLINE enum xr_service xr_opcode_service(__u8 opcode)
{
	return opcode & ~XR_OPERATION_MASK;
}

/* The compiler folds the table into one word, with a bit for each operation that has the trait. */
#define XR_OPERATION_BIT(name, value, traits) | ((traits)&trait ? 1U << (value) : 0)

/* 1 or 0; any of the traits will do. */
XR_INLINE __u32 xr_opcode_has(__u8 opcode, const __u32 trait)
{
	return (0 XR_OPERATIONS(XR_OPERATION_BIT)) >> (opcode & XR_OPERATION_MASK) & 1;
}

/* From the BTH to the payload. */
XR_INLINE __u32 xr_transport_length(__u8 opcode)
{
	return sizeof(struct xr_bth) +
	       (xr_opcode_service(opcode) == XR_SERVICE_UD ? sizeof(struct xr_deth) : 0) +
	       xr_opcode_has(opcode, XR_OP_RETH) * sizeof(struct xr_reth) +
	       xr_opcode_has(opcode, XR_OP_ATOMIC_ETH) * sizeof(struct xr_atomic_eth) +
	       xr_opcode_has(opcode, XR_OP_AETH) * sizeof(struct xr_aeth) +
	       xr_opcode_has(opcode, XR_OP_ATOMIC_ACK_ETH) * sizeof(__be64) +
	       xr_opcode_has(opcode, XR_OP_IMMEDIATE) * XR_IMMEDIATE_LEN;
}

/* An atomic request's; and of any packet with a payload, a write's with an immediate. */
#define XR_LONGEST_TRANSPORT (sizeof(struct xr_bth) + sizeof(struct xr_atomic_eth))
#define XR_TRANSPORT_BESIDE_PAYLOAD                                                                \
	(sizeof(struct xr_bth) + sizeof(struct xr_reth) + XR_IMMEDIATE_LEN)

/* From the BTH up to the ICRC. */
#define XR_LONGEST_PACKET (XR_TRANSPORT_BESIDE_PAYLOAD + XR_MAX_PAYLOAD)

#endif
