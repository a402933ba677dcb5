/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel lists no interface's users across namespaces, so each namespace is visited. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "net/dependants.h"
#include "net/links.h"
#include "net/namespace.h"

#include <linux/net_namespace.h>

struct search {
	const struct link *nic;
	dependant_test *test;
	void *argument;
	struct dependant *found;
	int home; /* the NIC's namespace */
};

/* What the socket's namespace calls another, or THIS_NAMESPACE if it has no name for it. */
static int id_of_namespace(struct nl_sock *netlink, int namespace)
{
	const struct rtgenmsg header = {};
	struct nl_msg *request = netlink_message(RTM_GETNSID, 0, &header, sizeof(header));
	struct nlmsghdr *reply;
	struct nlattr *attribute;
	int id;

	nla_put_u32(request, NETNSA_FD, namespace);
	if (netlink_ask(netlink, request, &reply))
		return THIS_NAMESPACE;
	attribute = nlmsg_find_attr(reply, sizeof(header), NETNSA_NSID);
	id = attribute ? nla_get_s32(attribute) : THIS_NAMESPACE;
	free(reply);
	return id;
}

static bool search_here(const struct search *search, bool at_home)
{
	struct nl_sock *netlink = netlink_open();
	const struct link *nic = search->nic;
	struct links links;
	bool found = false;
	int home;

	if (!netlink)
		return false;
	/* After the listing, for which the kernel names the namespaces that the links lead to. */
	links_get(netlink, &links);
	home = at_home ? THIS_NAMESPACE : id_of_namespace(netlink, search->home);
	FOR_EACH_LINK(link, &links) {
		bool lies_on = link->lower == nic->ifindex && link->lower_namespace == home &&
			       (at_home || home != THIS_NAMESPACE);

		found = (lies_on || (at_home && link->ifindex == nic->master)) &&
			search->test(netlink, link, search->argument);
		if (found) {
			search->found->link = *link;
			break;
		}
	}
	links_free(&links);
	nl_socket_free(netlink);
	return found;
}

static bool search_in(const char *path, void *argument)
{
	const struct search *search = argument;

	if (!search_here(search, false))
		return false;
	snprintf(search->found->enter, sizeof(search->found->enter), "nsenter --net=%s ", path);
	return true;
}

bool dependant_find(const struct link *nic, dependant_test *test, void *argument,
		    struct dependant *found)
{
	struct search search = { nic, test, argument, found,
				 open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC) };
	bool exists;

	*found = (struct dependant){};
	if (search.home < 0)
		return false;
	exists = search_here(&search, true) || namespaces_visit(search_in, &search);
	close(search.home);
	return exists;
}
