// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reading the RDMA core's GID entries, with the context that a driver keeps for each. */
#include <linux/siphash.h>
#include <linux/uaccess.h>

#include "xroce.h"

static_assert((int)XR_GID_INFINIBAND == IB_GID_TYPE_IB && (int)XR_GID_ROCE_V1 == IB_GID_TYPE_ROCE &&
	      (int)XR_GID_ROCE_V2 == IB_GID_TYPE_ROCE_UDP_ENCAP);

/* struct bnxt_re_gid_ctx and mlx4's struct gid_cache_context both begin with the slot number. */
static bool context_holds_slot(const struct ib_device *ib)
{
	return ib->ops.driver_id == RDMA_DRIVER_BNXT_RE || ib->ops.driver_id == RDMA_DRIVER_MLX4;
}

static struct xr_hw_context read_hw_context(const struct ib_gid_attr *attr)
{
	struct xr_hw_context exported = { .slot = XR_NO_HW_SLOT };
	const void *context = rdma_read_gid_hw_context(attr);
	static siphash_key_t identity_key;
	s32 slot;

	if (!context)
		return exported;
	get_random_once(&identity_key, sizeof(identity_key));
	exported.id = siphash_1u64((unsigned long)context, &identity_key) | 1;
	if (context_holds_slot(attr->device) &&
	    !copy_from_kernel_nofault(&slot, context, sizeof(slot)))
		exported.slot = slot;
	return exported;
}

/* Fills @entry from a referenced @attr. *@net_cookie is its netdev's namespace, or 0. */
int xr_gid_read(const struct ib_gid_attr *attr, struct xr_gid_entry *entry, u64 *net_cookie)
{
	struct net_device *netdev;
	int err;

	*net_cookie = 0;
	*entry = (struct xr_gid_entry){ .vlan = XR_NO_VLAN, .type = (int)attr->gid_type };
	memcpy(&entry->gid, &attr->gid, sizeof(entry->gid));

	/*
	 * A reference keeps the entry but not the context, which the driver frees on deletion. The
	 * core invalidates the entry first, so a context read before the check below was alive.
	 */
	entry->hw_context = read_hw_context(attr);
	smp_rmb(); /* pairs with the table's lock in the core's del_gid() */

	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(attr);
	err = PTR_ERR_OR_ZERO(netdev);
	if (!err) {
		*net_cookie = dev_net(netdev)->net_cookie;
		entry->ifindex = netdev->ifindex;
		err = rdma_read_gid_l2_fields(attr, &entry->vlan, entry->smac);
	} else if (err == -ENODEV && !rdma_protocol_roce(attr->device, attr->port_num)) {
		err = 0;
	}
	rcu_read_unlock();
	return err ? -ENODATA : 0;
}

/* As xr_gid_read(), but an entry of another namespace's netdev counts as empty. */
int xr_gid_read_visible(const struct ib_gid_attr *attr, const struct net *net,
			struct xr_gid_entry *entry)
{
	u64 cookie;
	int err = xr_gid_read(attr, entry, &cookie);

	if (err)
		return err;
	return cookie && cookie != net->net_cookie ? -ENODATA : 0;
}

int xr_gid_get(struct ib_device *ib, u32 port, u32 index, const struct net *net,
	       struct xr_gid_entry *entry)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(ib, port, index);
	int err;

	if (IS_ERR(attr))
		return PTR_ERR(attr);
	err = xr_gid_read_visible(attr, net, entry);
	rdma_put_gid_attr(attr);
	return err;
}

/* Returns the entry's index. An @ifindex of 0 matches any netdev. */
int xr_gid_find(struct ib_device *ib, u32 port, const union ib_gid *gid, enum ib_gid_type type,
		struct net *net, u32 ifindex)
{
	struct net_device *netdev = ifindex ? dev_get_by_index(net, ifindex) : NULL;
	const struct ib_gid_attr *attr;
	struct xr_gid_entry entry;
	int index;

	if (ifindex && !netdev)
		return -ENODEV;
	attr = rdma_find_gid_by_port(ib, gid, type, port, netdev);
	dev_put(netdev);
	if (IS_ERR(attr))
		return PTR_ERR(attr);
	index = attr->index;
	rdma_put_gid_attr(attr);

	/* The lowest match may be another namespace's, and hide one of the caller's own. */
	for (; index < ib->port_data[port].immutable.gid_tbl_len; index++)
		if (!xr_gid_get(ib, port, index, net, &entry) && (int)entry.type == type &&
		    !memcmp(&entry.gid, gid, sizeof(*gid)) &&
		    (!ifindex || entry.ifindex == ifindex))
			return index;
	return -ENOENT;
}
