// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm/bind.h"
#include "cm/device.h"
#include "cm/resolve.h"
#include "cm/service_level.h"
#include "core/ah.h"

static int report_address(struct id *id, int error)
{
	if (id->state == ID_RESOLVING)
		id->state = error ? ID_BOUND : ID_ADDRESS_RESOLVED;
	return event_raise(&id->source,
			   error ? RDMA_CM_EVENT_ADDR_ERROR : RDMA_CM_EVENT_ADDR_RESOLVED, -error);
}

/* Making a handle has the neighbour resolved. */
static void reach_neighbour(struct id *id)
{
	struct ibv_ah *ah;
	uint64_t now;
	int error;

	if (id->state != ID_RESOLVING)
		return;
	ah = ah_try_create(id->device->pd, &id->path, 0);
	error = ah ? ah_destroy(to_ah(ah)) : errno;
	now = now_ns();
	if (error == EINPROGRESS && now - id->began < id->patience)
		id_set_timer(id, id->device, now + ah_retry_interval(now - id->began),
			     reach_neighbour);
	else
		report_address(id,
			       error == EINPROGRESS || error == EHOSTUNREACH ? ETIMEDOUT : error);
}

int cm_resolve_address(struct id *id, const struct sockaddr *to, int timeout_ms, bool may_be_real)
{
	const sa_family_t bound = id->source.rdma->route.addr.src_addr.sa_family;
	LOCKED(&id->mutex);
	struct xr_ip_address remote;
	int error;

	if (id->state > ID_BOUND || !to || (id->state == ID_BOUND && to->sa_family != bound))
		return EINVAL;
	error = cm_parse_address(to, &remote) ?: bind_toward(id, &remote);
	if (may_be_real && !id->device && (error == ENODEV || error == EAFNOSUPPORT))
		return error;
	if (error)
		return report_address(id, error);
	id_show_addresses(id, &remote);
	id->state = ID_RESOLVING;
	id->began = now_ns();
	id->patience = XR_MAX(timeout_ms, XR_NEIGHBOUR_WAIT_MS) * MILLISECOND;
	reach_neighbour(id);
	return 0;
}

/* On RoCE there is nobody to ask. */
int cm_resolve_route(struct id *id)
{
	LOCKED(&id->mutex);

	if (id->state != ID_ADDRESS_RESOLVED)
		return EINVAL;
	id->path.sl = service_level_for(&id->source_entry, id->path.grh.traffic_class);
	id_show_route(id);
	id->state = ID_ROUTE_RESOLVED;
	return event_raise(&id->source, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
}
