/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "net/links.h"
#include "port/receive_mode.h"

const char *mode_name(enum xr_mode mode)
{
	static const char *const names[] = {
		[XR_MODE_AUTO] = "auto",
		[XR_MODE_NATIVE] = "native",
		[XR_MODE_GENERIC] = "generic",
		[XR_MODE_TC] = "tc",
	};

	return (size_t)mode < XR_ARRAY_SIZE(names) ? names[mode] : "?";
}

static bool is_veth(const struct link *link)
{
	return link_is(link, "veth");
}

static bool is_virtual(const struct link *link)
{
	return is_veth(link) || link_is(link, "tun") || link_is(link, "netkit");
}

/* A bond hands an XDP program to each of its slaves. */
static bool it_or_a_slave(struct nl_sock *netlink, const struct link *nic,
			  bool (*test)(const struct link *link))
{
	struct links links;
	bool found = false;

	if (!link_is(nic, "bond"))
		return test(nic);
	links_get(netlink, &links);
	FOR_EACH_LINK(link, &links)
		found |= link->master == nic->ifindex && test(link);
	links_free(&links);
	return found;
}

bool link_prefers_tc(struct nl_sock *netlink, const struct link *nic)
{
	return it_or_a_slave(netlink, nic, is_virtual);
}

const char *receive_mode_cost(struct nl_sock *netlink, const struct link *nic, enum xr_mode mode)
{
	if (mode == XR_MODE_GENERIC)
		return "slows its other traffic, since it turns GRO off and copies packets";
	if (mode == XR_MODE_NATIVE && it_or_a_slave(netlink, nic, is_veth))
		return "slows its other traffic, since it turns the veth peer's segmentation "
		       "offloads off";
	return NULL;
}
