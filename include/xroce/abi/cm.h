/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The connection manager, whose management datagrams (MADs) go between two hosts' QP 1. In
 * librdmacm's UDP port space, service ID resolution (SIDR) turns a port into a QP number with one
 * MAD each way. In its TCP port space, a request, a reply and a third MAD connect two QPs.
 *
 * A program receives MADs at a mailbox: an ordinary QP that can only receive, and that holds a
 * port, one end of a connection, or both. The service alone sends them, from QP 1, and writes all
 * that says who the sender is.
 */
#ifndef XROCE_CM_H
#define XROCE_CM_H

#include <xroce/wire/mad.h>

enum xr_family {
	XR_IPV4,
	XR_IPV6,
	XR_FAMILY_COUNT
};

XR_INLINE enum xr_family xr_family_of(const union xr_gid *address)
{
	return xr_gid_is_ipv4(address) ? XR_IPV4 : XR_IPV6;
}

/* Part of a QP, and so gone with it. */
struct xr_binding {
	union xr_gid address; /* zero for any */
	__be64 transaction; /* of its SIDR request, or 0; ends in the port */
	__u16 port; /* 0 when not bound */
	__u8 families; /* a bit for each enum xr_family; none if it was only accepted there */
	bool listens;
	__u8 space; /* enum xr_port_space */
	bool shares; /* the port with its user's others that do, unless one listens */
};

/* xr_sidr_ports and xr_tcp_ports. Nothing is ever removed: an entry counts while its QP agrees. */
struct xr_sidr_port {
	__u32 qpn[XR_FAMILY_COUNT];
};

/*
 * A UDP port has one entry. A TCP port's holders may be in any of 16, which it shares with 15 other
 * ports: those that differ from it only in bits 6 to 9, and so are privileged if it is.
 */
#define XR_TCP_PORT_ENTRIES 16
#define XR_PORT_ENTRY_SHIFT 6

XR_INLINE __u32 xr_port_entries(enum xr_port_space space)
{
	return space == XR_TCP ? XR_TCP_PORT_ENTRIES : 1;
}

XR_INLINE __u32 xr_port_entry(__u16 port, __u32 choice)
{
	return port ^ choice << XR_PORT_ENTRY_SHIFT;
}

/* xr_sidr_asked: the requests of both spaces that were delivered, and so may be answered. */
struct xr_asker {
	union xr_gid address;
	__be32 request_id;
	__u32 space;
};

struct xr_asked {
	__be64 transaction;
	__u32 tap_ifindex; /* names the listener's context, and never a later one */
	__u32 port;
};

/* xr_cm_ids, by the index of its mailbox: one end of a connection. It counts while that QP lasts.
 */
struct xr_cm_id {
	union xr_gid peer;
	__be64 transaction;
	__u32 qpn; /* of the mailbox */
	__be32 local_id; /* random bits above the index */
	__be32 remote_id; /* 0 until it is known */
	__u32 ah; /* these three are for the farewell */
	__u32 peer_qpn;
	__u16 farewell; /* the MAD that the peer gets if this end goes now, or 0 */
	bool accepted; /* a request that was delivered to its context */
	__u8 reserved[17];
};

/* A record in xr_strays: a MAD from the wire that no mailbox wants, and whose sender waits. */
struct xr_stray {
	union xr_gid source;
	union xr_gid destination;
	__be64 transaction;
	__be32 sender_id;
	__be32 receiver_id;
	__u16 attribute;
	__u16 vlan;
	__u32 arrived_ms; /* on CLOCK_MONOTONIC */
};

XR_INLINE bool xr_binding_holds(const struct xr_binding *binding, enum xr_port_space space,
				__u16 port, enum xr_family family)
{
	return port && binding->port == port && binding->space == space &&
	       (binding->families >> family & 1);
}

XR_INLINE bool xr_binding_covers(const struct xr_binding *binding, enum xr_port_space space,
				 __u16 port, const union xr_gid *address)
{
	return xr_binding_holds(binding, space, port, xr_family_of(address)) &&
	       (xr_gid_is_zero(&binding->address) || xr_gid_equal(&binding->address, address));
}

#endif
