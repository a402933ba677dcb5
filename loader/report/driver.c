/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <netlink/route/link.h>

#include "report/driver.h"
#include "report/value.h"

/* The kernel writes as many as there are by then, so the room is generous rather than exact. */
#define MAX_STATISTICS 65536

json_t *driver_tx_drops(unsigned int ifindex)
{
	struct nl_sock *socket = nl_socket_alloc();
	struct rtnl_link *link = NULL;
	json_t *drops = json_null();

	if (ifindex && socket && !nl_connect(socket, NETLINK_ROUTE) &&
	    !rtnl_link_get_kernel(socket, ifindex, NULL, &link))
		drops = json_integer(rtnl_link_get_stat(link, RTNL_LINK_TX_DROPPED));
	rtnl_link_put(link);
	nl_socket_free(socket);
	return drops;
}

static bool ethtool(unsigned int ifindex, void *command)
{
	struct ifreq request = { .ifr_data = command };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool done;

	if (fd < 0)
		return false;
	done = if_indextoname(ifindex, request.ifr_name) && !ioctl(fd, SIOCETHTOOL, &request);
	close(fd);
	return done;
}

/* Such as tx_xdp_full, tx_queue_0_xdp_tx_drops and tx_queue_0_xdp_xmit_errors. */
static bool counts_xdp_transmit_drops(const char *name)
{
	return strstr(name, "xdp") && (strstr(name, "tx") || strstr(name, "xmit")) &&
	       (strstr(name, "drop") || strstr(name, "err") || strstr(name, "full"));
}

static void add_xdp_drops(json_t *drops, unsigned int ifindex, struct ethtool_gstrings *names,
			  struct ethtool_stats *values)
{
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };

	names->cmd = ETHTOOL_GSTRINGS;
	names->string_set = ETH_SS_STATS;
	values->cmd = ETHTOOL_GSTATS;
	if (!ethtool(ifindex, &driver) || driver.n_stats > MAX_STATISTICS / 2 ||
	    !ethtool(ifindex, names) || !ethtool(ifindex, values) || names->len != values->n_stats)
		return;
	for (size_t i = 0; i < names->len; i++) {
		char name[ETH_GSTRING_LEN + 1] = "";

		memcpy(name, &names->data[i * ETH_GSTRING_LEN], ETH_GSTRING_LEN);
		if (values->data[i] && counts_xdp_transmit_drops(name))
			json_object_set_new(drops, name, json_integer(values->data[i]));
	}
}

json_t *driver_xdp_drops(unsigned int ifindex)
{
	struct ethtool_gstrings *names =
		calloc(1, sizeof(*names) + MAX_STATISTICS * ETH_GSTRING_LEN);
	struct ethtool_stats *values = calloc(1, sizeof(*values) + MAX_STATISTICS * sizeof(__u64));
	json_t *drops = names && values ? json_object() : NULL;

	if (drops)
		add_xdp_drops(drops, ifindex, names, values);
	free(names);
	free(values);
	return drops;
}
