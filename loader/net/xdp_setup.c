/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net/links.h"
#include "net/setting.h"
#include "net/xdp_setup.h"

#include <linux/dcbnl.h>
#include <linux/ethtool.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#define NETDEV_FAMILY "netdev"
#define NETDEV_CMD_DEV_GET 1
#define NETDEV_A_DEV_IFINDEX 1
#define NETDEV_A_DEV_XDP_FEATURES 3

/* The kernel writes the names of all its offloads, of which there are about 64. */
#define MAX_OFFLOADS 512

static bool ask_xdp_features(struct nl_sock *socket, int ifindex, __u64 *features)
{
	const struct genlmsghdr header = { .cmd = NETDEV_CMD_DEV_GET, .version = 1 };
	int family = genl_ctrl_resolve(socket, NETDEV_FAMILY);
	struct nlmsghdr *reply;
	struct nlattr *found;
	struct nl_msg *request;

	if (family < 0)
		return false;
	nl_socket_disable_auto_ack(socket);
	request = netlink_message(family, 0, &header, sizeof(header));
	nla_put_u32(request, NETDEV_A_DEV_IFINDEX, ifindex);
	if (netlink_ask(socket, request, &reply))
		return false;
	found = nlmsg_find_attr(reply, GENL_HDRLEN, NETDEV_A_DEV_XDP_FEATURES);
	*features = found ? nla_get_u64(found) : 0;
	free(reply);
	return true;
}

bool xdp_features_get(int ifindex, __u64 *features)
{
	struct nl_sock *socket = nl_socket_alloc();
	bool known = socket && !genl_connect(socket) && ask_xdp_features(socket, ifindex, features);

	nl_socket_free(socket);
	return known;
}

struct offload {
	bool on;
	bool changeable;
};

static struct offload offload_named(struct nl_sock *netlink, const struct link *nic,
				    const char *name)
{
	union {
		struct ethtool_gstrings header;
		char room[sizeof(struct ethtool_gstrings) + MAX_OFFLOADS * ETH_GSTRING_LEN];
	} names = { .header = { .cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_FEATURES } };
	union {
		struct ethtool_gfeatures header;
		char room[sizeof(struct ethtool_gfeatures) +
			  MAX_OFFLOADS / 32 * sizeof(struct ethtool_get_features_block)];
	} states = { .header = { .cmd = ETHTOOL_GFEATURES, .size = MAX_OFFLOADS / 32 } };

	if (!link_ethtool(netlink, nic, &names) || !link_ethtool(netlink, nic, &states))
		return (struct offload){ 0 };
	for (size_t bit = 0; bit < names.header.len; bit++) {
		const struct ethtool_get_features_block *block = &states.header.features[bit / 32];

		if (!strncmp((char *)&names.header.data[bit * ETH_GSTRING_LEN], name,
			     ETH_GSTRING_LEN))
			return (struct offload){ block->active >> bit % 32 & 1,
						 block->available >> bit % 32 & 1 };
	}
	return (struct offload){ 0 };
}

bool offload_is_on(struct nl_sock *netlink, const struct link *nic, const char *name)
{
	return offload_named(netlink, nic, name).on;
}

bool offload_can_be_turned_on(struct nl_sock *netlink, const struct link *nic, const char *name)
{
	const struct offload offload = offload_named(netlink, nic, name);

	return offload.changeable && !offload.on;
}

static bool strips_tags(struct nl_sock *netlink, const struct link *nic)
{
	return !link_is(nic, "veth") && offload_is_on(netlink, nic, "rx-vlan-hw-parse");
}

bool vlan_tags_are_hidden(struct nl_sock *netlink, const struct link *nic)
{
	bool hidden = false;
	struct links links;

	if (!link_is(nic, "bond"))
		return strips_tags(netlink, nic);
	links_get(netlink, &links);
	FOR_EACH_LINK(link, &links)
		hidden |= link->master == nic->ifindex && strips_tags(netlink, link);
	links_free(&links);
	return hidden;
}

static bool dcb_is_on(struct nl_sock *netlink, const struct link *nic)
{
	const struct dcbmsg header = { .cmd = DCB_CMD_GSTATE };
	struct nl_msg *request = netlink_message(RTM_GETDCB, 0, &header, sizeof(header));
	struct nlmsghdr *reply;
	struct nlattr *state;
	bool on;

	nla_put_string(request, DCB_ATTR_IFNAME, nic->name);
	if (netlink_ask(netlink, request, &reply))
		return false;
	state = nlmsg_find_attr(reply, sizeof(header), DCB_ATTR_STATE);
	on = state && nla_get_u8(state);
	free(reply);
	return on;
}

static unsigned int count_vfs(const struct link *nic)
{
	return setting_read(0, "/sys/class/net/%s/device/sriov_numvfs", nic->name);
}

void xdp_setup_get(struct nl_sock *netlink, const struct link *nic, struct xdp_setup *setup)
{
	struct ethtool_channels channels = { .cmd = ETHTOOL_GCHANNELS };

	*setup = (struct xdp_setup){
		.lro = offload_is_on(netlink, nic, "rx-lro"),
		.hardware_gro = offload_is_on(netlink, nic, "rx-gro-hw"),
		.dcb = dcb_is_on(netlink, nic),
		.vfs = count_vfs(nic),
	};
	link_get_hardware(netlink, nic, &setup->hardware);
	setup->features_listed = xdp_features_get(nic->ifindex, &setup->features);
	if (!link_ethtool(netlink, nic, &channels))
		return;
	setup->combined_queues = channels.combined_count;
	setup->max_queues = channels.max_combined ?: channels.max_tx;
}
