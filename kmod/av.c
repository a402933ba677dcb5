// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Between the RDMA core's struct rdma_ah_attr and xroce's packed address vector. */
#include "xroce.h"

void xr_av_from_attr(struct xr_av *av, struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);

	if (rdma_ah_get_ah_flags(attr) & IB_AH_GRH)
		xr_av_set_grh(av, &grh->dgid, grh->flow_label, grh->sgid_index, grh->hop_limit,
			      grh->traffic_class);
	if (rdma_ah_retrieve_dmac(attr))
		xr_av_set_dmac(av, rdma_ah_retrieve_dmac(attr));
	xr_av_set_port(av, rdma_ah_get_port_num(attr));
	xr_av_set_sl(av, rdma_ah_get_sl(attr));
	xr_av_set_static_rate(av, rdma_ah_get_static_rate(attr));
	xr_av_set_dlid(av, rdma_ah_get_dlid(attr));
	xr_av_set_path_bits(av, rdma_ah_get_path_bits(attr));
}

/* Sets what ib_uverbs_create_ah() would. */
int xr_av_to_attr(struct ib_device *ib, const struct xr_av *av, struct rdma_ah_attr *attr)
{
	u32 port = xr_av_port(av);

	if (!rdma_is_port_valid(ib, port) || xr_av_flags(av) & ~XR_AV_GRH ||
	    !(rdma_protocol_ib(ib, port) || (rdma_protocol_roce(ib, port) && xr_av_has_grh(av))))
		return -EINVAL;
	attr->type = rdma_ah_find_type(ib, port);
	rdma_ah_set_port_num(attr, port);
	rdma_ah_set_sl(attr, xr_av_sl(av));
	rdma_ah_set_static_rate(attr, xr_av_static_rate(av));
	rdma_ah_set_dlid(attr, xr_av_dlid(av));
	rdma_ah_set_path_bits(attr, xr_av_path_bits(av));
	if (xr_av_has_grh(av))
		rdma_ah_set_grh(attr, (union ib_gid *)xr_av_dgid(av), xr_av_flow_label(av),
				xr_av_sgid_index(av), xr_av_hop_limit(av), xr_av_traffic_class(av));
	return 0;
}
