/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The memory that a verbs context shares with XDP, and the doorbell. The program can write all of
 * it at any time: XDP reads each field once and bounds it, and a lie harms the liar alone.
 */
#ifndef XROCE_RING_H
#define XROCE_RING_H

#include <xroce/abi/limits.h>
#include <xroce/wire/opcodes.h>

#define XR_RING_VERSION 1

#define XR_BATCH 64 /* requests that a doorbell can announce */
#define XR_FAN_OUT 32 /* frames that one doorbell can become */

enum xr_doorbell_operation {
	XR_DOORBELL_SEND,
	XR_DOORBELL_SEND_GENERIC, /* written so that the kernel takes the generic path */
	XR_DOORBELL_DISCARD, /* neither path reaches the link: count what was meant for it */
	XR_DOORBELL_COUNT_DROP, /* the library refused a message that XDP had delivered */
	XR_DOORBELL_COUNT_EVENT,
	XR_DOORBELL_LAST, /* the service's, for a program that has ended: see owes_ack */
	XR_DOORBELL_SEND_REFERENCES, /* as XR_DOORBELL_SEND; a release that cannot read them refuses
					it */
};

/* The frame written to the tap. For the wire, it is padded to xr_doorbell_length(). */
struct xr_doorbell {
	__u8 version;
	__u8 operation;
	__u8 first; /* the requests from first up to end */
	__u8 end;
	__u32 qpn; /* these two for counting */
	union {
		__u32 drop;
		__u32 event;
	};
	bool by_hop; /* its frames must not overtake trains; on the generic path only */
	__u8 reserved;
	__u16 events;
};

/* A longer doorbell may not fit the tap's page, and then takes the generic path by itself. */
#define XR_NATIVE_DOORBELL 3400

/* Frames are clones of the doorbell and can only shrink. */
XR_INLINE __u32 xr_doorbell_length(__u32 longest_payload)
{
	return xr_padded(longest_payload) + XR_HEADER_ALLOWANCE;
}

#define XR_OFFERS_TRAINS 0x01
#define XR_OFFERS_REFERENCES 0x02
#define XR_OFFERS_BUNDLES 0x04

struct xr_doorbell_answer {
	bool heard;
	bool generic; /* the port's frames must take the generic path */
	__u8 frames; /* how many the kernel was asked for */
	__u8 offers; /* XR_OFFERS_* */
	__u32 wait_ns; /* until the link has room for more */
};

enum xr_send_status {
	XR_SEND_PENDING,
	XR_SEND_DONE,
	XR_SEND_NEEDS_CRC, /* the destination is not local: prepare it for the wire and retry */
	XR_SEND_NO_SOURCE,
	XR_SEND_TOO_LONG,
	XR_SEND_REFUSED, /* also a MAD for this port that nobody wants */
	XR_SEND_NO_TRAIN, /* its handle can have none: retry with a doorbell */
	XR_SEND_NEEDS_COPY, /* its reference cannot be read: retry with a copy in the ring */
};

/* Of requests and slots. */
#define XR_HAS_IMMEDIATE 0x01
#define XR_SOLICITED 0x02
#define XR_HAS_CRC 0x04
#define XR_HAS_GRH 0x08 /* slots only */
#define XR_LOCAL_COPIES_MADE 0x10 /* requests only: multicast that has yet to reach the wire */
#define XR_SOURCE_AWAITED 0x20 /* requests only: the last try after XR_SEND_NO_SOURCE */
#define XR_BY_REFERENCE 0x40 /* requests only, in loopback: the payload stays where it is */
#define XR_CONNECTED 0x80 /* RC or UC */

/* Where the first line of a request with XR_BY_REFERENCE has its payload's address. */
#define XR_REFERENCE_OFFSET (XR_CACHE_LINE - sizeof(__u64))

/*
 * The ICRC is linear, so making it is split. The library runs a CRC register from zero over the
 * padded payload, where it has vector instructions; XDP does the headers and combines the two.
 *
 * With XR_CONNECTED, its lines, length and CRC begin with the transport headers. XDP fills in the
 * P_Key and the destination, which the library leaves zero, and keeps the opcode to the QP's
 * service. In loopback it may be a bundle: a first or middle packet with the payloads of some that
 * follow.
 */
struct xr_request {
	__u32 qpn;
	__u32 ah;
	__u32 dest_qpn;
	union {
		__u32 qkey;
		__u32 headers; /* with XR_CONNECTED: their length */
	};
	union {
		__be32 immediate;
		__u32 service; /* in XDP's copy of one with XR_CONNECTED */
	};
	__u32 payload_crc;
	__u16 payload_line;
	__u16 length;
	__u8 flags;
	__u8 status; /* enum xr_send_status */
	/* With XR_BY_REFERENCE: equal where payloads lie in memory as they would in the ring. */
	__u16 stretch;
};

/* Of a UD request. */
XR_INLINE __u8 xr_request_opcode(const struct xr_request *request)
{
	return request->flags & XR_HAS_IMMEDIATE ? XR_OPCODE_SEND_IMMEDIATE : XR_OPCODE_SEND;
}

/* The transport headers that XDP puts before its lines. */
XR_INLINE __u32 xr_request_prefix(const struct xr_request *request)
{
	if (request->flags & XR_CONNECTED)
		return 0;
	return request->flags & XR_HAS_IMMEDIATE ? xr_transport_length(XR_OPCODE_SEND_IMMEDIATE)
						 : xr_transport_length(XR_OPCODE_SEND);
}

/* Those that its lines begin with. */
XR_INLINE __u32 xr_request_headers(const struct xr_request *request)
{
	return request->flags & XR_CONNECTED ? request->headers : 0;
}

/* Of its packet, from the BTH through the ICRC. */
XR_INLINE __u32 xr_request_bytes(const struct xr_request *request)
{
	return xr_request_prefix(request) + xr_padded(request->length) + XR_ICRC_LEN;
}

/* A UD message needs a credit; the library grants one for each receive posted. */
struct xr_credits {
	__u32 taken;
	__u32 granted_seen; /* spares XDP the library's cache line while credits last */
};

/* An armed CQ's word: one of these, and its channel above them. */
#define XR_ARMED_SOLICITED 1
#define XR_ARMED_ANY 2
#define XR_ARMED_CHANNEL_SHIFT 2

/* The most that one slot covers, and so how far bytes may run on past the end of an area. */
#define XR_MAX_STORED (4 * XR_MAX_PAYLOAD)

/* With its headers. */
#define XR_LONGEST_BUNDLE (XR_MAX_STORED - XR_CACHE_LINE)

#define XR_SEND_BYTES ((__u64)XR_BATCH * XR_MAX_PAYLOAD)

/*
 * XDP runs inside the doorbell's write(), so every batch starts afresh at request 0. Payloads
 * follow each other by whole lines; a local receiver sees the rest of a line, so zero it.
 */
struct xr_send_ring {
	struct xr_doorbell_answer answer XR_LINE_ALIGNED;
	__u64 mapped_at; /* in the program */
	__u64 challenge; /* XDP's */
	bool reads_trains; /* the library knows slots with XR_HAS_CRC and repeats */
	bool owes_ack; /* the first request is an ACK that must leave even if the program dies */
	__u32 train_epoch; /* of the train tap that the library holds */
	__u32 connections_armed; /* as a CQ's word, for all that comes to RC and UC QPs */
	struct xr_request requests[XR_BATCH] XR_LINE_ALIGNED;
	__u32 granted[XR_CONTEXT_RECEIVE_QUEUES];
	struct xr_credits credits[XR_CONTEXT_RECEIVE_QUEUES];
	__u32 armed[XR_CONTEXT_CQS];
	__u8 payload[XR_SEND_BYTES + XR_MAX_STORED];
};

/*
 * One received message, or several of one length to one QP. From loopback, each payload starts a
 * line. From the wire (XR_HAS_CRC), the lines have all that followed the IP header or GRH, and the
 * library checks the ICRC, on the reader's CPU. Repeats then follow as in a train, from their BTHs
 * on, and their IPv4 IDs count up from the first's.
 *
 * With XR_CONNECTED they are packets. From loopback, their lines and length begin with the BTH.
 */
struct xr_slot {
	__u32 sequence; /* its position in the ring plus one, written last */
	__u32 qpn;
	__u32 source_qpn : 24;
	__u32 sl : 8;
	__be32 immediate; /* of the first, in a train */
	union {
		__u16 payload_offset; /* with XR_HAS_CRC */
		__u16 slid;
	};
	union {
		__u8 framing; /* with XR_HAS_CRC */
		__u8 dlid_path_bits;
	};
	__u8 repeats; /* messages after the first */
	__u16 length;
	__u8 flags;
	__u8 overhead; /* bytes in the lines beside the payload */
	struct xr_grh grh;
};

/* A position in a receive ring. Both halves run freely and are claimed in one step. */
union xr_position {
	struct {
		__u32 slot;
		__u32 line; /* of payload */
	};
	__u64 both;
};

#define XR_BLOCK_SLOTS 512U
#define XR_BLOCK_LINES 4096U

/*
 * A receive ring is an array of a power of two of these, so that rings of every size fit one map
 * of maps. A payload never wraps: it runs on past its block's last line.
 */
struct xr_block {
	/* In the first block only. */
	union xr_position head XR_LINE_ALIGNED;
	union xr_position tail_seen;
	__u32 blocks;
	union xr_position tail XR_LINE_ALIGNED;

	struct xr_slot slots[XR_BLOCK_SLOTS] XR_LINE_ALIGNED;
	__u8 payload[XR_BLOCK_LINES * XR_CACHE_LINE + XR_MAX_STORED];
};

XR_INLINE __u32 xr_lines(__u32 bytes)
{
	return (bytes + XR_CACHE_LINE - 1) / XR_CACHE_LINE;
}

/* Of each message. */
XR_INLINE __u32 xr_slot_bytes(const struct xr_slot *slot)
{
	return slot->length + slot->overhead;
}

/* From one of its messages to the next. */
XR_INLINE __u32 xr_slot_stride(const struct xr_slot *slot)
{
	if (slot->flags & XR_HAS_CRC)
		return xr_slot_bytes(slot) - XR_UDP_HEADER_LEN;
	return xr_lines(slot->length) * XR_CACHE_LINE;
}

/* Of all its messages. */
XR_INLINE __u32 xr_slot_total(const struct xr_slot *slot)
{
	return xr_slot_bytes(slot) + slot->repeats * xr_slot_stride(slot);
}

XR_INLINE __u32 xr_block_of_slot(__u32 slot, __u32 blocks)
{
	return slot / XR_BLOCK_SLOTS & (blocks - 1);
}

XR_INLINE __u32 xr_block_of_line(__u32 line, __u32 blocks)
{
	return line / XR_BLOCK_LINES & (blocks - 1);
}

XR_INLINE struct xr_slot *xr_block_slot(struct xr_block *block, __u32 slot)
{
	return &block->slots[slot % XR_BLOCK_SLOTS];
}

XR_INLINE __u8 *xr_block_payload(struct xr_block *block, __u32 line)
{
	return &block->payload[(__u64)(line % XR_BLOCK_LINES) * XR_CACHE_LINE];
}

XR_INLINE bool xr_ring_holds(union xr_position head, union xr_position tail, __u32 blocks)
{
	return head.slot - tail.slot <= blocks * XR_BLOCK_SLOTS &&
	       head.line - tail.line <= blocks * XR_BLOCK_LINES;
}

_Static_assert(sizeof(struct xr_slot) == XR_CACHE_LINE, "a slot is one cache line");

#endif
