/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Picks out of QP 1's traffic what our programs wait for. The rest may be an RDMA device's. */
#ifndef XROCE_BPF_SIDR_H
#define XROCE_BPF_SIDR_H

#include "ethernet.bpf.h"
#include "state.bpf.h"

PER_CPU(xr_mad_copy, struct xr_mad);

XR_INLINE void allow_reply(const struct xr_qp *listener, const struct xr_mad *mad,
			   const struct xr_grh *grh, enum xr_family family)
{
	const struct xr_context *context = element_at(&xr_contexts, listener->context);
	struct xr_asked asked = { .transaction = mad->transaction, .port = listener->binding.port };
	struct xr_asker asker = { .address = grh->sgid, .request_id = mad->request_id };
	const struct iphdr *ipv4 = (const void *)grh + XR_GRH_IPV4_OFFSET;

	if (!context)
		return;
	if (family == XR_IPV4)
		xr_gid_from_ipv4(&asker.address, ipv4->saddr);
	asked.tap_ifindex = context->tap_ifindex;
	bpf_map_update_elem(&xr_sidr_asked, &asker, &asked, BPF_ANY);
}

/* Returns the QP that is to get the packet whose BTH is at that offset, or 0. */
static __noinline __u32 steer_mad(struct xdp_md *frame, __u32 offset,
				  const struct xr_address *destination, const struct xr_grh *grh)
{
	enum xr_family family = xr_family_of(&destination->gid);
	struct xr_mad *mad = element_at(&xr_mad_copy, 0);
	const struct xr_sidr_port *port;
	const struct xr_qp *qp;

	if (!mad || destination->type != XR_GID_ROCE_V2 ||
	    bpf_xdp_load_bytes(frame, offset + xr_transport_length(false), mad,
			       XR_MAD_STEERING_BYTES))
		return 0;
	port = element_at(&xr_sidr_ports, xr_mad_port(mad));
	qp = port ? find_qp(port->qpn[at_most(family, XR_IPV6)]) : NULL;
	if (!qp || !xr_binding_wants(&qp->binding, mad, &destination->gid))
		return 0;
	if (xr_mad_is(mad, XR_SIDR_REQUEST))
		allow_reply(qp, mad, grh, family);
	return qp->qpn;
}

#endif
