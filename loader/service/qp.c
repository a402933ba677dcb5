/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <netinet/in.h>

#include <xroce/abi/ping.h>

#include "service/qp.h"
#include "service/responder.h"
#include "service/service.h"
#include "service/user.h"

/* The indices of QP 0 and QP 1. */
#define SPECIAL_QPS 2

struct xr_qp *qp_of(struct service *service, const struct client *client, __u32 qpn)
{
	struct xr_qp *qp = &service->state.qps[xr_qp_index(qpn)];

	return qpn && qp->qpn == qpn && qp->context == client->context ? qp : NULL;
}

static int create(struct service *service, struct client *client, enum xr_qp_type type,
		  struct exchange *exchange)
{
	const struct xr_qp_settings *settings = &exchange->arguments.qp;
	struct user *user = service->contexts[client->context].user;
	struct xr_qp *qp;
	int index;

	if (settings->receive_queue >= XR_CONTEXT_RECEIVE_QUEUES ||
	    settings->receive_cq >= XR_CONTEXT_CQS)
		return -EINVAL;
	if (user_charge(user, QPS, 1))
		return -ENOMEM;
	index = is_responder(client) ? responder_take_index(service)
				     : bitmap_take(service->qp_indices, XR_PORT_QPS);
	if (index < 0) {
		user->holds[QPS]--;
		return index;
	}
	qp = &service->state.qps[index];
	*qp = (struct xr_qp){
		.context = client->context,
		.pkey = service->state.port->pkeys[0],
		.receive_queue = settings->receive_queue,
		.receive_cq = settings->receive_cq,
		.block_own_multicast = settings->block_own_multicast,
		.type = type,
		.uses = qp->uses + 1,
	};
	service->state.events[index] = (struct xr_events){ 0 };
	service->state.cm_ids[index] = (struct xr_cm_id){ 0 };
	/* The number goes in last, and out first: it is what XDP finds a QP by. */
	__atomic_store_n(&qp->qpn,
			 is_responder(client) ? PING_QPN : xr_qpn_make(index, qp->uses - 1),
			 __ATOMIC_RELEASE);
	exchange->result.qp.qpn = qp->qpn;
	return 0;
}

int qp_create(struct service *service, struct client *client, struct exchange *exchange)
{
	return create(service, client, XR_QP_UD, exchange);
}

int qp_create_connected(struct service *service, struct client *client, struct exchange *exchange)
{
	const enum xr_qp_type type = exchange->arguments.qp.type;

	if (type != XR_QP_RC && type != XR_QP_UC)
		return -EINVAL;
	service->state.contexts[client->context].control_version = XR_CONNECTED_CONTROL_VERSION;
	return create(service, client, type, exchange);
}

const struct xr_ah *path_to_peer(const struct service *service, __u32 context, __u32 number)
{
	const __u32 parent = xr_context_of_tap(service->contexts[context].parent_tap);
	const struct xr_ah *ah = &service->state.ahs[number % XR_PORT_AHS];

	if (number >= XR_PORT_AHS || ah->route == XR_ROUTE_MULTICAST)
		return NULL;
	if (ah->context == context)
		return ah;
	return parent && ah->context == parent &&
			       service->state.contexts[parent].tap_ifindex ==
				       service->contexts[context].parent_tap
		       ? ah
		       : NULL;
}

static int connect_to_peer(const struct service *service, const struct client *client,
			   struct xr_qp *qp, const struct xr_qp_settings *settings)
{
	const struct xr_ah *ah = path_to_peer(service, client->context, settings->ah);

	if (!ah || qp->type == XR_QP_UD || settings->peer_qpn > XR_24_BITS)
		return -EINVAL;
	qp->connection.peer = *xr_av_dgid(&ah->av);
	qp->connection.local = service->gids[xr_av_sgid_index(&ah->av)].gid;
	qp->connection.peer_qpn = settings->peer_qpn;
	qp->connection.ah = settings->ah;
	__atomic_store_n(&qp->connection.is_made, true, __ATOMIC_RELEASE);
	return 0;
}

static bool option_is(int fd, int name, __u64 expected, socklen_t size)
{
	__u64 value = 0;

	return !getsockopt(fd, SOL_SOCKET, name, &value, &size) && value == expected;
}

bool gave_socket(const struct service *service, const struct xr_descriptors *given, int type,
		 int protocol)
{
	return given->count && option_is(given->fd[0], SO_DOMAIN, AF_INET, sizeof(int)) &&
	       option_is(given->fd[0], SO_TYPE, type, sizeof(int)) &&
	       option_is(given->fd[0], SO_PROTOCOL, protocol, sizeof(int)) &&
	       option_is(given->fd[0], SO_NETNS_COOKIE, service->state.port->header.netns_cookie,
			 sizeof(__u64));
}

/* Opening a raw socket takes CAP_NET_RAW over its namespace; a pid could be raced. */
static bool proves_net_raw(const struct service *service, const struct xr_descriptors *given)
{
	return gave_socket(service, given, SOCK_RAW, IPPROTO_RAW);
}

int qp_modify(struct service *service, struct client *client, struct exchange *exchange)
{
	const struct xr_qp_settings *settings = &exchange->arguments.qp;
	struct xr_qp *qp = qp_of(service, client, settings->qpn);

	if (!qp || settings->state > XR_QP_ERR ||
	    ((settings->set & XR_SET_PKEY_INDEX) && settings->pkey_index >= XR_MAX_PKEYS))
		return -EINVAL;
	if ((settings->set & XR_SET_QKEY) && (settings->qkey & XR_QKEY_CONTROLLED) &&
	    !proves_net_raw(service, &exchange->given))
		return -EPERM;
	/* It has QP 1's Q_Key, with which it could send any MAD. */
	if (qp->binding.port && settings->state == XR_QP_RTS)
		return -EPERM;
	if (settings->set & XR_SET_PEER && connect_to_peer(service, client, qp, settings))
		return -EINVAL;
	if (settings->state == XR_QP_RESET)
		XR_WRITE_ONCE(qp->connection.is_made, false);
	qp->has_been_in_rts |= settings->state == XR_QP_RTS;
	if (settings->set & XR_SET_QKEY)
		qp->qkey = settings->qkey;
	if (settings->set & XR_SET_PSN)
		qp->psn = settings->psn & XR_24_BITS;
	if (settings->set & XR_SET_PKEY_INDEX) {
		qp->pkey_index = settings->pkey_index;
		qp->pkey = service->state.port->pkeys[qp->pkey_index];
	}
	__atomic_store_n(&qp->state, settings->state, __ATOMIC_RELEASE);
	return 0;
}

int qp_query(struct service *service, struct client *client, struct exchange *exchange)
{
	const struct xr_qp *qp = qp_of(service, client, exchange->arguments.qp.qpn);
	struct xr_qp_settings *settings = &exchange->result.qp;

	if (!qp)
		return -EINVAL;
	settings->qpn = qp->qpn;
	settings->state = qp->state;
	settings->qkey = qp->qkey;
	settings->psn = qp->psn;
	settings->pkey_index = qp->pkey_index;
	return 0;
}

static void clear(struct xr_qp *qp)
{
	__atomic_store_n(&qp->qpn, 0, __ATOMIC_SEQ_CST);
	*qp = (struct xr_qp){ .uses = qp->uses };
}

static void release(struct service *service, __u32 index)
{
	struct xr_qp *qp = &service->state.qps[index];

	service->contexts[qp->context].user->holds[QPS]--;
	clear(qp);
	bitmap_clear(service->qp_indices, index);
}

int qp_destroy(struct service *service, struct client *client, struct exchange *exchange)
{
	__u32 qpn = exchange->arguments.number;

	if (!qp_of(service, client, qpn))
		return -EINVAL;
	if (service->memberships[xr_qp_index(qpn)])
		return -EBUSY;
	release(service, xr_qp_index(qpn));
	return 0;
}

void qps_release(struct service *service, __u32 context)
{
	FOR_EACH_BIT(index, service->qp_indices)
		if (service->state.qps[index].context == context)
			release(service, index);
}

void qps_adopt(struct service *service)
{
	for (__u32 index = 0; index < XR_PORT_QPS; index++) {
		struct xr_qp *qp = &service->state.qps[index];
		struct user *user = service->contexts[qp->context].user;

		if (index < SPECIAL_QPS)
			bitmap_set(service->qp_indices, index);
		if (qp->qpn && user && index >= SPECIAL_QPS) {
			bitmap_set(service->qp_indices, index);
			user->holds[QPS]++;
		} else if (qp->context) {
			clear(qp);
		}
	}
}
