/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Picks out of QP 1's traffic what our programs wait for. The rest may be an RDMA device's. */
#ifndef XROCE_BPF_SIDR_H
#define XROCE_BPF_SIDR_H

#include "ethernet.bpf.h"
#include "frame.bpf.h"

/* A copy of what steering goes by, out of the sender's reach and off the stack. */
struct mad_arrival {
	struct xr_mad mad; /* as far as XR_MAD_STEERING_BYTES */
	union xr_gid source;
	union xr_gid destination;
};

PER_CPU(xr_mad_arrival, struct mad_arrival);

XR_INLINE void allow_reply(const struct xr_qp *listener, const struct mad_arrival *arrival)
{
	const struct xr_context *context = element_at(&xr_contexts, listener->context);
	struct xr_asker asker = { .address = arrival->source,
				  .request_id = arrival->mad.request_id };
	struct xr_asked asked = { .transaction = arrival->mad.transaction,
				  .port = listener->binding.port };

	if (!context)
		return;
	asked.tap_ifindex = context->tap_ifindex;
	bpf_map_update_elem(&xr_sidr_asked, &asker, &asked, BPF_ANY);
}

/* Returns the QP that is to get a MAD, from the wire or in loopback, or 0. */
XR_INLINE __u32 steer(const struct mad_arrival *arrival)
{
	const struct xr_sidr_port *port = element_at(&xr_sidr_ports, xr_mad_port(&arrival->mad));
	enum xr_family family = xr_family_of(&arrival->destination);
	const struct xr_qp *qp = port ? find_qp(port->qpn[at_most(family, XR_IPV6)]) : NULL;

	if (!qp || !xr_binding_wants(&qp->binding, &arrival->mad, &arrival->destination))
		return 0;
	if (xr_mad_is(&arrival->mad, XR_SIDR_REQUEST))
		allow_reply(qp, arrival);
	return qp->qpn;
}

/* For the packet whose BTH is at that offset. */
static __noinline __attribute__((unused)) __u32 steer_mad(frame_t *frame, __u32 offset,
							  const struct xr_address *destination,
							  const struct xr_grh *grh)
{
	struct mad_arrival *arrival = element_at(&xr_mad_arrival, 0);
	const struct iphdr *ipv4 = (const void *)grh + XR_GRH_IPV4_OFFSET;

	if (!arrival || destination->type != XR_GID_ROCE_V2 ||
	    frame_load(frame, offset + xr_transport_length(XR_OPCODE_SEND), &arrival->mad,
		       XR_MAD_STEERING_BYTES))
		return 0;
	arrival->destination = destination->gid;
	arrival->source = grh->sgid;
	if (xr_gid_is_ipv4(&destination->gid))
		xr_gid_from_ipv4(&arrival->source, ipv4->saddr);
	return steer(arrival);
}

#endif
