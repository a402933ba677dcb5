/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "net/links.h"
#include "net/segmentation.h"
#include "net/xdp_setup.h"

static enum segmentation own_segmentation(struct nl_sock *netlink, const struct link *link)
{
	if (!offload_is_on(netlink, link, SEGMENTATION_OFFLOAD))
		return SEGMENTATION_SOFTWARE;
	return link->kind[0] ? SEGMENTATION_NONE : SEGMENTATION_HARDWARE;
}

enum segmentation link_segmentation(struct nl_sock *netlink, const struct link *nic)
{
	enum segmentation dearest = own_segmentation(netlink, nic);
	struct links links;

	if (!link_is(nic, "bond"))
		return dearest;
	links_get(netlink, &links);
	FOR_EACH_LINK(link, &links) {
		enum segmentation slaves =
			link->master == nic->ifindex ? own_segmentation(netlink, link) : dearest;

		if (slaves > dearest)
			dearest = slaves;
	}
	links_free(&links);
	return dearest;
}

const char *segmentation_name(enum segmentation segmentation)
{
	static const char *const names[] = {
		[SEGMENTATION_NONE] = "none",
		[SEGMENTATION_HARDWARE] = "hardware",
		[SEGMENTATION_SOFTWARE] = "software",
	};

	return names[segmentation];
}
