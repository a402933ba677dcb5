/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Packets: the InfiniBand headers, and the arithmetic of their fields. */
#ifndef XROCE_HEADERS_H
#define XROCE_HEADERS_H

#include <xroce/wire/gid.h>

#define XR_UDP_PORT 4791
#define XR_ETHERTYPE_ROCE_V1 0x8915
#define XR_NEXT_HEADER_BTH 0x1b

#define XR_24_BITS 0xffffffU
#define XR_FLOW_LABEL_MASK 0xfffffU
#define XR_GSI_QPN 1
#define XR_MULTICAST_QPN 0xffffff
#define XR_QKEY_CONTROLLED 0x80000000U
#define XR_PKEY_FULL_MEMBER 0x8000
#define XR_PKEY_PARTITION 0x7fff
#define XR_PKEY_DEFAULT 0xffff
#define XR_MULTICAST_LID_BASE 0xc000
#define XR_PERMISSIVE_LID 0xffff
#define XR_MAX_LMC 7

#define XR_MAX_PAYLOAD 4096
#define XR_UDP_HEADER_LEN 8
#define XR_IMMEDIATE_LEN 4
#define XR_ICRC_LEN 4
#define XR_VCRC_LEN 2

/*
 * What the RDMA core takes off a netdev's MTU for headers. Even with Ethernet's, those that XDP
 * builds and parses need no more: all of a UD packet's, and any other's up to the end of its BTH.
 */
#define XR_HEADER_ALLOWANCE 96

enum xr_framing {
	XR_FRAMING_IPV4,
	XR_FRAMING_IPV6,
	XR_FRAMING_ROCE_V1,
	XR_FRAMING_IB_GLOBAL, /* LRH and GRH */
	XR_FRAMING_IB_LOCAL, /* LRH alone */
};

struct xr_lrh {
	__u8 vl_version;
	__u8 sl_next_header;
	__be16 dlid;
	__be16 words;
	__be16 slid;
};

#define XR_LNH_BTH 2
#define XR_LNH_GRH 3

/* Also the layout of an IPv6 header. */
struct xr_grh {
	__be32 version_class_flow;
	__be16 payload_length;
	__u8 next_header;
	__u8 hop_limit;
	union xr_gid sgid;
	union xr_gid dgid;
};

/* Where an IPv4 header lies in the 40 bytes that precede a received payload. */
#define XR_GRH_IPV4_OFFSET 20

XR_INLINE __u32 xr_network_header_length(enum xr_framing framing)
{
	return sizeof(struct xr_grh) - (framing == XR_FRAMING_IPV4 ? XR_GRH_IPV4_OFFSET : 0);
}

struct xr_bth {
	__u8 opcode;
	__u8 flags;
	__be16 pkey;
	__be32 dest_qpn; /* below FECN and BECN */
	__be32 psn; /* below AckReq */
};

#define XR_BTH_SOLICITED 0x80
#define XR_BTH_MIGRATED 0x40
#define XR_BTH_PAD_SHIFT 4
#define XR_BTH_PAD_MASK 0x30
#define XR_BTH_VERSION_MASK 0x0f
#define XR_BTH_BECN 0x40000000U
#define XR_BTH_ACK_REQUEST 0x80000000U

XR_INLINE __u32 xr_bth_pad(const struct xr_bth *bth)
{
	return (bth->flags & XR_BTH_PAD_MASK) >> XR_BTH_PAD_SHIFT;
}

struct xr_deth {
	__be32 qkey;
	__be32 source_qpn;
};

struct xr_reth {
	__be64 address;
	__be32 key;
	__be32 length;
} __attribute__((packed));

struct xr_atomic_eth {
	__be64 address;
	__be32 key;
	__be64 swap_or_add;
	__be64 compare;
} __attribute__((packed));

struct xr_aeth {
	__be32 syndrome_msn;
};

/* A syndrome is one of these, with a credit count, an RNR timer or a code in its low bits. */
#define XR_SYNDROME_ACK 0x00
#define XR_SYNDROME_RNR 0x20
#define XR_SYNDROME_NAK 0x60
#define XR_SYNDROME_VALUE 0x1f
#define XR_NO_CREDIT_COUNT 0x1f

enum xr_nak {
	XR_NAK_SEQUENCE,
	XR_NAK_INVALID_REQUEST,
	XR_NAK_ACCESS,
	XR_NAK_OPERATION,
};

#define XR_CNP_PAYLOAD 16

/* The low bits of a traffic class. */
#define XR_ECN_MASK 3
#define XR_ECN_CAPABLE 2
#define XR_ECN_CONGESTED 3

/* What follows the network headers of a UD packet. The opcode says whether it has the immediate. */
struct xr_transport {
	struct xr_bth bth;
	struct xr_deth deth;
	__be32 immediate;
};

XR_INLINE __u32 xr_pad_length(__u32 payload)
{
	return -payload & 3;
}

XR_INLINE __u32 xr_padded(__u32 payload)
{
	return (payload + 3) & ~3U;
}

/* The largest payload for a netdev's MTU, or 0 when not even 256 bytes fit. */
XR_INLINE __u32 xr_roce_mtu(__u32 netdev_mtu)
{
	__u32 mtu = XR_MAX_PAYLOAD;

	while (mtu >= 256 && mtu + XR_HEADER_ALLOWANCE > netdev_mtu)
		mtu /= 2;
	return mtu >= 256 ? mtu : 0;
}

/* Rounded up, so that the rate is not exceeded; 0 for no rate. */
XR_INLINE __u32 xr_picoseconds_per_byte(__u64 mbps)
{
	return mbps ? (8000000 + mbps - 1) / mbps : 0;
}

XR_INLINE bool xr_pkey_match(__u16 a, __u16 b)
{
	return (a & XR_PKEY_PARTITION) && !((a ^ b) & XR_PKEY_PARTITION) &&
	       ((a | b) & XR_PKEY_FULL_MEMBER);
}

XR_INLINE __u32 xr_qkey_to_send(__u32 requested, __u32 own)
{
	return requested & XR_QKEY_CONTROLLED ? own : requested;
}

#define XR_FIRST_SOURCE_PORT 0xc000

/* Without a flow label, the two QP numbers spread flows over paths and receive queues. */
XR_INLINE __u16 xr_udp_source_port(__u32 flow_label, __u32 source_qpn, __u32 dest_qpn)
{
	if (!flow_label) {
		__u64 mix = (__u64)source_qpn * dest_qpn;

		mix ^= mix >> 20;
		mix ^= mix >> 40;
		flow_label = mix & XR_FLOW_LABEL_MASK;
	}
	return XR_FIRST_SOURCE_PORT | ((flow_label & 0x3fff) ^ flow_label >> 14);
}

/* Segmentation counts a train's IPv4 IDs up. Tied to the PSN, they run on from train to train. */
XR_INLINE __u16 xr_train_id(__u32 psn)
{
	return psn;
}

XR_INLINE __u16 xr_lmc_mask(__u8 lmc)
{
	return (1U << (lmc & XR_MAX_LMC)) - 1;
}

XR_INLINE bool xr_lid_is_multicast(__u16 lid)
{
	return lid >= XR_MULTICAST_LID_BASE && lid != XR_PERMISSIVE_LID;
}

/* Only QP 1 may use the permissive LID, and the comparison follows the masking. */
XR_INLINE bool xr_lid_is_local(__u16 dlid, __u16 lid, __u8 lmc, __u32 source_qpn)
{
	__u16 base = dlid & ~xr_lmc_mask(lmc);

	return base == lid || (base == XR_PERMISSIVE_LID && source_qpn == XR_GSI_QPN);
}

XR_INLINE __u16 xr_source_lid(__u16 dlid, __u16 lid, __u8 lmc, __u8 path_bits)
{
	if (dlid == XR_PERMISSIVE_LID || !lid)
		return XR_PERMISSIVE_LID;
	return lid | (path_bits & xr_lmc_mask(lmc));
}

#endif
