/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Picks out of QP 1's traffic what our programs wait for. The rest may be an RDMA device's. */
#ifndef XROCE_BPF_MAD_H
#define XROCE_BPF_MAD_H

#include "ethernet.bpf.h"
#include "frame.bpf.h"

/* A copy of what steering goes by, out of the sender's reach and off the stack. */
struct mad_arrival {
	struct xr_mad mad; /* as far as XR_MAD_STEERING_BYTES */
	union xr_gid source;
	union xr_gid destination;
	struct xr_asker asker;
	struct xr_asked asked;
};

PER_CPU(xr_mad_arrival, struct mad_arrival);

XR_INLINE const struct xr_qp *holder_in(const struct xr_sidr_port *entry,
					const struct mad_arrival *arrival, __u16 port)
{
	const enum xr_family family = xr_family_of(&arrival->destination);
	const struct xr_qp *qp = entry ? find_qp(entry->qpn[at_most(family, XR_IPV6)]) : NULL;

	return qp && xr_binding_covers(&qp->binding, arrival->asker.space, port,
				       &arrival->destination)
		       ? qp
		       : NULL;
}

/* Its QP number, or 0. Global, so that the verifier walks it once and not for each entry. */
__noinline int tcp_listener_in(__u32 entry, __u32 port)
{
	const struct mad_arrival *arrival = element_at(&xr_mad_arrival, 0);
	const struct xr_qp *qp =
		arrival ? holder_in(element_at(&xr_tcp_ports, entry), arrival, port) : NULL;

	return qp && qp->binding.listens ? qp->qpn : 0;
}

/* Of a TCP port's holders, only the one that listens gets MADs by it. */
XR_INLINE const struct xr_qp *holder_of(const struct mad_arrival *arrival, __u16 port)
{
	__u32 qpn = 0;

	if (arrival->asker.space != XR_TCP)
		return holder_in(element_at(&xr_sidr_ports, port), arrival, port);
	for (__u32 choice = 0; !qpn && choice < XR_TCP_PORT_ENTRIES; choice++)
		qpn = tcp_listener_in(xr_port_entry(port, choice), port);
	return qpn ? find_qp(qpn) : NULL;
}

/* Notes the request, which allows the listener to answer it. */
XR_INLINE __u32 steer_request(struct mad_arrival *arrival, const struct xr_qp *listener)
{
	const struct xr_context *context = element_at(&xr_contexts, listener->context);

	if (!context || !listener->binding.listens)
		return 0;
	arrival->asked = (struct xr_asked){ arrival->mad.transaction, context->tap_ifindex,
					    listener->binding.port };
	bpf_map_update_elem(&xr_sidr_asked, &arrival->asker, &arrival->asked, BPF_ANY);
	return listener->qpn;
}

XR_INLINE __u32 steer_by_port(struct mad_arrival *arrival)
{
	const struct xr_qp *qp = holder_of(arrival, xr_mad_port(&arrival->mad));

	if (!qp)
		return 0;
	if (xr_mad_is_request(&arrival->mad))
		return steer_request(arrival, qp);
	return qp->binding.transaction == arrival->mad.transaction ? qp->qpn : 0;
}

/* A requester that gives up before it has a reply: this goes where its request went. */
XR_INLINE __u32 steer_withdrawal(const struct mad_arrival *arrival)
{
	const struct xr_asked *asked = bpf_map_lookup_elem(&xr_sidr_asked, &arrival->asker);
	const struct xr_qp *qp = asked ? holder_of(arrival, asked->port) : NULL;

	return qp ? qp->qpn : 0;
}

XR_INLINE __u32 steer_by_id(const struct mad_arrival *arrival)
{
	const __be32 wanted = arrival->mad.receiver_id;
	const struct xr_cm_id *id = element_at(&xr_cm_ids, xr_qp_index(bpf_ntohl(wanted)));
	const struct xr_qp *qp = id && id->local_id == wanted ? find_qp(id->qpn) : NULL;

	return qp && xr_gid_equal(&id->peer, &arrival->source) ? qp->qpn : 0;
}

/*
 * Returns the QP that is to get the MAD in xr_mad_arrival, from the wire or in loopback, or 0.
 * Global, so that the verifier walks it once.
 */
__noinline int steer(void)
{
	struct mad_arrival *arrival = element_at(&xr_mad_arrival, 0);

	if (!arrival)
		return 0;
	arrival->asker.address = arrival->source;
	arrival->asker.request_id = arrival->mad.sender_id;
	arrival->asker.space = xr_mad_space(&arrival->mad);
	if (!xr_mad_follows_request(&arrival->mad))
		return steer_by_port(arrival);
	if (arrival->mad.receiver_id)
		return steer_by_id(arrival);
	return xr_mad_is(&arrival->mad, XR_CM_REJECT) ? steer_withdrawal(arrival) : 0;
}

/* For the service to answer. With the ring buffer full, the sender will have to ask again. */
XR_INLINE void report_stray(const struct mad_arrival *arrival, __u16 vlan)
{
	const __u16 attribute = xr_mad_attribute(&arrival->mad);
	struct xr_stray *stray;

	if (attribute != XR_CM_REQUEST && attribute != XR_CM_REPLY && attribute != XR_CM_DISCONNECT)
		return;
	stray = bpf_ringbuf_reserve(&xr_strays, sizeof(*stray), 0);
	if (!stray)
		return;
	stray->source = arrival->source;
	stray->destination = arrival->destination;
	stray->transaction = arrival->mad.transaction;
	stray->sender_id = arrival->mad.sender_id;
	stray->receiver_id = attribute == XR_CM_REQUEST ? 0 : arrival->mad.receiver_id;
	stray->attribute = attribute;
	stray->vlan = vlan;
	stray->arrived_ms = bpf_ktime_get_ns() / 1000000;
	bpf_ringbuf_submit(stray, 0);
}

/* For the packet whose BTH is at that offset. */
static __noinline __attribute__((unused)) __u32 steer_mad(frame_t *frame, __u32 offset,
							  const struct xr_address *destination,
							  const struct xr_grh *grh)
{
	struct mad_arrival *arrival = element_at(&xr_mad_arrival, 0);
	const struct iphdr *ipv4 = (const void *)grh + XR_GRH_IPV4_OFFSET;
	__u32 qpn;

	if (!arrival || destination->type != XR_GID_ROCE_V2 ||
	    frame_load(frame, offset + xr_transport_length(XR_OPCODE_SEND), &arrival->mad,
		       XR_MAD_STEERING_BYTES))
		return 0;
	arrival->destination = destination->gid;
	arrival->source = grh->sgid;
	if (xr_gid_is_ipv4(&destination->gid))
		xr_gid_from_ipv4(&arrival->source, ipv4->saddr);
	qpn = steer();
	/* No answer is longer than what drew it. */
	if (!qpn && frame_holds(frame, offset + xr_transport_length(XR_OPCODE_SEND) +
					       sizeof(struct xr_mad) + XR_ICRC_LEN))
		report_stray(arrival, destination->vlan);
	return qpn;
}

#endif
