/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Questions to the kernel's routing netlink. Errors are negative errnos. */
#ifndef XROCE_LOADER_NETLINK_H
#define XROCE_LOADER_NETLINK_H

#include <linux/rtnetlink.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>

/* A socket in the calling thread's network namespace, or NULL. Free with nl_socket_free(). */
struct nl_sock *netlink_open(void);

/* Aborts when out of memory. */
struct nl_msg *netlink_message(int type, int flags, const void *header, size_t size);

/* Frees the message. The caller frees *reply; with reply NULL, waits for an acknowledgement. */
int netlink_ask(struct nl_sock *netlink, struct nl_msg *message, struct nlmsghdr **reply);

#endif
