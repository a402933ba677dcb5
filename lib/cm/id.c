// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <search.h>

#include "cm/id.h"

static LIST_HEAD(, id) all_ids;
static void *by_public_part;

static int compare(const void *a, const void *b)
{
	const struct event_source *one = a, *other = b;

	return ORDER(one->rdma, other->rdma);
}

static bool insert(struct id *id)
{
	LOCKED(&cm_mutex);

	if (!tsearch(&id->source, &by_public_part, compare))
		return false;
	LIST_INSERT_HEAD(&all_ids, id, link);
	return true;
}

struct id *id_new(const struct cm_host *host, const struct port_space *space,
		  struct event_channel *given, void *context, struct rdma_cm_id *twin)
{
	struct event_channel *channel = given ?: event_channel_open(host, NULL);
	struct id *id = channel ? malloc(sizeof(*id)) : NULL;

	if (id) {
		*id = (struct id){
			.source = { .rdma = twin ?: &id->own, .channel = channel },
			.host = host,
			.space = space,
			.twin.channel = twin ? twin->channel : NULL,
			.mutex = PTHREAD_MUTEX_INITIALIZER,
			.references = 1,
			.own = { .channel = &channel->rdma,
				 .context = context,
				 .ps = space->number,
				 .qp_type = space->qp_type },
		};
		TAILQ_INIT(&id->source.queue);
		id_set_synchronous(id, !given);
		if (insert(id))
			return id;
	}
	if (!channel)
		return NULL;
	if (!given)
		event_channel_close(channel);
	free(id);
	return fail_null(ENOMEM);
}

struct id *id_find(const struct rdma_cm_id *rdma)
{
	const struct event_source key = { .rdma = (struct rdma_cm_id *)rdma };
	LOCKED(&cm_mutex);
	struct event_source **found = tfind(&key, &by_public_part, compare);

	return found ? container_of(*found, struct id, source) : NULL;
}

static void drop_reference(struct id *id)
{
	if (--id->references)
		return;
	LIST_REMOVE(id, link);
	free(id->request_qp);
	free(id);
}

void id_put(struct id *id)
{
	LOCKED(&cm_mutex);

	drop_reference(id);
}

void id_remove(struct id *id)
{
	LOCKED(&cm_mutex);

	tdelete(&id->source, &by_public_part, compare);
	drop_reference(id);
}

struct id *id_next(struct id *id)
{
	LOCKED(&cm_mutex);
	struct id *next = id ? LIST_NEXT(id, link) : LIST_FIRST(&all_ids);

	if (next)
		next->references++;
	if (id)
		drop_reference(id);
	return next;
}

int id_order_by_peer(const struct id *one, const struct id *other)
{
	const union ibv_gid *gid = &one->path.grh.dgid;

	return ORDER(one->device, other->device)
		       ?: memcmp(gid, &other->path.grh.dgid, sizeof(*gid));
}

void id_show_addresses(struct id *id, const struct xr_ip_address *remote)
{
	struct rdma_addr *shown = &id->source.rdma->route.addr;

	xr_ip_to_sockaddr(&id->local, &shown->src_storage);
	memcpy(&shown->addr.ibaddr.sgid, &id->local.gid, sizeof(id->local.gid));
	shown->addr.ibaddr.pkey = htobe16(XR_PKEY_DEFAULT);
	if (!remote)
		return;
	xr_ip_to_sockaddr(remote, &shown->dst_storage);
	memcpy(&shown->addr.ibaddr.dgid, &remote->gid, sizeof(remote->gid));
	id->path.grh.dgid = shown->addr.ibaddr.dgid;
}

void id_show_route(struct id *id)
{
	struct rdma_route *route = &id->source.rdma->route;
	struct ibv_sa_path_rec *record = &id->path_record;

	record->sl = id->path.sl;
	record->sgid = route->addr.addr.ibaddr.sgid;
	record->dgid = route->addr.addr.ibaddr.dgid;
	record->pkey = route->addr.addr.ibaddr.pkey;
	record->hop_limit = id->path.grh.hop_limit;
	record->traffic_class = id->path.grh.traffic_class;
	record->reversible = record->numb_path = route->num_paths = 1;
	route->path_rec = record;
}

/* A holder may be a thread that the child lacks. */
static void in_child(void)
{
	struct id *id;

	LIST_FOREACH(id, &all_ids, link)
		pthread_mutex_init(&id->mutex, NULL);
}

static __attribute__((constructor(FORK_ORDER_CM))) void watch_forks(void)
{
	pthread_atfork(NULL, NULL, in_child);
}
