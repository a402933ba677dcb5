// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <netinet/icmp6.h>
#include <netinet/ip6.h>
#include <string.h>
#include <sys/socket.h>

#include "net/mld.h"

#define MLD2_REPORT 143
#define CHANGE_TO_INCLUDE 3
#define CHANGE_TO_EXCLUDE 4
#define SCOPE_MASK 0x0f
#define LINK_SCOPE 2

/* With one record and no sources: excluding none is a join, including none a leave. */
struct report {
	struct icmp6_hdr header;
	__u8 change;
	__u8 auxiliary_words;
	__be16 sources;
	__u8 group[sizeof(union xr_gid)];
};

int mld_open(void)
{
	static const __u8 router_alert[8] = { [2] = IP6OPT_ROUTER_ALERT, 2, [6] = IP6OPT_PADN };
	int mld = socket(AF_INET6, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, IPPROTO_ICMPV6);
	struct icmp6_filter queries;

	ICMP6_FILTER_SETBLOCKALL(&queries);
	ICMP6_FILTER_SETPASS(MLD_LISTENER_QUERY, &queries);
	if (mld >= 0) {
		setsockopt(mld, IPPROTO_ICMPV6, ICMP6_FILTER, &queries, sizeof(queries));
		setsockopt(mld, IPPROTO_IPV6, IPV6_HOPOPTS, router_alert, sizeof(router_alert));
	}
	return mld;
}

/* A true query comes from a link-local address, whose scope is the interface. */
int mld_take_query(int mld)
{
	struct sockaddr_in6 querier = { 0 };
	socklen_t size = sizeof(querier);
	struct mld_hdr query;

	recvfrom(mld, &query, sizeof(query), 0, (struct sockaddr *)&querier, &size);
	return (int)querier.sin6_scope_id;
}

void mld_report(int mld, int ifindex, const union xr_gid *group, bool listening)
{
	const struct sockaddr_in6 routers = {
		.sin6_family = AF_INET6,
		.sin6_addr.s6_addr = { 0xff, 0x02, [15] = 0x16 },
		.sin6_scope_id = ifindex,
	};
	struct report report = {
		.header = { .icmp6_type = MLD2_REPORT, .icmp6_data16[1] = htons(1) },
		.change = listening ? CHANGE_TO_EXCLUDE : CHANGE_TO_INCLUDE,
	};

	if (xr_gid_is_ipv4(group) || (group->raw[1] & SCOPE_MASK) >= LINK_SCOPE)
		return;
	memcpy(report.group, group, sizeof(report.group));
	sendto(mld, &report, sizeof(report), 0, (const struct sockaddr *)&routers, sizeof(routers));
}
