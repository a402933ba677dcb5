/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "net/link.h"

#include <linux/ethtool.h>
#include <linux/if_arp.h>
#include <linux/sockios.h>
#include <netlink/route/link.h>
#include <netlink/route/link/vlan.h>

static struct nlattr *nested(struct nlattr *parent, int type)
{
	return parent ? nla_find(nla_data(parent), nla_len(parent), type) : NULL;
}

static void copy_name(char name[IF_NAMESIZE], const char *from)
{
	snprintf(name, IF_NAMESIZE, "%s", from ?: "");
}

static void take_link(struct nl_object *object, void *argument)
{
	struct rtnl_link *from = (struct rtnl_link *)object;
	const struct nl_addr *mac = rtnl_link_get_addr(from);
	struct link *link = argument;

	*link = (struct link){
		.ifindex = rtnl_link_get_ifindex(from),
		.vlan = XR_NO_VLAN,
		.ethernet = rtnl_link_get_arptype(from) == ARPHRD_ETHER,
		.up = rtnl_link_get_flags(from) & IFF_UP,
		.carrier = rtnl_link_get_flags(from) & IFF_LOWER_UP,
		.queues = strcmp(rtnl_link_get_qdisc(from) ?: "", "noqueue") != 0,
		.mtu = rtnl_link_get_mtu(from),
		.lower = rtnl_link_get_link(from),
		.lower_namespace = THIS_NAMESPACE,
		.master = rtnl_link_get_master(from),
	};
	rtnl_link_get_link_netnsid(from, &link->lower_namespace);
	if (mac && nl_addr_get_len(mac) == sizeof(link->mac))
		memcpy(link->mac, nl_addr_get_binary_addr(mac), sizeof(link->mac));
	copy_name(link->name, rtnl_link_get_name(from));
	copy_name(link->kind, rtnl_link_get_type(from));
	copy_name(link->slave_kind, rtnl_link_get_slave_type(from));
	if (rtnl_link_is_vlan(from) &&
	    rtnl_link_vlan_get_protocol(from) == __cpu_to_be16(ETH_P_8021Q))
		link->vlan = rtnl_link_vlan_get_id(from);
}

static int parse_link(struct nlmsghdr *reply, struct link *link)
{
	struct nlattr *xdp = nlmsg_find_attr(reply, sizeof(struct ifinfomsg), IFLA_XDP);
	struct nlattr *info = nlmsg_find_attr(reply, sizeof(struct ifinfomsg), IFLA_LINKINFO);
	struct nl_msg *message = nlmsg_convert(reply);
	const struct nlattr *active;
	int failed;

	if (!message)
		return -ENOMEM;
	nlmsg_set_proto(message, NETLINK_ROUTE);
	failed = nl_msg_parse(message, take_link, link);
	nlmsg_free(message);
	if (failed)
		return -EIO;
	/* libnl 3.7 reads none of these. */
	link->native_xdp = nested(xdp, IFLA_XDP_DRV_PROG_ID);
	link->generic_xdp = nested(xdp, IFLA_XDP_SKB_PROG_ID);
	active = link_is(link, "bond")
			 ? nested(nested(info, IFLA_INFO_DATA), IFLA_BOND_ACTIVE_SLAVE)
			 : NULL;
	link->active_slave = active ? nla_get_s32(active) : 0;
	return 0;
}

static int get_in_namespace(struct nl_sock *netlink, int namespace, int ifindex, struct link *link)
{
	struct ifinfomsg header = { .ifi_index = ifindex };
	struct nl_msg *message = netlink_message(RTM_GETLINK, 0, &header, sizeof(header));
	struct nlmsghdr *reply;
	int error;

	if (namespace != THIS_NAMESPACE)
		nla_put_s32(message, IFLA_TARGET_NETNSID, namespace);
	error = netlink_ask(netlink, message, &reply);
	if (error)
		return error;
	error = parse_link(reply, link);
	free(reply);
	return error;
}

int link_get(struct nl_sock *netlink, int ifindex, struct link *link)
{
	return get_in_namespace(netlink, THIS_NAMESPACE, ifindex, link);
}

int link_get_lower(struct nl_sock *netlink, const struct link *link, struct link *lower)
{
	return get_in_namespace(netlink, link->lower_namespace, link->lower, lower);
}

bool link_ethtool(struct nl_sock *netlink, const struct link *link, void *command)
{
	struct ifreq request = { .ifr_data = command };

	memcpy(request.ifr_name, link->name, sizeof(request.ifr_name));
	return !ioctl(nl_socket_get_fd(netlink), SIOCETHTOOL, &request);
}

void link_get_hardware(struct nl_sock *netlink, const struct link *link,
		       struct link_hardware *hardware)
{
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	struct ethtool_channels channels = { .cmd = ETHTOOL_GCHANNELS };
	struct ethtool_value flags = { .cmd = ETHTOOL_GFLAGS };
	struct ethtool_cmd settings = { .cmd = ETHTOOL_GSET };

	*hardware = (struct link_hardware){};
	if (link_ethtool(netlink, link, &driver))
		snprintf(hardware->driver, sizeof(hardware->driver), "%s", driver.driver);
	if (link_ethtool(netlink, link, &channels))
		hardware->queues = channels.combined_count + channels.rx_count;
	if (link_ethtool(netlink, link, &flags))
		hardware->strips_vlan_tags = flags.data & ETH_FLAG_RXVLAN;
	if (link_ethtool(netlink, link, &settings) && settings.speed_hi != (__u16)SPEED_UNKNOWN)
		hardware->speed_mbps = ethtool_cmd_speed(&settings);
}

bool link_is(const struct link *link, const char *kind)
{
	return !strcmp(link->kind, kind);
}

int link_set_up(struct nl_sock *netlink, int ifindex)
{
	struct ifinfomsg header = { .ifi_index = ifindex,
				    .ifi_flags = IFF_UP,
				    .ifi_change = IFF_UP };

	return netlink_ask(netlink, netlink_message(RTM_SETLINK, 0, &header, sizeof(header)), NULL);
}

void link_delete(struct nl_sock *netlink, int ifindex)
{
	struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
	} request = { { sizeof(request), RTM_DELLINK, .nlmsg_flags = NLM_F_REQUEST },
		      { .ifi_index = ifindex } };

	nl_sendto(netlink, &request, sizeof(request));
}
