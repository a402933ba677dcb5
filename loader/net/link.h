/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the kernel says of a network interface. Errors are negative errnos. */
#ifndef XROCE_LOADER_LINK_H
#define XROCE_LOADER_LINK_H

#include <net/if.h>

#include <xroce/wire/gid.h>

#include "net/netlink.h"

#define THIS_NAMESPACE (-1)

struct link {
	int ifindex;
	char name[IF_NAMESIZE];
	char kind[IF_NAMESIZE]; /* "veth", "vlan", "bond"...; empty for hardware */
	char slave_kind[IF_NAMESIZE];
	__u8 mac[XR_MAC_LEN];
	__u16 vlan; /* or XR_NO_VLAN */
	bool ethernet;
	bool up;
	bool carrier;
	bool queues; /* in a qdisc */
	bool native_xdp;
	bool generic_xdp;
	unsigned int mtu;
	int lower; /* or a veth's peer */
	int lower_namespace;
	int master;
	int active_slave;
};

/* What ethtool knows; zero where the driver does not say. */
struct link_hardware {
	char driver[32];
	unsigned int speed_mbps;
	unsigned int queues;
	bool strips_vlan_tags;
};

int link_get(struct nl_sock *netlink, int ifindex, struct link *link);
int link_get_lower(struct nl_sock *netlink, const struct link *link, struct link *lower);
bool link_ethtool(struct nl_sock *netlink, const struct link *link, void *command);
void link_get_hardware(struct nl_sock *netlink, const struct link *link,
		       struct link_hardware *hardware);
bool link_is(const struct link *link, const char *kind);

int link_set_up(struct nl_sock *netlink, int ifindex);

/* Done on return. It reads no answer, so threads can share a socket that serves nothing else. */
void link_delete(struct nl_sock *netlink, int ifindex);

#endif
