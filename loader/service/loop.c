/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <poll.h>

#include <xroce/abi/control.h>

#include "clock.h"
#include "log.h"
#include "service/adjacency.h"
#include "service/context.h"
#include "service/group.h"
#include "service/loop.h"
#include "service/network.h"
#include "service/rdma.h"
#include "service/server.h"
#include "service/service.h"
#include "service/trains.h"

#define ORPHAN_CHECK_MS 500

/*
 * A long job holds the lock this long at a time, and then rests as long: a mutex is not fair, and
 * taking it again at once would starve the requests.
 */
#define SLICE_US 500

enum source {
	LISTENER,
	NETWORK,
	QUERIER,
	MODULE,
	EXPORT,
	VACANCY,
	SOURCE_COUNT
};

static int descriptor_of(const struct nl_sock *socket)
{
	return socket ? nl_socket_get_fd(socket) : -1;
}

static int serve_sources(struct service *service, struct pollfd *sources, __s64 deadline_ns)
{
	int error = sources[NETWORK].revents ? network_follow(service, deadline_ns) : 0;

	if (error)
		return error;
	if (sources[QUERIER].revents)
		groups_answer_query(service);
	if (sources[MODULE].revents || sources[EXPORT].revents) {
		rdma_follow(service);
		network_refresh(service);
	}
	sources[EXPORT].fd = export_fd(&service->rdma.export);
	if (sources[LISTENER].revents)
		server_accept(service);
	return 0;
}

/* For poll(). */
static int timeout_ms(const struct service *service, enum orphans orphans, __s64 tidy)
{
	const __s64 refresh = adjacencies_due(&service->adjacencies);
	const __s64 due = XR_MIN(tidy, refresh);
	__s64 left;

	if (orphans == ORPHAN_REAPED)
		return 0;
	if (due == INT64_MAX)
		return orphans == LIVE_ORPHANS ? ORPHAN_CHECK_MS : -1;
	left = XR_MAX((due - clock_ns(CLOCK_MONOTONIC)) / NS_PER_MS + 1, 0);
	return (int)(orphans == LIVE_ORPHANS ? XR_MIN(left, ORPHAN_CHECK_MS) : left);
}

int loop_run(struct service *service, int vacancy)
{
	struct pollfd sources[SOURCE_COUNT] = {
		[LISTENER] = { service->listener, POLLIN, 0 },
		[NETWORK] = { descriptor_of(service->notifications), POLLIN, 0 },
		[QUERIER] = { service->mld, POLLIN, 0 },
		[MODULE] = { descriptor_of(service->rdma.watch), POLLIN, 0 },
		[EXPORT] = { -1, POLLIN, 0 },
		[VACANCY] = { vacancy, POLLIN, 0 },
	};
	enum orphans orphans = LIVE_ORPHANS;

	pthread_mutex_lock(&service->lock);
	for (;;) {
		const __s64 deadline = clock_ns(CLOCK_MONOTONIC) + SLICE_US * 1000;
		__s64 tidy;
		int timeout;

		if (sources[VACANCY].revents || serve_sources(service, sources, deadline))
			break;
		if (orphans != NO_ORPHANS)
			orphans = contexts_reap_orphan(service);
		tidy = trains_tidy(service);
		timeout = network_catch_up(service, deadline) ? timeout_ms(service, orphans, tidy)
							      : 0;
		pthread_mutex_unlock(&service->lock);
		if (clock_ns(CLOCK_MONOTONIC) >= deadline)
			usleep(SLICE_US);
		poll(sources, SOURCE_COUNT, timeout);
		pthread_mutex_lock(&service->lock);
	}
	service->state.port->header.unloaded = true;
	hops_delete(service->netlink, service->state.port->header.device, 0);
	notice("%s is gone, and " XR_DEVICE_PREFIX "%u with it",
	       sources[VACANCY].revents ? "the network namespace" : service->nic.name,
	       service->state.port->header.device);
	return 0;
}
