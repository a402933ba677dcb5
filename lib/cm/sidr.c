// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm/mailbox.h"
#include "cm/qp.h"
#include "cm/request.h"
#include "cm/sidr.h"
#include "core/ah.h"

#define REQUEST_DATA sizeof(((struct xr_sidr_request *)0)->private_data)
#define REPLY_DATA sizeof(((struct xr_sidr_reply *)0)->private_data)

/* Replies whose calls have returned, and that wait for the neighbour or the link. */
static atomic_uint replies_pending;

static void forget_replies(void)
{
	replies_pending = 0;
}

static __attribute__((constructor(FORK_ORDER_CM))) void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_replies);
}

/* A server may exit as soon as it has answered. */
static __attribute__((destructor)) void await_replies(void)
{
	for (int waited = 0; replies_pending && waited < XR_NEIGHBOUR_WAIT_MS; waited++)
		sleep_for(MILLISECOND);
}

/*
 * EINPROGRESS if it has to wait for the neighbour or the link, and has set the timer to try again.
 * id->began is when this MAD was first tried.
 */
static int send_mad(struct id *id, enum xr_operation operation, void (*retry)(struct id *id))
{
	struct xr_call call = { .operation = operation,
				.arguments.sidr = id->message,
				.attachment = &id->private_data };
	uint64_t now;
	int error;

	id->ah = id->ah ?: ah_try_create(id->device->pd, &id->path, 0);
	if (id->ah)
		call.arguments.sidr.ah = id->ah->handle;
	error = id->ah ? mailbox_call(id->device, &call) : errno;
	if (error != EINPROGRESS && error != EAGAIN)
		return error;
	now = now_ns();
	if (now - id->began > XR_NEIGHBOUR_WAIT_MS * MILLISECOND)
		return EHOSTUNREACH;
	id_set_timer(id, id->device, now + ah_retry_interval(now - id->began), retry);
	return EINPROGRESS;
}

static void finish(struct id *id)
{
	request_forget(id);
	replies_pending -= id->state == ID_ANSWERING;
	id_cancel_timer(id);
	if (id->ah)
		ah_destroy(to_ah(id->ah));
	id->ah = NULL;
	id->state = ID_ANSWERED;
}

static int store_private_data(struct id *id, const void *data, size_t length, size_t room)
{
	if (length > room)
		return EINVAL;
	id->private_data = (struct xr_attachment){ 0 };
	if (data)
		memcpy(id->private_data.bytes, data, length);
	return 0;
}

static void give_up(struct id *id, int status)
{
	finish(id);
	event_raise(&id->source, RDMA_CM_EVENT_UNREACHABLE, status);
}

static void begin_attempt(struct id *id);

/* A request that could not be sent is as one that was lost. */
static void send_request(struct id *id)
{
	int error = id->state == ID_ASKING ? send_mad(id, XR_SEND_SIDR_REQUEST, send_request)
					   : EINPROGRESS;

	if (error == ECONNREFUSED)
		give_up(id, XR_SIDR_NO_LISTENER);
	else if (error != EINPROGRESS)
		id_set_timer(id, id->device, id->began + XR_CM_TIMEOUT_NS(CM_RESPONSE_TIMEOUT),
			     begin_attempt);
}

static void begin_attempt(struct id *id)
{
	if (id->state != ID_ASKING)
		return;
	id->began = now_ns();
	if (id->attempts_left--)
		send_request(id);
	else
		give_up(id, -ETIMEDOUT);
}

static int sidr_connect(struct id *id, const struct rdma_conn_param *param)
{
	LOCKED(&id->mutex);
	const struct mailbox *mailbox = id_mailbox(id, id->device);
	union xr_gid destination;

	memcpy(&destination, &id->path.grh.dgid, sizeof(destination));
	if (id->state != ID_ROUTE_RESOLVED || !mailbox || xr_gid_is_multicast(&destination) ||
	    store_private_data(id, param ? param->private_data : NULL,
			       param ? param->private_data_len : 0, REQUEST_DATA))
		return EINVAL;
	if (id->device->context->gone)
		return ENODEV;
	id->message.qpn = mailbox->qp->qp_num;
	id->message.port = ntohs(id->source.rdma->route.addr.dst_sin.sin_port);
	id->checks_qkey = id->source.rdma->qp;
	id->attempts_left = 1 + CM_RETRIES;
	id->state = ID_ASKING;
	begin_attempt(id);
	return 0;
}

static void take_reply(struct id *id, const struct xr_sidr_reply *reply)
{
	const uint32_t qkey = be32toh(reply->qkey);
	struct event *event;

	finish(id);
	if (reply->status != XR_SIDR_SUCCESS)
		event = event_new(&id->source, RDMA_CM_EVENT_UNREACHABLE, reply->status);
	else if (id->checks_qkey && qkey != RDMA_UDP_QKEY)
		event = event_new(&id->source, RDMA_CM_EVENT_ADDR_ERROR, -EINVAL);
	else
		event = event_new(&id->source, RDMA_CM_EVENT_ESTABLISHED, 0);
	if (!event)
		return;
	event_give_data(event, reply->private_data, REPLY_DATA);
	if (!event->rdma.status) {
		event->rdma.param.ud.ah_attr = id->path;
		event->rdma.param.ud.qp_num = be32toh(reply->qpn) >> 8;
		event->rdma.param.ud.qkey = qkey;
	}
	event_post(event);
}

/* If it fails now it is as one that was lost, and the requester asks again. */
static void resend_reply(struct id *id)
{
	if (id->state == ID_ANSWERING &&
	    send_mad(id, XR_SEND_SIDR_REPLY, resend_reply) != EINPROGRESS)
		finish(id);
}

static int answer(struct id *id, bool rejects, uint32_t qpn, const void *data, size_t length)
{
	int error =
		id->state == ID_ASKED ? store_private_data(id, data, length, REPLY_DATA) : EINVAL;

	if (error)
		return error;
	id->message.request_id = id->peer_id;
	id->message.rejects = rejects;
	id->message.qpn = qpn;
	id->message.qkey = rejects ? 0 : RDMA_UDP_QKEY;
	id->began = now_ns();
	error = send_mad(id, XR_SEND_SIDR_REPLY, resend_reply);
	replies_pending += error == EINPROGRESS;
	if (error == EINPROGRESS)
		id->state = ID_ANSWERING;
	else if (!error)
		finish(id);
	return error == EINPROGRESS ? 0 : error;
}

static int sidr_accept(struct id *id, const struct rdma_conn_param *param)
{
	const struct rdma_conn_param given = param ? *param : (struct rdma_conn_param){ 0 };
	const struct ibv_qp *qp = id->source.rdma->qp;
	LOCKED(&id->mutex);

	return answer(id, false, qp ? qp->qp_num : given.qp_num, given.private_data,
		      given.private_data_len);
}

static int sidr_reject(struct id *id, const void *data, size_t length)
{
	LOCKED(&id->mutex);

	return answer(id, true, 0, data, length);
}

/* A reply that is still to be sent outlives its id. */
static void sidr_end(struct id *id)
{
	if (id->state == ID_ASKED)
		answer(id, true, 0, NULL, 0);
	if (id->state != ID_ANSWERING)
		finish(id);
}

static bool has_asked(struct id *id)
{
	LOCKED(&id->mutex);

	return id->state >= ID_ASKING;
}

/* There is no connection: this only flushes the QP. */
static int sidr_disconnect(struct id *id)
{
	return has_asked(id) ? cm_qp_flush(id) : EINVAL;
}

static void take_request(struct id *listener, const struct requester *requester,
			 const struct xr_sidr_request *request)
{
	struct id *id = request_find(requester, listener->space);
	struct event *event;

	if (id) {
		id_put(id);
		return;
	}
	id = request_begin(listener, requester, &request->ip);
	if (!id)
		return;
	event = request_event(id, listener, &request->ip);
	if (event)
		event_give_data(event, request->private_data, REQUEST_DATA);
	request_announce(id, event);
}

static void sidr_receive(struct id *id, struct cm_device *device,
			 const struct received_mad *received, const struct ibv_wc *wc)
{
	const struct xr_mad *mad = &received->mad;
	struct requester requester;

	if (id->state == ID_ASKING && xr_mad_is(mad, XR_SIDR_REPLY))
		take_reply(id, &mad->sidr_reply);
	else if (id->state == ID_LISTENING && xr_mad_is(mad, XR_SIDR_REQUEST) &&
		 requester_of(&requester, device, received, wc))
		take_request(id, &requester, &mad->sidr_request);
}

const struct port_space udp_space = {
	.number = RDMA_PS_UDP,
	.wire = XR_UDP,
	.qp_type = IBV_QPT_UD,
	.connect = sidr_connect,
	.accept = sidr_accept,
	.reject = sidr_reject,
	.disconnect = sidr_disconnect,
	.receive = sidr_receive,
	.end = sidr_end,
};
