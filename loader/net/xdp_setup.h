/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The settings of a NIC that bear on XDP. Each is zero where the driver does not say. */
#ifndef XROCE_LOADER_XDP_SETUP_H
#define XROCE_LOADER_XDP_SETUP_H

#include "net/link.h"

/* From <linux/netdev.h>, which came with Linux 6.3. */
enum xdp_feature {
	XDP_FEATURE_BASIC = 0x01,
	XDP_FEATURE_TRANSMIT = 0x04,
	XDP_FEATURE_MULTI_BUFFER = 0x20,
};

struct xdp_setup {
	struct link_hardware hardware;
	bool features_listed;
	__u64 features;
	bool lro;
	bool hardware_gro;
	bool dcb;
	bool combined_queues;
	unsigned int max_queues;
	unsigned int vfs;
};

void xdp_setup_get(struct nl_sock *netlink, const struct link *nic, struct xdp_setup *setup);

/* False on a kernel whose drivers do not list them. */
bool xdp_features_get(int ifindex, __u64 *features);

/* By the name that `ethtool -k` has for it in the kernel, such as rx-gro-hw. */
bool offload_is_on(struct nl_sock *netlink, const struct link *nic, const char *name);
bool offload_can_be_turned_on(struct nl_sock *netlink, const struct link *nic, const char *name);

/* Whether the NIC, or a slave of a bond, takes them off. A veth's are its peer's business. */
bool vlan_tags_are_hidden(struct nl_sock *netlink, const struct link *nic);

#endif
