/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whether the host filters its input, and so may be thought to filter RoCE. */
#include "doctor/doctor.h"

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#include <xroce/wire/headers.h>

#include "port/receiver_xdp.h"
#include "quote.h"

/* The hooks that a packet for this host passes. */
static bool sees_input(__u8 family, __u32 hook)
{
	if (family == NFPROTO_NETDEV)
		return hook == NF_NETDEV_INGRESS;
	return (family == NFPROTO_INET || family == NFPROTO_IPV4 || family == NFPROTO_IPV6) &&
	       (hook == NF_INET_LOCAL_IN || hook == NF_INET_PRE_ROUTING || hook == NF_INET_INGRESS);
}

static __u32 number_of(const struct nlattr *attribute)
{
	return attribute ? __be32_to_cpu(nla_get_u32(attribute)) : ~0U;
}

static int note_chain(struct nl_msg *message, void *found)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	const struct nfgenmsg *family = nlmsg_data(header);
	struct nlattr *chain[NFTA_CHAIN_MAX + 1], *hook;

	if (nlmsg_parse(header, sizeof(*family), chain, NFTA_CHAIN_MAX, NULL) ||
	    !chain[NFTA_CHAIN_HOOK] || !chain[NFTA_CHAIN_TYPE] ||
	    nla_strcmp(chain[NFTA_CHAIN_TYPE], "filter"))
		return NL_OK;
	hook = nla_find(nla_data(chain[NFTA_CHAIN_HOOK]), nla_len(chain[NFTA_CHAIN_HOOK]),
			NFTA_HOOK_HOOKNUM);
	/* A base chain's uses are its rules. */
	if (sees_input(family->nfgen_family, number_of(hook)) &&
	    (number_of(chain[NFTA_CHAIN_POLICY]) == NF_DROP || number_of(chain[NFTA_CHAIN_USE])))
		*(bool *)found = true;
	return NL_OK;
}

static bool nftables_filters(void)
{
	struct nfgenmsg any_family = { .nfgen_family = NFPROTO_UNSPEC };
	struct nl_sock *socket = nl_socket_alloc();
	bool found = false;

	if (socket && !nl_connect(socket, NETLINK_NETFILTER) &&
	    !nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, note_chain, &found) &&
	    nl_send_simple(socket, NFNL_SUBSYS_NFTABLES << 8 | NFT_MSG_GETCHAIN, NLM_F_DUMP,
			   &any_family, sizeof(any_family)) > 0)
		nl_recvmsgs_default(socket);
	nl_socket_free(socket);
	return found;
}

/* A namespace has a table of the old iptables only once that has been run in it. */
static bool has_filter_table(const char *path)
{
	FILE *tables = fopen(path, "re");
	bool found = false;
	char name[64];

	if (!tables)
		return false;
	while (!found && fgets(name, sizeof(name), tables))
		found = !strcmp(name, "filter\n");
	fclose(tables);
	return found;
}

static bool has_xdp_filter(const struct link *nic)
{
	struct xdp_programs found;

	receiver_xdp_survey(nic, &found);
	return !strncmp(found.foreign_name, "xdpfilt", strlen("xdpfilt"));
}

void examine_firewall(struct examination *exam, const struct link *nic)
{
	if (!nftables_filters() && !has_filter_table("/proc/net/ip_tables_names") &&
	    !has_filter_table("/proc/net/ip6_tables_names")) {
		finding(exam, "firewall", RESULT_OK, "the host has none for xroce to bypass");
		return;
	}
	if (has_xdp_filter(nic)) {
		finding(exam, "firewall", RESULT_OK,
			"xroce bypasses the host's, but not xdp-filter");
		return;
	}
	finding(exam, "firewall", RESULT_WARN,
		"the host's does not see what xroce sends or receives");
	remedy(exam,
	       "xdp-filter load %s # and `xdp-filter ip --mode src ADDRESS` for each host to "
	       "refuse; or filter UDP port %d in the switch",
	       quote(nic->name).text, XR_UDP_PORT);
}
