// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Resolving a subscriber's address handle through the RDMA core and the device's driver. */
#include <rdma/ib_addr.h>

#include "xroce.h"

#define RESOLVE_TIMEOUT_MS 0 /* the subscriber waits for neighbours, and so no removal has to */

struct resolution {
	struct completion done;
	int status;
};

static void on_resolved(int status, struct sockaddr *source, struct rdma_dev_addr *hop, void *data)
{
	struct resolution *resolution = data;

	resolution->status = status;
	complete(&resolution->done);
}

static int resolve_next_hop(struct ib_global_route *grh, u8 *dmac)
{
	struct rdma_dev_addr hop = { .net = &init_net, .sgid_attr = grh->sgid_attr };
	struct sockaddr_in6 source, destination;
	struct resolution resolution;
	int err;

	rdma_gid2ip((struct sockaddr *)&source, &grh->sgid_attr->gid);
	rdma_gid2ip((struct sockaddr *)&destination, &grh->dgid);
	init_completion(&resolution.done);
	/* Given a source entry, the core looks in the namespace of that entry's netdev. */
	err = rdma_resolve_ip((struct sockaddr *)&source, (struct sockaddr *)&destination, &hop,
			      RESOLVE_TIMEOUT_MS, on_resolved, true, &resolution);
	if (err)
		return err;
	wait_for_completion(&resolution.done);
	if (resolution.status)
		return resolution.status;
	memcpy(dmac, hop.dst_dev_addr, ETH_ALEN);
	grh->hop_limit = hop.hoplimit;
	return 0;
}

/*
 * rdma_create_user_ah() would do this, but it is for callers with a user context and udata.
 * Kernel callers resolve the MAC themselves and use rdma_create_ah().
 */
static int resolve_dmac(struct rdma_ah_attr *attr)
{
	struct ib_global_route *grh = rdma_ah_retrieve_grh(attr);
	u8 *dmac = rdma_ah_retrieve_dmac(attr);
	union xr_gid dgid;

	memcpy(&dgid, &grh->dgid, sizeof(dgid));
	if (xr_gid_is_multicast(&dgid)) {
		xr_gid_multicast_mac(&dgid, dmac);
		return 0;
	}
	if (grh->sgid_attr->gid_type == IB_GID_TYPE_ROCE && xr_gid_to_mac(&dgid, dmac))
		return 0;
	return resolve_next_hop(grh, dmac);
}

/*
 * Most drivers answer in part, and leave zero what they do not keep. Type, flags, port and source
 * index are never taken: they are the core's, and mlx4 answers with its hardware's index.
 */
static void take_answer(struct rdma_ah_attr *attr, struct rdma_ah_attr *answer)
{
	const struct ib_global_route *answered = rdma_ah_read_grh(answer);
	struct ib_global_route *grh = rdma_ah_retrieve_grh(attr);
	const u8 *dmac = rdma_ah_retrieve_dmac(answer);

	rdma_ah_set_sl(attr, rdma_ah_get_sl(answer) ?: rdma_ah_get_sl(attr));
	rdma_ah_set_static_rate(attr,
				rdma_ah_get_static_rate(answer) ?: rdma_ah_get_static_rate(attr));
	rdma_ah_set_dlid(attr, rdma_ah_get_dlid(answer) ?: rdma_ah_get_dlid(attr));
	rdma_ah_set_path_bits(attr, rdma_ah_get_path_bits(answer) ?: rdma_ah_get_path_bits(attr));
	if (dmac && answer->type == attr->type && !is_zero_ether_addr(dmac))
		memcpy(rdma_ah_retrieve_dmac(attr), dmac, ETH_ALEN);
	if (!(rdma_ah_get_ah_flags(answer) & rdma_ah_get_ah_flags(attr) & IB_AH_GRH))
		return;
	if (!rdma_is_zero_gid(&answered->dgid))
		grh->dgid = answered->dgid;
	grh->flow_label = answered->flow_label ?: grh->flow_label;
	grh->hop_limit = answered->hop_limit ?: grh->hop_limit;
	grh->traffic_class = answered->traffic_class ?: grh->traffic_class;
}

static struct ib_pd *get_pd(struct xr_device *device)
{
	struct ib_pd *pd;

	mutex_lock(&device->pd_lock);
	pd = device->pd ?: ib_alloc_pd(device->ib, 0);
	if (!IS_ERR(pd))
		device->pd = pd;
	mutex_unlock(&device->pd_lock);
	return pd;
}

/* XDP sends, not the device, so the driver's handle is needed only for its answer. */
static int ask_driver(struct xr_device *device, struct rdma_ah_attr *attr, u32 *queried)
{
	struct rdma_ah_attr answer = { .type = attr->type };
	struct ib_pd *pd;
	struct ib_ah *ah;

	if (!device->ib->kverbs_provider || !device->ib->ops.create_ah)
		return 0;
	pd = get_pd(device);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	ah = rdma_create_ah(pd, attr, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(ah))
		return PTR_ERR(ah);
	*queried = !rdma_query_ah(ah, &answer);
	rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
	if (*queried)
		take_answer(attr, &answer);
	return 0;
}

static int hold_source(struct ib_device *ib, const struct net *net, struct rdma_ah_attr *attr,
		       struct xr_gid_entry *source)
{
	struct ib_global_route *grh = rdma_ah_retrieve_grh(attr);
	const struct ib_gid_attr *entry;

	entry = rdma_get_gid_attr(ib, rdma_ah_get_port_num(attr), grh->sgid_index);
	if (IS_ERR(entry))
		return PTR_ERR(entry);
	grh->sgid_attr = entry;
	return xr_gid_read_visible(entry, net, source);
}

/* Completes @ah, of which the caller has filled in the address vector. */
int xr_ah_resolve(struct xr_device *device, const struct net *net, struct xr_rdma_ah *ah)
{
	struct rdma_ah_attr attr = {};
	int err = xr_av_to_attr(device->ib, &ah->av, &attr);

	if (!err && rdma_ah_get_ah_flags(&attr) & IB_AH_GRH)
		err = hold_source(device->ib, net, &attr, &ah->source);
	if (!err && attr.type == RDMA_AH_ATTR_TYPE_ROCE)
		err = resolve_dmac(&attr);
	if (!err)
		err = ask_driver(device, &attr, &ah->queried);
	if (!err)
		xr_av_from_attr(&ah->av, &attr);
	rdma_destroy_ah_attr(&attr);
	return err;
}
