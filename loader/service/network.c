/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <stdlib.h>

#include "clock.h"
#include "log.h"
#include "net/mld.h"
#include "service/adjacency.h"
#include "service/destination.h"
#include "service/gids.h"
#include "service/network.h"
#include "service/rdma.h"
#include "service/service.h"
#include "service/trains.h"

/* What notifications have put in doubt. */
enum doubt {
	DOUBT_LINK = 1 << 0,
	DOUBT_PEER = 1 << 1,
	DOUBT_ALL_ROUTES = 1 << 2,
};

int network_watch(struct service *service)
{
	struct nl_sock *watch = service->notifications = netlink_open();
	int on = 1;

	if (!watch || nl_socket_add_memberships(
			      watch, RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV6_IFADDR,
			      RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE, RTNLGRP_IPV4_RULE,
			      RTNLGRP_IPV6_RULE, RTNLGRP_NEXTHOP, RTNLGRP_NEIGH, RTNLGRP_TC, 0))
		return fail(-EIO,
			    "cannot listen to routing netlink: is it filtered for this process?");
	service->mld = mld_open();
	/* Whether a veth takes redirects changes with its peer, in another namespace. */
	if (link_is(&service->nic, "veth"))
		setsockopt(nl_socket_get_fd(watch), SOL_NETLINK, NETLINK_LISTEN_ALL_NSID, &on,
			   sizeof(on));
	return 0;
}

static void choose_send_mode(struct service *service)
{
	struct xr_port *port = service->state.port;
	const char *reason;
	enum xr_mode mode;

	/* A link that is down would fail every probe. */
	if (!service->nic.up)
		return;
	reason = why_send_generic(&service->probe, service->netlink, port, &service->nic,
				  &service->hardware);
	mode = reason ? XR_MODE_GENERIC : XR_MODE_NATIVE;
	service->send_mode_reason = reason;
	port->generic_fan_out =
		port->generic_fan_out || send_probe_generic_fan_out(&service->probe);
	port->send_mode = mode;
}

/* Trains are as fast in either send mode. */
static void log_slow_path(struct service *service)
{
	const struct xr_port *port = service->state.port;
	const char *reason = port->trains ? NULL : service->send_mode_reason;

	if (reason == service->slow_path_reason || port->config.mode == XR_MODE_GENERIC)
		return;
	if (reason)
		notice("%s sends on the slower generic path: %s", service->nic.name, reason);
	else
		notice("%s sends %s now", service->nic.name, port->trains ? "trains" : "natively");
	service->slow_path_reason = reason;
}

static __u32 pacing(const struct service *service)
{
	__u64 mbps = service->state.port->config.rate_mbps;
	bool physical = !service->nic.kind[0] || link_is(&service->nic, "bond");

	/* Virtual devices report a speed that means nothing. */
	if (mbps == XR_RATE_OF_LINK)
		mbps = physical ? service->hardware.speed_mbps : 0;
	return xr_picoseconds_per_byte(mbps);
}

static void follow_link(struct service *service)
{
	struct xr_port *port = service->state.port;
	const struct link *nic = &service->nic;
	__u32 mtu = xr_roce_mtu(nic->mtu);
	bool up = nic->up && nic->carrier && mtu, flapped = up != port->link_up;

	choose_send_mode(service);
	trains_follow_link(service);
	log_slow_path(service);
	port->active_slave = port->receive_mode == XR_MODE_NATIVE ? nic->active_slave : 0;
	port->picoseconds_per_byte = pacing(service);
	if (!flapped && mtu == port->mtu)
		return;
	port->mtu = mtu;
	port->link_up = up;
	port->link_changes += flapped;
	/* Routes that go with a link are not announced. */
	if (flapped && up)
		destinations_doubt_all(service);
	service_notify(service);
}

int network_refresh(struct service *service)
{
	int error = link_get(service->netlink, service->nic.ifindex, &service->nic);

	if (error)
		return error == -ENODEV ? error : 0;
	link_get_hardware(service->netlink, &service->nic, &service->hardware);
	gids_refresh(service);
	follow_link(service);
	return 0;
}

/*
 * Routes go unannounced with a netdev or an IPv4 address. It may be any netdev's: a route out of
 * ours can have its preferred source there, or another of its paths.
 */
static bool takes_routes_along(const struct nlmsghdr *message)
{
	const struct ifaddrmsg *address = nlmsg_data(message);
	const struct ifinfomsg *link = nlmsg_data(message);

	return message->nlmsg_type == RTM_DELLINK ||
	       (message->nlmsg_type == RTM_NEWLINK && (link->ifi_change & IFF_UP)) ||
	       (message->nlmsg_type == RTM_DELADDR && address->ifa_family == AF_INET);
}

static unsigned int digest(struct service *service, struct nlmsghdr *message, int namespace)
{
	struct address_range range;
	struct neighbour neighbour;

	/* The hop makes the taps' namespace known here, and so all that happens in it. */
	if (namespace != THIS_NAMESPACE)
		return namespace == service->nic.lower_namespace &&
				       (message->nlmsg_type == RTM_NEWLINK ||
					message->nlmsg_type == RTM_DELLINK)
			       ? DOUBT_PEER
			       : 0;
	switch (message->nlmsg_type) {
	case RTM_NEWLINK:
	case RTM_DELLINK:
	case RTM_NEWADDR:
	case RTM_DELADDR:
		return DOUBT_LINK | (takes_routes_along(message) ? DOUBT_ALL_ROUTES : 0);
	case RTM_NEWQDISC:
	case RTM_DELQDISC:
		return ((struct tcmsg *)nlmsg_data(message))->tcm_ifindex == service->nic.ifindex
			       ? DOUBT_LINK
			       : 0;
	case RTM_NEWNEIGH:
	case RTM_DELNEIGH:
		if (neighbour_parse(message, &neighbour))
			destinations_follow_neighbour(service, &neighbour);
		return 0;
	case RTM_NEWROUTE:
	case RTM_DELROUTE:
		if (service->state.port->link_up && route_parse_range(message, &range))
			destinations_doubt(service, &range);
		return 0;
	case RTM_NEWRULE:
	case RTM_DELRULE:
	case RTM_NEWNEXTHOP:
	case RTM_DELNEXTHOP:
	case RTM_NEWNEXTHOPBUCKET:
	case RTM_DELNEXTHOPBUCKET:
		/* These do not say which destinations they steer. */
		return DOUBT_ALL_ROUTES;
	default:
		return 0;
	}
}

/* Not nl_recv(), which drops the control message that marks another namespace's notification. */
static unsigned int read_notifications(struct service *service, __s64 deadline_ns)
{
	static char buffer[1 << 16] __attribute__((aligned(NLMSG_ALIGNTO)));
	unsigned int doubts = 0;

	do {
		struct {
			struct cmsghdr header;
			int namespace;
		} control = { .namespace = THIS_NAMESPACE };
		struct iovec part = { buffer, sizeof(buffer) };
		struct msghdr received = { .msg_iov = &part,
					   .msg_iovlen = 1,
					   .msg_control = &control,
					   .msg_controllen = sizeof(control) };
		int length = (int)recvmsg(nl_socket_get_fd(service->notifications), &received,
					  MSG_DONTWAIT);

		if (length < 0 && errno != ENOBUFS)
			break;
		if (length < 0)
			doubts |= DOUBT_LINK | DOUBT_ALL_ROUTES;
		for (struct nlmsghdr *message = (void *)buffer; nlmsg_ok(message, length);
		     message = nlmsg_next(message, &length))
			doubts |= digest(service, message, control.namespace);
	} while (clock_ns(CLOCK_MONOTONIC) < deadline_ns);
	return doubts;
}

int network_follow(struct service *service, __s64 deadline_ns)
{
	unsigned int doubts = read_notifications(service, deadline_ns);
	int error = doubts & (DOUBT_LINK | DOUBT_PEER) ? network_refresh(service) : 0;

	if (!error && (doubts & DOUBT_ALL_ROUTES) && service->state.port->link_up)
		destinations_doubt_all(service);
	pthread_cond_broadcast(&service->neighbours_changed);
	return error;
}

static bool solicit_next(struct service *service)
{
	const struct adjacency *due = adjacencies_take_due(&service->adjacencies);
	struct neighbour neighbour;

	if (due && service->state.port->link_up)
		neighbour_refresh(service->netlink, &due->neighbour.hop, &neighbour);
	return due;
}

/* The core comes last, since it needs the neighbours that the lookups bring in. */
bool network_catch_up(struct service *service, __s64 deadline_ns)
{
	while (solicit_next(service) || destinations_refresh_next(service) ||
	       rdma_resolve_next_ah(service))
		if (clock_ns(CLOCK_MONOTONIC) >= deadline_ns)
			return false;
	return true;
}
