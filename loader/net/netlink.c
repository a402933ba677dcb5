/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <stdlib.h>

#include "net/netlink.h"

struct nl_sock *netlink_open(void)
{
	struct nl_sock *netlink = nl_socket_alloc();

	if (!netlink || nl_connect(netlink, NETLINK_ROUTE)) {
		nl_socket_free(netlink);
		return NULL;
	}
	nl_socket_disable_auto_ack(netlink);
	nl_socket_disable_seq_check(netlink);
	return netlink;
}

struct nl_msg *netlink_message(int type, int flags, const void *header, size_t size)
{
	struct nl_msg *message = nlmsg_alloc_simple(type, flags);

	if (!message || nlmsg_append(message, (void *)header, size, NLMSG_ALIGNTO))
		abort();
	return message;
}

/* libnl's own receive loop would turn the kernel's errno, which verbs callers get, into its own. */
int netlink_ask(struct nl_sock *netlink, struct nl_msg *message, struct nlmsghdr **reply)
{
	struct nlmsghdr *received;
	struct sockaddr_nl sender;
	int error;

	if (!reply)
		nlmsg_hdr(message)->nlmsg_flags |= NLM_F_ACK;
	error = nl_send_auto(netlink, message);
	nlmsg_free(message);
	if (error < 0 || nl_recv(netlink, &sender, (unsigned char **)&received, NULL) <= 0)
		return -EIO;
	if (reply && received->nlmsg_type != NLMSG_ERROR) {
		*reply = received;
		return 0;
	}
	error = ((struct nlmsgerr *)nlmsg_data(received))->error;
	free(received);
	return reply && !error ? -EIO : error;
}
