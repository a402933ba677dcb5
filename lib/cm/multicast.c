// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <infiniband/ib.h>

#include "cm/bind.h"
#include "cm/multicast.h"
#include "core/multicast.h"

struct join {
	union ibv_gid group;
	bool send_only;
	LIST_ENTRY(join) link;
};

static int group_of(const struct sockaddr *from, union ibv_gid *group)
{
	struct xr_ip_address address;

	if (from && from->sa_family == AF_IB)
		memcpy(&address.gid, &((const struct sockaddr_ib *)from)->sib_addr, sizeof(*group));
	else if (cm_parse_address(from, &address))
		return EINVAL;
	memcpy(group, &address.gid, sizeof(*group));
	return xr_gid_is_multicast(&address.gid) ? 0 : EINVAL;
}

static struct join *find_join(const struct id *id, const union ibv_gid *group)
{
	struct join *join;

	LIST_FOREACH(join, &id->joins, link)
		if (!memcmp(&join->group, group, sizeof(*group)))
			break;
	return join;
}

/* As the program takes the event, since it may have created the QP after joining. */
static void join_complete(struct event *event)
{
	const union ibv_gid *group = &event->rdma.param.ud.ah_attr.grh.dgid;
	struct id *id = id_of_event(event);
	LOCKED(&id->mutex);
	struct ibv_qp *qp = id->source.rdma->qp;

	if (qp && find_join(id, group))
		event->rdma.status = -multicast_attach(to_qp(qp), group);
	if (event->rdma.status)
		event->rdma.event = RDMA_CM_EVENT_MULTICAST_ERROR;
}

int cm_join(struct id *id, const struct sockaddr *address, bool send_only, void *context)
{
	LOCKED(&id->mutex);
	struct rdma_ud_param *param;
	struct event *event;
	union ibv_gid group;
	struct join *join;

	if (id->space->wire != XR_UDP || !id->device ||
	    (id->state != ID_BOUND && id->state != ID_ADDRESS_RESOLVED) ||
	    group_of(address, &group))
		return EINVAL;
	join = malloc(sizeof(*join));
	event = join ? event_new(&id->source, RDMA_CM_EVENT_MULTICAST_JOIN, 0) : NULL;
	if (!event) {
		free(join);
		return ENOMEM;
	}
	*join = (struct join){ .group = group, .send_only = send_only };
	LIST_INSERT_HEAD(&id->joins, join, link);
	event->cause = join;
	event->on_taken = send_only ? NULL : join_complete;
	param = &event->rdma.param.ud;
	*param = (struct rdma_ud_param){ .private_data = context,
					 .ah_attr = id->path,
					 .qp_num = XR_MULTICAST_QPN,
					 .qkey = RDMA_UDP_QKEY };
	param->ah_attr.grh.dgid = group;
	event_post(event);
	return 0;
}

int cm_leave(struct id *id, const struct sockaddr *address)
{
	LOCKED(&id->mutex);
	struct ibv_qp *qp = id->source.rdma->qp;
	union ibv_gid group;
	struct join *join = group_of(address, &group) ? NULL : find_join(id, &group);

	if (!join)
		return EADDRNOTAVAIL;
	if (qp && !join->send_only)
		multicast_detach(to_qp(qp), &group);
	events_withdraw(&id->source, join);
	LIST_REMOVE(join, link);
	free(join);
	return 0;
}

void joins_end(struct id *id)
{
	struct join *join, *next;

	for (join = LIST_FIRST(&id->joins); join; join = next) {
		next = LIST_NEXT(join, link);
		free(join);
	}
	LIST_INIT(&id->joins);
}
