/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "clock.h"
#include "net/gid_scan.h"
#include "service/ah.h"
#include "service/destination.h"
#include "service/rdma.h"
#include "service/service.h"
#include "service/user.h"

static int check_vector(const struct service *service, struct xr_av *av)
{
	static const union xr_gid none;

	if (xr_av_port(av) != XR_PORT_NUMBER || (xr_av_flags(av) & ~XR_AV_GRH) ||
	    xr_av_path_bits(av) > XR_MAX_PATH_BITS)
		return -EINVAL;
	if (!xr_av_has_grh(av)) {
		xr_av_set_grh(av, &none, 0, 0, 0, 0);
		xr_av_set_flags(av, 0);
	}
	return xr_gid_is_zero(&service->gids[xr_av_sgid_index(av)].gid) ? -ENODATA : 0;
}

/* XDP matches the LID, since the answer depends on the sending QP. */
static int route_infiniband(struct xr_ah *ah)
{
	ah->route =
		xr_lid_is_multicast(xr_av_dlid(&ah->av)) ? XR_ROUTE_MULTICAST : XR_ROUTE_LOOPBACK;
	ah->path_hop_limit = xr_av_hop_limit(&ah->av);
	xr_av_set_dmac(&ah->av, (const __u8[XR_MAC_LEN]){});
	return ah->route == XR_ROUTE_MULTICAST && !xr_av_has_grh(&ah->av) ? -EINVAL : 0;
}

static int route(struct service *service, __u32 number)
{
	struct xr_ah *ah = &service->state.ahs[number];
	int error;

	if (service->state.port->config.infiniband)
		return route_infiniband(ah);
	error = xr_av_has_grh(&ah->av) ? destination_add_ah(service, number) : -EINVAL;
	if (!error)
		rdma_resolve_ah(service, number);
	return error;
}

static int insert(struct service *service, const struct xr_ah *ah)
{
	int number = bitmap_take(service->ah_indices, XR_PORT_AHS), error;

	if (number < 0)
		return number;
	service->state.ahs[number] = *ah;
	error = route(service, number);
	if (error)
		bitmap_clear(service->ah_indices, number);
	return error ?: number;
}

/* The source is named by its id, since its index may move between attempts. */
static int attempt(struct service *service, struct client *client, struct xr_ah *ah,
		   struct exchange *exchange)
{
	struct user *user = service->contexts[client->context].user;
	int source = xr_av_sgid_index(&ah->av), number;

	if (xr_gid_entry_id(&service->gids[source]) != ah->source_id)
		source = gid_index_of(service->gids, ah->source_id);
	if (source < 0)
		return -ENODATA;
	if (user_charge(user, AHS, 1))
		return -ENOMEM;
	xr_av_set_sgid_index(&ah->av, source);
	number = insert(service, ah);
	if (number < 0) {
		user->holds[AHS]--;
		return number;
	}
	__atomic_store_n(&service->state.ahs[number].context, client->context, __ATOMIC_RELEASE);
	exchange->result.ah.number = number;
	exchange->result.ah.route = service->state.ahs[number].route;
	return 0;
}

static int describe(const struct service *service, const struct xr_av *av, struct xr_ah *ah)
{
	int error;

	*ah = (struct xr_ah){ .av = *av };
	error = check_vector(service, &ah->av);
	ah->source_id = xr_gid_entry_id(&service->gids[xr_av_sgid_index(&ah->av)]);
	return error;
}

int ah_try_create(struct service *service, struct client *client, struct exchange *exchange)
{
	struct xr_ah ah;

	return describe(service, &exchange->arguments.av, &ah)
		       ?: attempt(service, client, &ah, exchange);
}

int ah_create(struct service *service, struct client *client, struct exchange *exchange)
{
	const __s64 deadline = clock_ns(CLOCK_MONOTONIC) + XR_NEIGHBOUR_WAIT_MS * NS_PER_MS;
	struct xr_ah ah;
	int error = describe(service, &exchange->arguments.av, &ah);
	bool in_time = true;

	if (error)
		return error;
	while ((error = attempt(service, client, &ah, exchange)) == -EINPROGRESS && in_time)
		in_time = service_wait(service, &service->neighbours_changed, deadline);
	return error == -EINPROGRESS ? -EHOSTUNREACH : error;
}

int ah_insert_own(struct service *service, const struct xr_av *av)
{
	struct xr_ah ah;
	int number = describe(service, av, &ah) ?: insert(service, &ah);

	if (number >= 0)
		service->state.ahs[number].context = service->state.qps[XR_GSI_QPN].context;
	return number;
}

void ah_remove(struct service *service, __u32 number)
{
	struct xr_ah *ah = &service->state.ahs[number];

	/* The rest stays: a frame of this handle may be in the making. */
	XR_WRITE_ONCE(ah->context, 0);
	if (!service->state.port->config.infiniband)
		destination_remove_ah(service, number);
	rdma_forget_ah(service, number);
	bitmap_clear(service->ah_indices, number);
}

static void release(struct service *service, __u32 number)
{
	service->contexts[service->state.ahs[number].context].user->holds[AHS]--;
	ah_remove(service, number);
}

int ah_destroy(struct service *service, struct client *client, struct exchange *exchange)
{
	__u32 number = exchange->arguments.number;

	if (number >= XR_PORT_AHS || service->state.ahs[number].context != client->context)
		return -EINVAL;
	release(service, number);
	return 0;
}

void ahs_release(struct service *service, __u32 context)
{
	FOR_EACH_BIT(number, service->ah_indices)
		if (service->state.ahs[number].context == context)
			release(service, number);
}

void ahs_adopt(struct service *service)
{
	destinations_init(service);
	for (__u32 number = 0; number < XR_PORT_AHS; number++) {
		struct xr_ah *ah = &service->state.ahs[number];
		struct user *user = service->contexts[ah->context].user;

		if (user) {
			bitmap_set(service->ah_indices, number);
			user->holds[AHS]++;
			if (!service->state.port->config.infiniband)
				destination_adopt_ah(service, number);
		} else if (ah->context) {
			ah->context = 0;
		}
	}
}
