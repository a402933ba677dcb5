/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Management datagrams (MADs): those of the connection manager, which QP 1 carries. */
#ifndef XROCE_MAD_H
#define XROCE_MAD_H

#include <xroce/wire/headers.h>

#define XR_GSI_QKEY 0x80010000U

/* Base version 1, class "communication management" in version 2, method "send". */
#define XR_MAD_CM_SEND 0x01070203

enum xr_mad_attribute {
	XR_CM_REQUEST = 0x10,
	XR_CM_RECEIPT, /* MRA: the answer will take a while */
	XR_CM_REJECT,
	XR_CM_REPLY,
	XR_CM_READY, /* RTU */
	XR_CM_DISCONNECT,
	XR_CM_DISCONNECTED,
	XR_SIDR_REQUEST,
	XR_SIDR_REPLY,
};

enum xr_port_space {
	XR_UDP,
	XR_TCP,
};

#define XR_SPACE_PORTS 65536

/* What a rejection or a receipt is about. */
enum xr_cm_subject {
	XR_ABOUT_REQUEST = 0 << 6,
	XR_ABOUT_REPLY = 1 << 6,
	XR_ABOUT_OTHER = 2 << 6,
};

#define XR_SUBJECT_MASK 0xc0

/* Timeouts are 4.096 us times a power of two, given by its exponent. */
#define XR_CM_LONGEST_TIMEOUT 31
#define XR_CM_TIMEOUT_NS(exponent) (4096ULL << (exponent))

enum xr_cm_reason {
	XR_REJECT_TIMEOUT = 4,
	XR_REJECT_UNKNOWN_ID = 6,
	XR_REJECT_NO_LISTENER = 8,
	XR_REJECT_TRANSPORT = 9,
	XR_REJECT_STALE = 10,
	XR_REJECT_MTU = 26,
	XR_REJECT_BY_PROGRAM = 28,
};

enum xr_sidr_status {
	XR_SIDR_SUCCESS,
	XR_SIDR_NO_LISTENER,
	XR_SIDR_REJECTED,
};

/* Starts the private data of both kinds of request. */
struct xr_ip_header {
	__u8 version; /* of this header; 0 */
	__u8 ip_version; /* in the upper half */
	__be16 source_port;
	__be32 source[4]; /* an IPv4 address follows twelve zero bytes */
	__be32 destination[4];
} __attribute__((packed));

struct xr_sidr_request {
	__be16 pkey;
	__be16 reserved;
	__be64 service_id;
	struct xr_ip_header ip;
	__u8 private_data[180];
} __attribute__((packed));

struct xr_sidr_reply {
	__u8 status;
	__u8 info_length;
	__be16 vendor;
	__be32 qpn; /* in the upper 24 bits */
	__be64 service_id;
	__be32 qkey;
	__u8 info[72];
	__u8 private_data[136];
} __attribute__((packed));

struct xr_cm_path {
	__be16 source_lid;
	__be16 destination_lid;
	__be32 source[4];
	__be32 destination[4];
	__be32 flow_label; /* in the upper 20 bits */
	__u8 traffic_class;
	__u8 hop_limit;
	__u8 sl; /* in the upper half */
	__u8 ack_timeout; /* in the upper 5 bits */
} __attribute__((packed));

/* Fields that share a byte or word are named from its high bits down, with their widths. */
struct xr_cm_request {
	__be32 reserved;
	__be64 service_id;
	__be64 guid;
	__be32 unused[2];
	__be32 qpn24_responder_resources8;
	__be32 initiator_depth; /* in the lowest byte */
	__be32 timeout5_transport2_flow_control1; /* likewise */
	__be32 psn24_timeout5_retries3;
	__be16 pkey;
	__u8 mtu4_unused1_rnr_retries3;
	__u8 cm_retries4_srq1_extended3;
	struct xr_cm_path path;
	struct xr_cm_path alternate;
	struct xr_ip_header ip;
	__u8 private_data[56];
} __attribute__((packed));

struct xr_cm_reply {
	__be32 qkey;
	__be32 qpn; /* these three in the upper 24 bits */
	__be32 unused;
	__be32 psn;
	__u8 responder_resources;
	__u8 initiator_depth;
	__u8 ack_delay5_failover2_flow_control1;
	__u8 rnr_retries3_srq1_unused4;
	__be64 guid;
	__u8 private_data[196];
} __attribute__((packed));

struct xr_cm_reject {
	__u8 subject; /* enum xr_cm_subject */
	__u8 info_length; /* in the upper 7 bits */
	__be16 reason;
	__u8 info[72];
	__u8 private_data[148];
} __attribute__((packed));

struct xr_cm_receipt {
	__u8 subject;
	__u8 timeout; /* in the upper 5 bits */
} __attribute__((packed));

struct xr_mad {
	__be32 kind;
	__be32 status;
	__be64 transaction;
	__be16 attribute;
	__be16 reserved;
	__be32 modifier;
	__be32 sender_id; /* of its end of a connection; in SIDR, the request's ID */
	union {
		struct xr_sidr_request sidr_request;
		struct xr_sidr_reply sidr_reply;
		struct xr_cm_request request;
		struct {
			__be32 receiver_id; /* 0 if the sender has not learnt it */
			union {
				struct xr_cm_reply reply;
				struct xr_cm_reject reject;
				struct xr_cm_receipt receipt;
				__be32 disconnected_qpn; /* the receiver's, in the upper 24 bits */
			};
		};
	};
};

_Static_assert(sizeof(struct xr_mad) == 256 && sizeof(struct xr_cm_request) == 228 &&
		       sizeof(struct xr_cm_reply) == 224 && sizeof(struct xr_cm_reject) == 224,
	       "MADs have one size");
_Static_assert(offsetof(struct xr_mad, request.service_id) ==
		       offsetof(struct xr_mad, sidr_request.service_id),
	       "both kinds of request are read alike");

/* All that the functions below read of a MAD. */
#define XR_MAD_STEERING_BYTES offsetof(struct xr_mad, request.guid)

/* 0 for a MAD that is not the connection manager's. */
XR_INLINE __u16 xr_mad_attribute(const struct xr_mad *mad)
{
	return mad->kind == __cpu_to_be32(XR_MAD_CM_SEND) ? __constant_be16_to_cpu(mad->attribute)
							  : 0;
}

XR_INLINE bool xr_mad_is(const struct xr_mad *mad, __u16 attribute)
{
	return xr_mad_attribute(mad) == attribute;
}

XR_INLINE enum xr_port_space xr_mad_space(const struct xr_mad *mad)
{
	return xr_mad_attribute(mad) >= XR_SIDR_REQUEST ? XR_UDP : XR_TCP;
}

XR_INLINE bool xr_mad_is_request(const struct xr_mad *mad)
{
	return xr_mad_is(mad, XR_SIDR_REQUEST) || xr_mad_is(mad, XR_CM_REQUEST);
}

/* Whether it has a receiver_id. */
XR_INLINE bool xr_mad_follows_request(const struct xr_mad *mad)
{
	return xr_mad_attribute(mad) > XR_CM_REQUEST && xr_mad_attribute(mad) <= XR_CM_DISCONNECTED;
}

XR_INLINE __u64 xr_service_id(enum xr_port_space space, __u16 port)
{
	return (space == XR_TCP ? 0x01060000ULL : 0x01110000ULL) + port;
}

/* The port that a MAD names, or 0. The other swaps are assembly for the host. */
XR_INLINE __u16 xr_mad_port(const struct xr_mad *mad)
{
	__u64 port = __constant_be64_to_cpu(mad->request.service_id) -
		     xr_service_id(xr_mad_space(mad), 0);

	if (xr_mad_is(mad, XR_SIDR_REPLY))
		return __constant_be64_to_cpu(mad->transaction);
	return xr_mad_is_request(mad) && port < XR_SPACE_PORTS ? port : 0;
}

#endif
