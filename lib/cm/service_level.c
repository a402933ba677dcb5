// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <netlink/route/link/vlan.h>

#include <linux/pkt_sched.h>

#include "cm/service_level.h"
#include "os/library.h"

static const struct library libnl = { "libnl-route-3.so.200", "libnl-route-3-200" };

#define NL(function) FROM_LIBRARY(&libnl, function)

static uint32_t priority_of(uint8_t tos)
{
	/* By the bits for low delay and for throughput. */
	static const uint8_t priorities[] = { TC_PRIO_BESTEFFORT, TC_PRIO_BULK, TC_PRIO_INTERACTIVE,
					      TC_PRIO_INTERACTIVE_BULK };

	return priorities[tos >> 3 & 3];
}

/* That netdev, or the one below a macvlan. */
static struct rtnl_link *find_vlan(struct nl_sock *netlink, int ifindex)
{
	struct rtnl_link *link;

	while (ifindex && !NL(rtnl_link_get_kernel)(netlink, ifindex, NULL, &link)) {
		if (NL(rtnl_link_is_vlan)(link))
			return link;
		ifindex =
			NL(rtnl_link_get_link)(link) == ifindex ? 0 : NL(rtnl_link_get_link)(link);
		NL(rtnl_link_put)(link);
	}
	return NULL;
}

uint8_t service_level_for(const struct xr_gid_entry *source, uint8_t tos)
{
	struct nl_sock *netlink;
	struct rtnl_link *vlan = NULL;
	const struct vlan_map *map;
	uint8_t level = 0;
	int count = 0;

	if (source->vlan == XR_NO_VLAN)
		return 0;
	netlink = NL(nl_socket_alloc)();
	if (netlink && !NL(nl_connect)(netlink, NETLINK_ROUTE))
		vlan = find_vlan(netlink, source->ifindex);
	map = vlan ? NL(rtnl_link_vlan_get_egress_map)(vlan, &count) : NULL;
	for (int i = 0; map && i < count; i++)
		if (map[i].vm_from == priority_of(tos))
			level = map[i].vm_to;
	NL(rtnl_link_put)(vlan);
	NL(nl_socket_free)(netlink);
	return level;
}
