/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Veth pairs that carry only what programs redirect into them. Errors are negative errnos. */
#ifndef XROCE_LOADER_VETH_H
#define XROCE_LOADER_VETH_H

#include "net/netlink.h"

/* With the largest MTU, and its peer in the network namespace of that process. Both are down. */
int veth_create(struct nl_sock *netlink, int ifindex, const char *peer_name, pid_t peer_process);

/* Without an address, ARP or multicast, so that the host has no cause to send on it. */
int veth_set_up_silent(struct nl_sock *netlink, int ifindex);

int veth_delete(struct nl_sock *netlink, int ifindex);

#endif
