// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <netinet/ip.h>

#include "core/ah.h"
#include "core/port.h"
#include "core/progress.h"
#include "os/log.h"

#define SHORTEST_RETRY (100 * MICROSECOND)
#define LONGEST_RETRY (20 * MILLISECOND)

/* How far a paced handle may catch up at once; it covers the lateness of a timer. */
#define PACING_BURST (200 * MICROSECOND)
#define SHORTEST_WAIT (50 * MICROSECOND)

/* As in the kernel's drivers, a flow label loses its upper bits; UCX sets some. */
static void pack_vector(struct xr_av *av, const struct ibv_ah_attr *attr)
{
	const struct ibv_global_route *grh = &attr->grh;

	xr_av_set_port(av, attr->port_num);
	xr_av_set_dlid(av, attr->dlid);
	xr_av_set_sl(av, attr->sl);
	xr_av_set_path_bits(av, attr->src_path_bits);
	xr_av_set_static_rate(av, attr->static_rate);
	if (attr->is_global)
		xr_av_set_grh(av, &grh->dgid, grh->flow_label & XR_FLOW_LABEL_MASK, grh->sgid_index,
			      grh->hop_limit, grh->traffic_class);
}

static int register_vector(struct context *context, struct xr_call *call)
{
	int error;

	call->operation = XR_TRY_CREATE_AH;
	error = connection_call(context->control, call);
	if (error != EOPNOTSUPP)
		return error;
	/* The service of release 0.1.0 knows only the call that waits. */
	call->operation = XR_CREATE_AH;
	return connection_call(context->control, call);
}

struct ibv_ah *ah_try_create(struct ibv_pd *pd, const struct ibv_ah_attr *attr, int mbps)
{
	struct xr_call call = { 0 };
	struct ah *ah;
	int error;

	if (mbps < 0 || attr->sl > XR_MAX_SL)
		return fail_null(EINVAL);
	ah = calloc(1, sizeof(*ah));
	if (!ah)
		return NULL;
	pack_vector(&call.arguments.av, attr);
	error = register_vector(to_context(pd->context), &call);
	if (error == EINVAL && !attr->is_global && !port_is_infiniband(to_context(pd->context)))
		warn_once("RoCE needs a GRH in each address handle: give the program a GID index "
			  "from `xroce gid`, as with -g 1 or -x 1");
	if (error) {
		free(ah);
		return fail_null(error);
	}
	ah->ibv = (struct ibv_ah){ pd->context, pd, call.result.ah.number };
	ah->route.wire = call.result.ah.route != XR_ROUTE_LOOPBACK;
	ah->route.no_trains = call.result.ah.route == XR_ROUTE_MULTICAST;
	ah->route.ipv4 = xr_gid_is_ipv4(xr_av_dgid(&call.arguments.av));
	ah->picoseconds_per_byte = xr_picoseconds_per_byte(mbps);
	to_pd(pd)->users++;
	return &ah->ibv;
}

uint64_t ah_retry_interval(uint64_t waited)
{
	return XR_MIN(XR_MAX(waited / 2, SHORTEST_RETRY), LONGEST_RETRY);
}

struct ibv_ah *ah_create(struct ibv_pd *pd, const struct ibv_ah_attr *attr, int mbps)
{
	struct ibv_ah *ah = ah_try_create(pd, attr, mbps);
	const uint64_t began = ah ? 0 : now_ns();

	while (!ah && errno == EINPROGRESS) {
		const uint64_t waited = now_ns() - began;

		if (waited > XR_NEIGHBOUR_WAIT_MS * MILLISECOND)
			return fail_null(EHOSTUNREACH);
		sleep_for(ah_retry_interval(waited));
		ah = ah_try_create(pd, attr, mbps);
	}
	return ah;
}

bool ah_is_free(const struct ah *ah, struct timer *timer, uint64_t now)
{
	const uint64_t free_at = ah->free_at;

	if (free_at > now)
		timer_wake_by(timer, XR_MAX(free_at, now + SHORTEST_WAIT));
	return free_at <= now;
}

void ah_charge(struct ah *ah, uint32_t payload, uint64_t now)
{
	const uint64_t bytes = payload + XR_HEADER_ALLOWANCE;
	const uint64_t cost = XR_ROUND_UP(bytes * ah->picoseconds_per_byte, 1000) / 1000;
	uint64_t free_at = ah->free_at;

	/* Other engines may send through the same handle. */
	while (cost && !atomic_compare_exchange_weak(&ah->free_at, &free_at,
						     XR_MAX(free_at, now - PACING_BURST) + cost))
		;
}

static void end_destroying(struct engine *engine, const struct ah *ah, bool destroyed)
{
	ENGINE_LOCKED(engine);
	struct qp *qp;

	TAILQ_FOREACH(qp, &engine->holding, on_holding)
		if (destroyed && !qp_is_connected(qp))
			qp->transport->fail_sends_to(qp, &ah->route);
	engine_release_sends(engine);
}

int ah_destroy(struct ah *ah)
{
	struct xr_call call = { .operation = XR_DESTROY_AH, .arguments.number = ah->ibv.handle };
	struct context *context = context_of(ah);
	int error;

	ah->destroying = true;
	FOR_EACH_ENGINE(engine, context, all_engines(context))
		engine_settle(engine, NULL, &ah->route);
	error = connection_call(context->control, &call);
	ah->destroying = !error;
	FOR_EACH_ENGINE(engine, context, all_engines(context))
		end_destroying(engine, ah, !error);
	if (error)
		return error;
	to_pd(ah->ibv.pd)->users--;
	free(ah);
	return 0;
}

/* Fills in the way back, and gives the GID and type at which the message arrived. */
static int reverse_route(const struct ibv_grh *area, bool infiniband,
			 struct ibv_global_route *route, struct xr_gid_entry *local)
{
	union xr_gid remote;
	struct xr_grh grh;
	struct iphdr ipv4;
	uint32_t word;

	memcpy(&grh, area, sizeof(grh));
	memcpy(&ipv4, (const uint8_t *)area + XR_GRH_IPV4_OFFSET, sizeof(ipv4));
	word = be32toh(grh.version_class_flow);
	local->type = XR_GID_ROCE_V2;
	/* XDP zeroes what precedes an IPv4 header, so the first nibble decides. */
	if (word >> 28 == 6) {
		remote = grh.sgid;
		local->gid = grh.dgid;
		if (grh.next_header == XR_NEXT_HEADER_BTH)
			local->type = infiniband ? XR_GID_INFINIBAND : XR_GID_ROCE_V1;
		route->flow_label = word & XR_FLOW_LABEL_MASK;
		route->traffic_class = word >> 20;
		route->hop_limit = grh.hop_limit;
	} else if (ipv4.version == IPVERSION) {
		xr_gid_from_ipv4(&remote, ipv4.saddr);
		xr_gid_from_ipv4(&local->gid, ipv4.daddr);
		route->traffic_class = ipv4.tos;
		route->hop_limit = ipv4.ttl;
	} else {
		return EPROTONOSUPPORT;
	}
	memcpy(&route->dgid, &remote, sizeof(remote));
	return xr_gid_is_multicast(&local->gid) ? EINVAL : 0;
}

int ah_reply_address(struct context *context, const struct ibv_wc *wc, const struct ibv_grh *grh,
		     struct ibv_ah_attr *attr, struct xr_gid_entry *local)
{
	struct xr_port_info port;
	int error;

	*attr = (struct ibv_ah_attr){
		.dlid = wc->slid,
		.sl = wc->sl,
		.src_path_bits = wc->dlid_path_bits,
		.is_global = !!(wc->wc_flags & IBV_WC_GRH),
		.port_num = XR_PORT_NUMBER,
	};
	if (!attr->is_global)
		return 0;
	port_get(context, &port);
	error = reverse_route(grh, port.infiniband, &attr->grh, local);
	for (unsigned int i = 0; !error && i < XR_MAX_GIDS; i++) {
		if (port.gids[i].type == local->type &&
		    xr_gid_equal(&port.gids[i].gid, &local->gid)) {
			attr->grh.sgid_index = i;
			*local = port.gids[i];
			return 0;
		}
	}
	return error ?: ENOENT;
}
