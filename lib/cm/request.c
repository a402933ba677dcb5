/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <search.h>

#include "cm/request.h"
#include "core/ah.h"

static void *requests; /* cm_mutex covers it */

static int compare(const void *one, const void *other)
{
	const struct id *a = one, *b = other;

	return ORDER(a->peer_id, b->peer_id) ?: ORDER(a->space->wire, b->space->wire) ?: id_order_by_peer(a, b);
}

bool requester_of(struct requester *requester, struct cm_device *device,
		  const struct received_mad *received, const struct ibv_wc *wc)
{
	requester->device = device;
	requester->id = received->mad.sender_id;
	return wc->wc_flags & IBV_WC_GRH && !ah_reply_address(device->context, wc, &received->grh,
							      &requester->path, &requester->local);
}

struct id *request_find(const struct requester *requester, const struct port_space *space)
{
	const struct id key = { .space = space,
				.device = requester->device,
				.path = requester->path,
				.peer_id = requester->id };
	LOCKED(&cm_mutex);
	struct id **found = tfind(&key, &requests, compare);

	if (!found)
		return NULL;
	(*found)->references++;
	return *found;
}

/* The addresses are the packet's: those that the request states could be anyone's. */
struct id *request_begin(struct id *listener, const struct requester *requester,
			 const struct xr_ip_header *ip)
{
	struct id *id = id_new(listener->host, listener->space, listener->source.channel,
			       listener->source.rdma->context, NULL);
	struct xr_ip_address remote = { .port = be16toh(ip->source_port) };

	if (!id)
		return NULL;
	pthread_mutex_lock(&id->mutex);
	id->path = requester->path;
	memcpy(&remote.gid, &id->path.grh.dgid, sizeof(remote.gid));
	id->local.gid = requester->local.gid;
	id->local.port = listener->local.port;
	if (xr_gid_is_link_local(&id->local.gid))
		id->local.scope = remote.scope = requester->local.ifindex;
	id_set_device(id, requester->device);
	id_show_addresses(id, &remote);
	id->peer_id = requester->id;
	id->state = ID_ASKED;
	LOCKED(&cm_mutex);
	id->is_request = tsearch(id, &requests, compare);
	return id;
}

bool backlog_is_full(const struct id *listener)
{
	return events_queued(&listener->source) >= listener->backlog;
}

struct event *request_event(struct id *id, struct id *listener, const struct xr_ip_header *ip)
{
	struct event *event = NULL;

	if (!ip->version && !backlog_is_full(listener))
		event = event_new(&id->source, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	if (!event)
		return NULL;
	event->owner = &listener->source;
	event->rdma.listen_id = listener->source.rdma;
	return event;
}

void request_announce(struct id *id, struct event *event)
{
	if (event) {
		event_post(event);
		pthread_mutex_unlock(&id->mutex);
		return;
	}
	id->destroyed = true;
	id->space->end(id);
	pthread_mutex_unlock(&id->mutex);
	id_remove(id);
}

void request_forget(struct id *id)
{
	LOCKED(&cm_mutex);

	if (id->is_request)
		tdelete(id, &requests, compare);
	id->is_request = false;
}
