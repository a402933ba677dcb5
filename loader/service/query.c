/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <stdlib.h>
#include <sys/mman.h>

#include "report/report.h"
#include "service/query.h"
#include "service/service.h"

void query_describe(struct service *service, struct xr_port_info *info)
{
	const struct xr_port *port = service->state.port;
	struct xr_counters counters;

	state_counters(&service->state, &counters);
	info->guid = service_guid(service);
	info->ifindex = port->header.ifindex;
	info->mtu = port->mtu;
	info->speed_mbps = service->hardware.speed_mbps;
	info->link_changes = port->link_changes;
	info->gid_changes = port->gid_changes;
	info->pkey_changes = port->pkey_changes;
	info->pkey_violations = counters.drops.bad_pkey;
	info->qkey_violations = counters.drops.bad_qkey;
	info->lid = port->config.lid;
	info->lmc = port->config.lmc;
	info->infiniband = port->config.infiniband;
	info->link_up = port->link_up;
	memcpy(info->pkeys, port->pkeys, sizeof(info->pkeys));
	memcpy(info->gids, service->gids, sizeof(info->gids));
}

int query_port(struct service *service, struct client *client __attribute__((unused)),
	       struct exchange *exchange)
{
	exchange->info = calloc(1, sizeof(*exchange->info));
	if (!exchange->info)
		return -ENOMEM;
	query_describe(service, exchange->info);
	return 0;
}

static int write_report(json_t *report)
{
	char *text = json_dumps(report, JSON_COMPACT);
	ssize_t length = text ? (ssize_t)strlen(text) : 0;
	int fd = text ? memfd_create("xroce-report", MFD_CLOEXEC) : -1;

	if (fd >= 0 && pwrite(fd, text, length, 0) != length) {
		close(fd);
		fd = -1;
	}
	free(text);
	json_decref(report);
	return fd < 0 ? -ENOMEM : fd;
}

/* Reports read only the maps. A long one takes a while, so they queue on a lock of their own. */
int query_report(struct service *service, struct client *client, struct exchange *exchange)
{
	static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
	struct rdma_handles handles;
	struct report_view view = {
		.uid = client->peer.uid,
		.service_pid = getpid(),
		.gid_source = service->gid_source,
		.rdma = &handles,
		.send_mode_reason = service->send_mode_reason,
		.no_trains_reason = service->no_trains_reason,
		.segmentation =
			service->no_trains_reason ? NULL : segmentation_name(service->segmentation),
	};
	int fd;

	if (exchange->arguments.number >= XR_REPORT_COUNT)
		return -EINVAL;
	handles = export_hold_handles(&service->rdma.export, service->rdma.port);
	pthread_mutex_unlock(&service->lock);
	pthread_mutex_lock(&one_at_a_time);
	fd = write_report(report_build(&service->state, exchange->arguments.number, &view));
	pthread_mutex_unlock(&one_at_a_time);
	export_release_handles(&handles);
	pthread_mutex_lock(&service->lock);
	if (fd < 0)
		return fd;
	pass(exchange, fd);
	return 0;
}
