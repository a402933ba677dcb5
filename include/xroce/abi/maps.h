/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The keys and values of a port's maps, which the service writes and XDP reads. They outlive the
 * service, so they hold all that its successor needs.
 */
#ifndef XROCE_MAPS_H
#define XROCE_MAPS_H

#include <xroce/abi/counters.h>
#include <xroce/abi/limits.h>
#include <xroce/abi/cm.h>
#include <xroce/wire/ah.h>
#include <xroce/wire/opcodes.h>

/*
 * Covers this file, counters.h and the structures that they embed. Layouts grow by addition, which
 * leaves it alone: it rises only when an earlier release could no longer run the port.
 */
#define XR_MAPS_VERSION 1

/* The maps that make up a port's state; each is named xr_NAME. New ones go at the end. */
#define XR_STATE_MAPS(X)                                                                           \
	X(port)                                                                                    \
	X(gids)                                                                                    \
	X(addresses)                                                                               \
	X(ahs)                                                                                     \
	X(qps)                                                                                     \
	X(groups)                                                                                  \
	X(contexts)                                                                                \
	X(send_rings)                                                                              \
	X(recv_rings)                                                                              \
	X(channels)                                                                                \
	X(counters)                                                                                \
	X(capture)                                                                                 \
	X(sidr_ports)                                                                              \
	X(sidr_asked)                                                                              \
	X(lanes)                                                                                   \
	X(events)                                                                                  \
	X(tcp_ports)                                                                               \
	X(cm_ids)                                                                                  \
	X(strays)

/* A port that an earlier release loaded may lack this map and those after it. */
#define XR_FIRST_ADDED_MAP XR_MAP_lanes

#define XR_MAP_ENUMERATOR(name) XR_MAP_##name,

enum xr_map {
	XR_STATE_MAPS(XR_MAP_ENUMERATOR) XR_MAP_COUNT
};

enum xr_mode {
	XR_MODE_AUTO,
	XR_MODE_NATIVE,
	XR_MODE_GENERIC,
	XR_MODE_TC, /* for receiving only */
};

enum xr_trains {
	XR_TRAINS_AUTO,
	XR_TRAINS_ON,
	XR_TRAINS_OFF,
};

/* How to find and unload a port. In every version it starts the mappable array xr_port. */
struct xr_port_header {
	__u32 version;
	__u32 device; /* the N of xroceN */
	__u64 netns_cookie;
	__u32 ifindex; /* 0 for an InfiniBand port */
	__u32 unloaded;
};

/* What `xroce load` was asked for. */
struct xr_port_config {
	__u64 rate_mbps; /* or XR_RATE_OF_LINK, or 0 for no pacing */
	enum xr_mode mode;
	__u32 group; /* that may use the port, or XR_ANY_GROUP */
	__u16 lid;
	__u8 lmc;
	bool infiniband;
	bool roce_v1;
	bool answer_pings;
	bool strict_vlans; /* an untagged frame is never for a VLAN's address */
	__u8 trains; /* enum xr_trains */
	bool ends_with_namespace; /* once that has neither a mount nor a process */
	__u8 reserved[7];
};

#define XR_RATE_OF_LINK (~0ULL)
#define XR_ANY_GROUP (~0U)

struct xr_port {
	struct xr_port_header header;
	struct xr_port_config config;
	__u32 map_ids[24]; /* by enum xr_map */
	__u32 receive_prog_id;
	__u32 taps_made; /* ifindexes of taps are never reused, even by the next service */
	__u32 last_context; /* the highest index ever taken; release 0.1.0 looks no further */
	enum xr_mode receive_mode;
	__u32 link_changes;
	__u32 pkey_changes;

	/* Read for every packet or doorbell. */
	__u32 mtu XR_LINE_ALIGNED;
	__u32 gid_changes;
	__u32 active_slave; /* of a bond that has one */
	__u32 picoseconds_per_byte; /* 0 when not paced */
	enum xr_mode send_mode;
	bool generic_fan_out; /* the kernel gives each generic clone its own data */
	bool link_up;
	bool capturing;
	bool swapping; /* two receive programs may be behind the dispatcher */
	__u16 pkeys[XR_MAX_PKEYS];
	__u32 train_epoch; /* each service begins one, which retires the train taps before it */
	bool trains;

	__u64 link_free_at XR_LINE_ALIGNED; /* when all that was paced will have left, in ns */
	__u64 train_epoch_began; /* in ns */
};

_Static_assert(XR_MAP_COUNT <= XR_ARRAY_SIZE(((struct xr_port *)0)->map_ids),
	       "every map has an id");

/*
 * xr_addresses: the destinations that are ours, as they appear in a frame. With a zero GID and
 * MAC, a VLAN and framing on which we take multicast. With a zero MAC and VLAN, which no frame has,
 * a GID of the port, so that what arrives for it in the wrong way can be counted.
 */
struct xr_address {
	union xr_gid gid;
	__u8 mac[XR_MAC_LEN];
	__u16 vlan;
	enum xr_gid_type type;
	__u32 reserved;
};

/* A context is named by its index in xr_contexts. Index 0 stays empty: it marks what is free. */
struct xr_context {
	__u32 tap_ifindex; /* 0 when the index is free */
	__u32 link_id; /* of the XDP program on the tap */
	__u32 uid;
	__u32 pid;
	__u32 ring_blocks;
	__u16 ring_version; /* these two are what its program speaks */
	__u16 control_version;
	__u64 paced_until;
	__u8 secret[16]; /* by which its program claims it from the next service */
	char command[16];
};

XR_INLINE __u32 xr_context_of_tap(__u32 ifindex)
{
	return ifindex % XR_PORT_CONTEXTS;
}

/* Turns the ifindex of a context's tap into that of its train tap, and back. */
#define XR_TRAIN_TAP_BIT (1U << 30)

/*
 * xr_lanes, by context index: the context whose address handles a lane may use. Both are named by
 * their taps, so an entry means nothing once either is gone, and is never cleared.
 */
struct xr_lane {
	__u32 tap_ifindex;
	__u32 parent_tap_ifindex;
};

/* The key of xr_channels. */
struct xr_channel_key {
	__u32 context;
	__u32 channel;
};

enum xr_route {
	XR_ROUTE_WIRE,
	XR_ROUTE_LOOPBACK,
	XR_ROUTE_MULTICAST, /* the wire, and each local member */
	XR_ROUTE_NONE,
};

struct xr_ah {
	struct xr_av av;
	__u64 source_id; /* xr_gid_entry_id() */
	__u32 context;
	enum xr_route route;
	__u8 path_hop_limit; /* as sent: the route's for unicast RoCE v2, else the vector's */
} XR_LINE_ALIGNED;

/* The values are those of enum ibv_qp_state. */
enum xr_qp_state {
	XR_QP_RESET,
	XR_QP_INIT,
	XR_QP_RTR,
	XR_QP_RTS,
	XR_QP_SQD,
	XR_QP_SQE,
	XR_QP_ERR,
};

XR_INLINE bool xr_qp_state_receives(enum xr_qp_state state)
{
	return state >= XR_QP_RTR && state <= XR_QP_SQE;
}

enum xr_qp_type {
	XR_QP_UD,
	XR_QP_RC,
	XR_QP_UC,
};

XR_INLINE enum xr_service xr_service_of(enum xr_qp_type type)
{
	return type == XR_QP_RC ? XR_SERVICE_RC : type == XR_QP_UC ? XR_SERVICE_UC : XR_SERVICE_UD;
}

/* Of an RC or UC QP. */
struct xr_connection {
	union xr_gid peer;
	union xr_gid local;
	__u32 peer_qpn;
	__u32 ah;
	bool is_made;
};

/* Senders and receivers each count on a cache line of their own. */
struct xr_qp {
	__u32 qpn; /* 0 when the index is free */
	__u32 context;
	enum xr_qp_state state;
	__u32 qkey;
	__u16 pkey;
	__u16 pkey_index;
	__u16 receive_queue; /* these two index the context's send ring */
	__u16 receive_cq;
	bool block_own_multicast;
	bool has_been_in_rts;
	__u8 type; /* enum xr_qp_type */
	__u32 uses; /* of this index, so that numbers are slow to come round again */
	struct xr_binding binding;

	__u32 psn XR_LINE_ALIGNED;
	__u64 tx_messages;
	__u32 hop_entered; /* the PSNs of the last packets to enter and to leave the hop */
	__u32 hop_left;
	__u32 answered_psn; /* follows that of its last response */

	__u64 rx_messages XR_LINE_ALIGNED;
	__u64 void_mark; /* see bpf/reference.bpf.h */
	struct xr_connection connection;
	struct xr_drops drops XR_LINE_ALIGNED;
};

/* Soft-RoCE's numbers end at 2^20; those above are ours. */
#define XR_FIRST_QPN ((1 << 20) + XR_PORT_QPS)

XR_INLINE __u32 xr_qp_index(__u32 qpn)
{
	return qpn % XR_PORT_QPS;
}

/* xr_events has an entry for each QP's index, and the port's totals in that of QP 0. */
#define XR_PORT_EVENTS 0

/* Its packets have no field for their sender, so on their way out this names it. */
XR_INLINE __u16 xr_connection_source_port(__u32 qpn)
{
	return XR_FIRST_SOURCE_PORT | xr_qp_index(qpn);
}

XR_INLINE __u32 xr_qpn_make(__u32 index, __u32 uses)
{
	const __u32 rounds = (XR_MULTICAST_QPN - XR_FIRST_QPN) / XR_PORT_QPS;

	return XR_FIRST_QPN + uses % rounds * XR_PORT_QPS + index;
}

/* xr_groups, by multicast GID. */
struct xr_group {
	__u32 count;
	__u32 reserved;
	__u32 qpns[XR_PORT_GROUP_MEMBERS];
};

enum xr_direction {
	XR_SENT,
	XR_RECEIVED,
	XR_LOOPED_BACK,
};

/* A record in xr_capture's ring buffer; it ends with the packet. */
struct xr_captured {
	__u64 monotonic_ns;
	enum xr_direction direction;
	enum xr_drop drop;
	__u32 length; /* before any truncation */
	__u32 reserved;
	__u8 packet[XR_MAX_PAYLOAD + 2 * XR_HEADER_ALLOWANCE];
};

#endif
