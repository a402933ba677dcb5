/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The control protocol: one request and one reply at a time on a SOCK_SEQPACKET connection to the
 * abstract address "xroce/N", which belongs to the network namespace.
 */
#ifndef XROCE_CONTROL_H
#define XROCE_CONTROL_H

#include <xroce/abi/maps.h>

#define XR_CONTROL_VERSION 1
/* Only in a lane's entry of xr_contexts, so that a release without lanes refuses the port. */
#define XR_LANE_CONTROL_VERSION 0x101
/* Likewise, in that of a context that has had an RC or UC QP, or a TCP port. */
#define XR_CONNECTED_CONTROL_VERSION 0x102
#define XR_DEVICE_PREFIX "xroce"
#define XR_SYSFS_CLASS "infiniband"
/* The kernel's own folder, spelt so that the library leaves it alone. */
#define XR_KERNEL_SYSFS "/sys/class/./" XR_SYSFS_CLASS
#define XR_PORT_NUMBER 1
#define XR_MAX_DESCRIPTORS 4

/* Long enough for the kernel's second solicitation of a neighbour to be answered. */
#define XR_NEIGHBOUR_WAIT_MS 1100

/* New operations go at the end. */
enum xr_operation {
	/* For anyone. */
	XR_QUERY_PORT, /* replies with struct xr_port_info */
	XR_REPORT, /* passes a file of JSON */

	/* These bind the connection to a context, which ends when it closes. */
	XR_OPEN, /* passes enum xr_context_descriptor */
	XR_RESUME, /* passes XR_FD_EVENTS */

	/* On the connection's context. */
	XR_GROW_RING, /* passes the ring that replaces the last */
	XR_CREATE_CHANNEL, /* passes a ring buffer that XDP writes to wake the program */
	XR_DESTROY_CHANNEL,
	XR_CREATE_QP,
	XR_MODIFY_QP, /* a controlled Q_Key takes a raw socket, as proof of CAP_NET_RAW */
	XR_QUERY_QP,
	XR_DESTROY_QP,
	XR_CREATE_AH,
	XR_DESTROY_AH,
	XR_ATTACH,
	XR_DETACH,

	/* For root. */
	XR_ADD_PKEY,
	XR_DELETE_PKEY,
	XR_CAPTURE, /* passes a ring buffer that fills until the connection closes */
	/*
	 * After either of these the service stands still, and exits when the connection closes.
	 * They are the same in every version, and answered whichever the request names.
	 */
	XR_UNLOAD,
	XR_HAND_OVER, /* passes enum xr_service_descriptor */

	/* For anyone. Replies with the RDMA core's index; EOPNOTSUPP unless that is the source. */
	XR_FIND_GID,

	/* On the connection's context, for librdmacm's UDP port space. */
	XR_BIND, /* replies with the port; a low one takes root, or a UDP socket bound to it */
	XR_LISTEN,
	XR_SEND_SIDR_REQUEST, /* these two take the private data as an attachment */
	XR_SEND_SIDR_REPLY,

	/*
	 * As XR_OPEN, given the claim of a context: opens one more lane of it. A lane is a context
	 * in all else, but sends through the address handles of the first.
	 */
	XR_OPEN_LANE,
	/* As XR_CREATE_AH, but where that waits for a neighbour this fails with EINPROGRESS. */
	XR_TRY_CREATE_AH,
	/* Passes the context's train tap, once for each service, and replies with its epoch.
	 * EOPNOTSUPP without trains. */
	XR_OPEN_TRAINS,
	/* As XR_CREATE_QP, of the given type. */
	XR_CREATE_CONNECTED_QP,

	/* On the connection's context, for librdmacm's TCP port space. */
	XR_BIND_TCP, /* as XR_BIND */
	XR_SEND_CM, /* takes a MAD as an attachment, fills in its sender, and replies with that ID
		     */
	XR_END_CM, /* the mailbox's connection is over */
	XR_CONFIRM_CM, /* the one that it accepted is established */

	/*
	 * For anyone. Passes a read-only folder, in which XR_SYSFS_CLASS reads as it would in
	 * /sys/class. This device is up to date in it, and all others too if the number is set.
	 */
	XR_OPEN_SYSFS,
	/* For anyone. Sets SO_DEBUG on the given socket if its peer is root: see xr_connect(). */
	XR_VOUCH,

	XR_OPERATION_COUNT
};

enum xr_context_descriptor {
	XR_FD_EVENTS, /* readable when the port has changed, closed when the service ends */
	XR_FD_SEND_RING,
	XR_FD_TAP,
	XR_FD_LINK, /* keeps XDP on the tap when the service is gone */
};

enum xr_service_descriptor {
	XR_FD_LISTENER,
	XR_FD_LEDGER, /* of the rings that programs hold */
};

enum xr_report {
	XR_REPORT_STATUS,
	XR_REPORT_STATS,
	XR_REPORT_GIDS,
	XR_REPORT_PKEYS,
	XR_REPORT_AHS,
	XR_REPORT_QPS,
	XR_REPORT_COUNT
};

struct xr_context_claim {
	__u32 context;
	__u32 ring_version;
	__u8 secret[16];
};

#define XR_SET_QKEY 1
#define XR_SET_PKEY_INDEX 2
#define XR_SET_PSN 4
#define XR_SET_PEER 8

struct xr_qp_settings {
	__u32 qpn;
	__u32 set; /* XR_SET_*; the state is always set */
	__u32 state;
	__u32 qkey;
	__u32 psn;
	__u16 pkey_index;
	__u16 receive_queue; /* these four at creation only */
	__u16 receive_cq;
	__u8 block_own_multicast;
	__u8 type; /* enum xr_qp_type */
	__u32 ah; /* these two are the peer */
	__u32 peer_qpn;
};

struct xr_bind {
	union xr_gid address; /* zero for any of those families */
	__u32 qpn;
	__u16 port; /* 0 for any that is free */
	__u8 families;
	__u8 shares; /* RDMA_OPTION_ID_REUSEADDR */
};

struct xr_listen {
	__u32 qpn;
	__u32 heir; /* a QP that takes over its TCP port, or 0 */
};

struct xr_sidr_message {
	__u32 ah;
	__u32 qpn; /* of a request, the bound one; of a reply, the answer */
	__u32 qkey; /* these three in a reply */
	__be32 request_id;
	__u8 rejects;
	__u16 port; /* that a request asks for */
};

struct xr_cm_message {
	__u32 qpn; /* of the mailbox; 0 for a rejection of a request, or its receipt */
	__u32 ah;
	__u32 peer_qpn; /* once it is known */
	__u16 port; /* that a request asks for */
	__u8 peer_knows; /* of the end, and so needs no farewell */
};

/* Follows the request in the same message. */
struct xr_attachment {
	__u8 bytes[sizeof(((struct xr_sidr_request *)0)->private_data)];
};

union xr_arguments {
	__u8 bytes[56];
	__u32 number; /* of a report, channel, QP or AH; a P_Key; ring blocks; whether to force */
	struct xr_context_claim claim;
	struct xr_qp_settings qp;
	struct xr_av av;
	struct xr_bind bind;
	struct xr_listen listen;
	struct xr_sidr_message sidr;
	struct xr_cm_message cm;
	struct xr_gid_entry gid; /* to find, by GID, type and any ifindex but 0 */
	struct {
		__u32 number;
		__u32 route;
	} ah;
	struct {
		union xr_gid gid;
		__u32 qpn;
	} membership;
};

struct xr_control_request {
	__u32 version;
	__u32 operation;
	union xr_arguments arguments;
};

struct xr_control_reply {
	__u32 version;
	__u32 error; /* an errno, or 0 */
	union xr_arguments result;
};

/* Follows the reply to XR_QUERY_PORT in the same message. */
struct xr_port_info {
	__be64 guid;
	__u32 ifindex;
	__u32 mtu;
	__u32 speed_mbps; /* 0 when unknown */
	__u32 link_changes;
	__u32 gid_changes;
	__u32 pkey_changes;
	__u64 pkey_violations;
	__u64 qkey_violations;
	__u16 lid;
	__u8 lmc;
	__u8 infiniband;
	__u8 link_up;
	__u8 reserved[11];
	__u16 pkeys[XR_MAX_PKEYS];
	struct xr_gid_entry gids[XR_MAX_GIDS]; /* a zero GID marks a hole */
};

_Static_assert(sizeof(struct xr_control_request) == 64, "requests have one size");

#endif
