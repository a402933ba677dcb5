/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Who is sending, and whether a request of theirs may be sent, in whichever way. */
#ifndef XROCE_BPF_REQUEST_H
#define XROCE_BPF_REQUEST_H

#include "connected.bpf.h"

struct origin {
	struct xr_gid_entry source; /* the last one looked up */
	__u64 source_id;
	__u32 context;
	__u32 parent; /* whose address handles it may use too; itself unless it is a lane */
};

XR_INLINE struct xr_request *request_at(struct xr_send_ring *ring, __u32 index)
{
	return &ring->requests[index % XR_BATCH];
}

XR_INLINE __u8 *payload_at(struct xr_send_ring *ring, __u64 line)
{
	return &ring->payload[line * XR_CACHE_LINE % XR_SEND_BYTES];
}

XR_INLINE __u8 *lines_of(struct xr_send_ring *ring, const struct xr_request *request)
{
	return payload_at(ring, XR_READ_ONCE(request->payload_line));
}

/* Of a request with XR_CONNECTED, as the library wrote it. */
XR_INLINE const struct xr_bth *bth_of(struct xr_send_ring *ring, __u32 index)
{
	return (void *)lines_of(ring, request_at(ring, index));
}

/* One sender per context is the library's business; two would only garble their own PSNs. */
XR_INLINE void count_sent(struct xr_qp *qp, __s32 count)
{
	if (qp->type == XR_QP_UD)
		qp->psn = (qp->psn + count) & XR_24_BITS;
	qp->tx_messages += count;
}

/*
 * Holds for the whole doorbell: a context's index is reused only after a grace period. Not inlined,
 * since Linux 6.1 has no stack to spare in xr_doorbell.
 */
static __noinline void identify(struct origin *origin, __u32 tap)
{
	const struct xr_lane *lane = element_at(&xr_lanes, xr_context_of_tap(tap));
	const struct xr_context *parent;

	origin->source_id = 0;
	origin->context = origin->parent = xr_context_of_tap(tap);
	if (!lane || lane->tap_ifindex != tap)
		return;
	parent = element_at(&xr_contexts, xr_context_of_tap(lane->parent_tap_ifindex));
	if (parent && parent->tap_ifindex == lane->parent_tap_ifindex)
		origin->parent = xr_context_of_tap(lane->parent_tap_ifindex);
}

XR_INLINE struct xr_qp *own_qp(const struct origin *origin, __u32 qpn)
{
	struct xr_qp *qp = find_qp(qpn);

	return qp && qp->context == origin->context ? qp : NULL;
}

XR_INLINE const struct xr_ah *own_ah(const struct origin *origin, __u32 number)
{
	const struct xr_ah *ah = element_at(&xr_ahs, number);
	__u32 owner;

	if (!ah)
		return NULL;
	owner = XR_READ_ONCE(ah->context);
	return owner == origin->context || owner == origin->parent ? ah : NULL;
}

XR_INLINE bool find_source(struct origin *origin, const struct xr_ah *ah)
{
	const struct xr_gid_entry *entry;

	if (origin->source_id == ah->source_id)
		return true;
	entry = element_at(&xr_gids, xr_av_sgid_index(&ah->av));
	if (!entry)
		return false;
	origin->source = *entry;
	origin->source_id = xr_gid_entry_id(&origin->source);
	return origin->source_id == ah->source_id;
}

XR_INLINE enum xr_send_status check_datagram_request(const struct xr_port *port,
						     struct xr_request *request,
						     const struct xr_qp *qp)
{
	if (qp->state != XR_QP_RTS || qp->type != XR_QP_UD)
		return XR_SEND_REFUSED;
	if (request->length > XR_MIN(port->mtu, XR_MAX_PAYLOAD))
		return XR_SEND_TOO_LONG;
	request->dest_qpn &= XR_24_BITS;
	request->qkey = xr_qkey_to_send(request->qkey, qp->qkey);
	return XR_SEND_PENDING;
}

XR_INLINE bool is_bundle(const struct xr_port *port, const struct xr_request *request)
{
	return request->length > XR_MIN(port->mtu, XR_MAX_PAYLOAD) + XR_TRANSPORT_BESIDE_PAYLOAD;
}

/* In any state while it has a peer: it answers from RTR on, and says why it fails. */
XR_INLINE enum xr_send_status check_connected_request(struct xr_request *request,
						      const struct xr_qp *qp)
{
	/* Once: a QP destroyed meanwhile reads as UD, whose DETH the program could forge. */
	const enum xr_qp_type type = XR_READ_ONCE(qp->type);

	if (type == XR_QP_UD || !qp->connection.is_made || request->ah != qp->connection.ah ||
	    request->headers < sizeof(struct xr_bth) || request->headers > XR_LONGEST_TRANSPORT ||
	    request->headers > request->length)
		return XR_SEND_REFUSED;
	if (request->length > XR_LONGEST_BUNDLE)
		return XR_SEND_TOO_LONG;
	request->flags &= ~(XR_HAS_IMMEDIATE | XR_SOLICITED);
	request->dest_qpn = qp->connection.peer_qpn;
	request->service = xr_service_of(type);
	return XR_SEND_PENDING;
}

/*
 * For a copy of a request, with its own QP and handle. If it may go, it stays XR_SEND_PENDING, has
 * the values to send, and origin has its source. It may yet be a bundle.
 */
XR_INLINE enum xr_send_status check_request(const struct xr_port *port, struct origin *origin,
					    struct xr_request *request, const struct xr_qp *qp,
					    const struct xr_ah *ah)
{
	const enum xr_send_status status = request->flags & XR_CONNECTED
						   ? check_connected_request(request, qp)
						   : check_datagram_request(port, request, qp);

	return status == XR_SEND_PENDING && !find_source(origin, ah) ? XR_SEND_NO_SOURCE : status;
}

#endif
