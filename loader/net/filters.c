/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <string.h>

#include "net/filters.h"
#include "net/netlink.h"

#include <linux/if_ether.h>
#include <linux/pkt_cls.h>

struct walk {
	filter_visitor *visit;
	void *argument;
	int count;
};

static void read_program(const struct nlattr *options, struct filter *filter)
{
	struct nlattr *id = nla_find(nla_data(options), nla_len(options), TCA_BPF_ID);
	struct nlattr *name = nla_find(nla_data(options), nla_len(options), TCA_BPF_NAME);

	filter->program_id = id ? nla_get_u32(id) : 0;
	filter->program_name = name ? nla_get_string(name) : "";
}

static int take_filter(struct nl_msg *message, void *argument)
{
	struct nlmsghdr *reply = nlmsg_hdr(message);
	const struct tcmsg *header = nlmsg_data(reply);
	struct nlattr *kind = nlmsg_find_attr(reply, sizeof(*header), TCA_KIND);
	struct nlattr *chain = nlmsg_find_attr(reply, sizeof(*header), TCA_CHAIN);
	struct nlattr *options = nlmsg_find_attr(reply, sizeof(*header), TCA_OPTIONS);
	struct walk *walk = argument;
	struct filter filter = {
		.kind = kind ? nla_get_string(kind) : "",
		.chain = chain ? nla_get_u32(chain) : 0,
		.priority = TC_H_MAJ(header->tcm_info) >> 16,
		.every_protocol = TC_H_MIN(header->tcm_info) == htons(ETH_P_ALL),
		.handle = header->tcm_handle,
		.program_name = "",
	};

	if (options && !strcmp(filter.kind, "bpf"))
		read_program(options, &filter);
	if (walk->visit)
		walk->visit(&filter, walk->argument);
	walk->count++;
	return NL_OK;
}

int filters_visit(int ifindex, bool ingress, filter_visitor *visit, void *argument)
{
	struct tcmsg header = {
		.tcm_ifindex = ifindex,
		.tcm_parent = TC_H_MAKE(TC_H_CLSACT, ingress ? TC_H_MIN_INGRESS : TC_H_MIN_EGRESS),
	};
	struct nl_sock *netlink = netlink_open();
	struct walk walk = { visit, argument, 0 };
	bool failed =
		!netlink ||
		nl_socket_modify_cb(netlink, NL_CB_VALID, NL_CB_CUSTOM, take_filter, &walk) ||
		nl_send_simple(netlink, RTM_GETTFILTER, NLM_F_DUMP, &header, sizeof(header)) < 0 ||
		nl_recvmsgs_default(netlink) < 0;

	nl_socket_free(netlink);
	return failed ? -EIO : walk.count;
}
