/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <net/if.h>

#include "net/veth.h"

#include <linux/if_ether.h>
#include <netlink/route/link.h>
#include <netlink/route/link/inet6.h>
#include <netlink/route/link/veth.h>

/* Frees the link. */
static int submit(struct nl_sock *netlink, struct rtnl_link *link, int flags)
{
	struct nl_msg *request;
	int failed = rtnl_link_build_add_request(link, flags, &request);

	rtnl_link_put(link);
	return failed ? -ENOMEM : netlink_ask(netlink, request, NULL);
}

int veth_create(struct nl_sock *netlink, int ifindex, const char *peer_name, pid_t peer_process)
{
	struct rtnl_link *link = rtnl_link_veth_alloc(), *peer;

	if (!link)
		return -ENOMEM;
	peer = rtnl_link_veth_get_peer(link);
	rtnl_link_set_ifindex(link, ifindex);
	rtnl_link_set_mtu(link, ETH_MAX_MTU);
	rtnl_link_set_mtu(peer, ETH_MAX_MTU);
	rtnl_link_set_name(peer, peer_name);
	rtnl_link_set_ns_pid(peer, peer_process);
	rtnl_link_put(peer);
	return submit(netlink, link, NLM_F_CREATE | NLM_F_EXCL);
}

int veth_set_up_silent(struct nl_sock *netlink, int ifindex)
{
	const struct ifinfomsg header = { .ifi_index = ifindex,
					  .ifi_flags = IFF_UP | IFF_NOARP,
					  .ifi_change = IFF_UP | IFF_NOARP | IFF_MULTICAST };
	struct rtnl_link *link = rtnl_link_alloc();

	if (!link)
		return -ENOMEM;
	rtnl_link_set_ifindex(link, ifindex);
	rtnl_link_inet6_set_addr_gen_mode(link, IN6_ADDR_GEN_MODE_NONE);
	/* A kernel without IPv6 refuses this, and has no need of it. */
	submit(netlink, link, 0);
	return netlink_ask(netlink, netlink_message(RTM_SETLINK, 0, &header, sizeof(header)), NULL);
}

int veth_delete(struct nl_sock *netlink, int ifindex)
{
	const struct ifinfomsg header = { .ifi_index = ifindex };

	return netlink_ask(netlink, netlink_message(RTM_DELLINK, 0, &header, sizeof(header)), NULL);
}
