/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cm/connection.h"
#include "cm/mailbox.h"
#include "cm/messages.h"
#include "cm/peers.h"
#include "cm/qp.h"
#include "cm/request.h"
#include "cm/terms.h"
#include "core/ah.h"

/* By when the connection's packets have left the network. */
#define TIME_WAIT SECOND

/* See awaits_listener(). The pause doubles, to 240 ms in all. */
#define LISTENER_RETRIES 4
#define LISTENER_PAUSE (16 * MILLISECOND)

#define REJECT_DATA sizeof(((struct xr_cm_reject *)0)->private_data)

static bool awaits_answer(const struct id *id)
{
	return id->state == ID_ASKING || id->state == ID_REPLY_SENT ||
	       id->state == ID_DISCONNECTING;
}

static bool is_open(const struct id *id)
{
	return id->state >= ID_REPLY_SENT && id->state <= ID_CONNECTED;
}

static void enter(struct id *id, enum id_state state)
{
	id_cancel_timer(id);
	id->state = state;
	if (!is_open(id))
		peer_forget(id);
}

/* Endings. */

static void end_attempt(struct id *id, bool peer_knows)
{
	messages_end(id, peer_knows);
	enter(id, ID_FAILED);
}

static void flush_qp(struct event *event)
{
	cm_qp_flush(id_of_event(event));
}

static void report_rejection(struct id *id, int reason, const struct xr_cm_reject *reject)
{
	static const struct xr_cm_reject empty;
	struct event *event = event_new(&id->source, RDMA_CM_EVENT_REJECTED, reason);

	if (!event)
		return;
	event_give_data(event, (reject ?: &empty)->private_data, REJECT_DATA);
	event->on_taken = flush_qp;
	event_post(event);
}

static void end_time_wait(struct id *id)
{
	if (!id->destroyed)
		event_raise(&id->source, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
}

static void finish_disconnecting(struct id *id, int status)
{
	messages_end(id, true);
	enter(id, ID_DISCONNECTED);
	event_raise(&id->source, RDMA_CM_EVENT_DISCONNECTED, status);
	id_set_timer(id, id->device, now_ns() + TIME_WAIT, end_time_wait);
}

/* Repeating a MAD until it is answered. */

static void time_out(struct id *id)
{
	if (id->state == ID_DISCONNECTING) {
		finish_disconnecting(id, -ETIMEDOUT);
		return;
	}
	end_attempt(id, false);
	event_raise(&id->source, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT);
}

static void repeat(struct id *id);

/*
 * Listening takes longer here than in the kernel, and programs count on it: perftest's client
 * crashes if its request overtakes its server. So "no listener" is not believed at once.
 */
static bool awaits_listener(struct id *id, int reason)
{
	const unsigned int retries = id->terms.cm_retries - id->attempts_left;

	if (reason != XR_REJECT_NO_LISTENER || id->state != ID_ASKING ||
	    retries >= LISTENER_RETRIES)
		return false;
	id_set_timer(id, id->device, now_ns() + (LISTENER_PAUSE << retries), repeat);
	return true;
}

/* What the service of another host would have answered. */
static void take_refusal(struct id *id)
{
	const int reason = id->state == ID_ASKING ? XR_REJECT_NO_LISTENER : XR_REJECT_UNKNOWN_ID;

	if (id->state == ID_DISCONNECTING) {
		finish_disconnecting(id, 0);
	} else if (!awaits_listener(id, reason)) {
		end_attempt(id, true);
		report_rejection(id, reason, NULL);
	}
}

static int attempt(struct id *id)
{
	const int error = message_send(id, &id->repeated);

	if (error == ECONNREFUSED)
		take_refusal(id);
	else
		id_set_timer(id, id->device, now_ns() + XR_CM_TIMEOUT_NS(id->terms.cm_timeout),
			     repeat);
	return error == EPERM ? error : 0;
}

static void repeat(struct id *id)
{
	if (!awaits_answer(id))
		return;
	if (id->attempts_left--)
		attempt(id);
	else
		time_out(id);
}

/* Sends id->repeated. If the service will not, the id stays as it was. */
static int begin_repeating(struct id *id, enum id_state state)
{
	const enum id_state before = id->state;
	int error;

	enter(id, state);
	if (state == ID_REPLY_SENT)
		peer_remember(id);
	id->attempts_left = id->terms.cm_retries;
	id->was_put_off = false;
	error = attempt(id);
	if (error)
		enter(id, before);
	return error;
}

static int begin_disconnecting(struct id *id)
{
	id->repeated = (struct xr_mad){ .attribute = htobe16(XR_CM_DISCONNECT),
					.disconnected_qpn = htobe32(id->terms.peer_qpn << 8) };
	return begin_repeating(id, ID_DISCONNECTING);
}

/* The program's calls. */

static bool lacks_handle(struct id *id, enum id_state state)
{
	LOCKED(&id->mutex);

	return id->state == state && !id->ah;
}

/* Waits for the neighbour while no lock is held, so that the call proper need not. */
static void reach_peer(struct id *id, enum id_state state)
{
	struct ibv_ah *ah =
		lacks_handle(id, state) ? ah_create(id->device->pd, &id->path, 0) : NULL;
	LOCKED(&id->mutex);

	if (!id->ah)
		id->ah = ah;
	else if (ah)
		ah_destroy(to_ah(ah));
}

static int connection_connect(struct id *id, const struct rdma_conn_param *param)
{
	union xr_gid destination;

	reach_peer(id, ID_ROUTE_RESOLVED);
	LOCKED(&id->mutex);
	memcpy(&destination, &id->path.grh.dgid, sizeof(destination));
	if (id->state != ID_ROUTE_RESOLVED || xr_gid_is_multicast(&destination))
		return EINVAL;
	if (id->device->context->gone)
		return ENODEV;
	return terms_draft_request(id, param) ?: begin_repeating(id, ID_ASKING);
}

static int connection_accept(struct id *id, const struct rdma_conn_param *param)
{
	int error;

	reach_peer(id, ID_ASKED);
	LOCKED(&id->mutex);
	error = id->state == ID_ASKED ? terms_draft_reply(id, param) : EINVAL;
	if (!error && !id_mailbox(id, id->device))
		error = mailbox_open(id, id->device, ONE_PEERS_BUFFERS, NULL);
	return error ?: cm_qp_connect(id, IBV_QPS_RTS) ?: begin_repeating(id, ID_REPLY_SENT);
}

static void refuse(struct id *id, enum xr_cm_reason reason, const void *data, size_t length)
{
	message_reject(id, reason, data, length);
	end_attempt(id, true);
	/* If that was lost, the program is asked again. */
	request_forget(id);
}

static int connection_reject(struct id *id, const void *data, size_t length)
{
	reach_peer(id, ID_ASKED);
	LOCKED(&id->mutex);
	if ((id->state != ID_ASKED && id->state != ID_REPLY_RECEIVED) || length > REJECT_DATA)
		return EINVAL;
	refuse(id, XR_REJECT_BY_PROGRAM, data, length);
	return 0;
}

static int connection_disconnect(struct id *id)
{
	const int error = cm_qp_flush(id);
	LOCKED(&id->mutex);

	if (error || !is_open(id))
		return error ?: id->state >= ID_ASKING ? 0 : EINVAL;
	return begin_disconnecting(id);
}

static void confirm(struct id *id)
{
	message_ready(id);
	id->state = ID_CONNECTED;
}

int connection_establish(struct id *id)
{
	LOCKED(&id->mutex);

	if (id->state != ID_REPLY_RECEIVED || id->source.rdma->qp)
		return EINVAL;
	confirm(id);
	return 0;
}

static void take_ready(struct id *id)
{
	messages_confirm(id);
	enter(id, ID_CONNECTED);
	event_raise(&id->source, RDMA_CM_EVENT_ESTABLISHED, 0);
}

int connection_notify(struct id *id)
{
	LOCKED(&id->mutex);

	if (id->state != ID_REPLY_SENT)
		return id->state == ID_CONNECTED ? EISCONN : EINVAL;
	take_ready(id);
	return 0;
}

static void connection_end(struct id *id)
{
	if (id->state == ID_ASKED)
		message_reject(id, XR_REJECT_BY_PROGRAM, NULL, 0);
	else if (awaits_answer(id) || is_open(id))
		messages_end(id, id->state == ID_DISCONNECTING);
	enter(id, ID_FAILED);
	request_forget(id);
	if (id->ah)
		ah_destroy(to_ah(id->ah));
	id->ah = NULL;
}

/*
 * A request that is repeated from now on is rejected for want of a listener. So those that have
 * yet to be established are told to wait.
 */
void connections_lose_listener(const struct id *listener)
{
	for (struct id *id = id_next(NULL); id; id = id_next(id)) {
		LOCKED(&id->mutex);

		if (id->is_request && id->space == &tcp_space &&
		    id->local.port == listener->local.port &&
		    (id->state == ID_ASKED || id->state == ID_REPLY_SENT))
			message_receipt(id);
	}
}

/* The peer's MADs, at a listener. */

/*
 * A QP that connects again has lost its first connection without a word. As in Linux that one is
 * ended, and the second is rejected, since the first's packets may still be on their way.
 */
static bool ends_stale_connection(const struct id *id)
{
	struct id *stale = peer_find(id);

	if (!stale)
		return false;
	pthread_mutex_lock(&stale->mutex);
	if (is_open(stale))
		begin_disconnecting(stale);
	pthread_mutex_unlock(&stale->mutex);
	id_put(stale);
	return true;
}

/* Until now the id was its listener's, and could have no event of its own. */
static void note_seen(struct event *event)
{
	struct id *id = id_of_event(event);
	LOCKED(&id->mutex);

	id->is_unseen = false;
	if (id->state == ID_FAILED)
		report_rejection(id, id->withdrawn_for, NULL);
}

/* As in Linux, one that finds the backlog full gets no answer, and may find room when repeated. */
static void take_request(struct id *listener, const struct requester *requester,
			 const struct xr_mad *mad)
{
	struct id *id = backlog_is_full(listener)
				? NULL
				: request_begin(listener, requester, &mad->request.ip);
	enum xr_cm_reason reason;
	struct event *event;

	if (!id)
		return;
	reason = terms_take_request(id, &mad->request);
	if (!reason && ends_stale_connection(id))
		reason = XR_REJECT_STALE;
	if (reason)
		refuse(id, reason, NULL, 0);
	event = reason ? NULL : request_event(id, listener, &mad->request.ip);
	if (event) {
		terms_show(id, mad, event);
		event->on_taken = note_seen;
		id->is_unseen = true;
	}
	request_announce(id, event);
}

static void take_rejection(struct id *id, const struct xr_cm_reject *reject)
{
	if (awaits_listener(id, be16toh(reject->reason)))
		return;
	end_attempt(id, true);
	id->withdrawn_for = be16toh(reject->reason);
	if (!id->is_unseen)
		report_rejection(id, id->withdrawn_for, reject);
}

static void take_sequel_of_request(struct id *id, const struct xr_mad *mad)
{
	LOCKED(&id->mutex);

	if (id->destroyed)
		return;
	if (xr_mad_is(mad, XR_CM_REQUEST) && id->state == ID_ASKED)
		message_receipt(id);
	else if (xr_mad_is(mad, XR_CM_REJECT) &&
		 (id->state == ID_ASKED || id->state == ID_REPLY_SENT))
		take_rejection(id, &mad->reject);
}

static void take_at_listener(struct id *listener, const struct requester *requester,
			     const struct xr_mad *mad)
{
	struct id *id = request_find(requester, listener->space);

	if (id) {
		take_sequel_of_request(id, mad);
		id_put(id);
	} else if (xr_mad_is(mad, XR_CM_REQUEST) && xr_mad_port(mad) == listener->local.port) {
		take_request(listener, requester, mad);
	}
}

/* The peer's MADs, at one end of a connection. */

/* If the peer has gone meanwhile, the next event says so. */
static void ready_qp(struct event *event)
{
	struct id *id = id_of_event(event);
	LOCKED(&id->mutex);

	if (!id->source.rdma->qp)
		return;
	event->rdma.status =
		id->state == ID_FAILED ? -ECONNREFUSED : -cm_qp_connect(id, IBV_QPS_RTS);
	event->rdma.event =
		event->rdma.status ? RDMA_CM_EVENT_CONNECT_ERROR : RDMA_CM_EVENT_ESTABLISHED;
	if (id->state == ID_REPLY_RECEIVED && event->rdma.status)
		refuse(id, XR_REJECT_BY_PROGRAM, NULL, 0);
	else if (id->state == ID_REPLY_RECEIVED)
		confirm(id);
}

static void take_reply(struct id *id, const struct xr_mad *mad)
{
	struct event *event = event_new(&id->source, RDMA_CM_EVENT_CONNECT_RESPONSE, 0);

	if (!event)
		return;
	enter(id, ID_REPLY_RECEIVED);
	id->peer_id = mad->sender_id;
	terms_take_reply(id, &mad->reply);
	if (ends_stale_connection(id)) {
		free(event);
		refuse(id, XR_REJECT_STALE, NULL, 0);
		report_rejection(id, XR_REJECT_STALE, NULL);
		return;
	}
	peer_remember(id);
	terms_show(id, mad, event);
	event->on_taken = ready_qp;
	event_post(event);
}

/* Once for each MAD, so that a peer cannot hold an id for ever. */
static void take_receipt(struct id *id, const struct xr_cm_receipt *receipt)
{
	const unsigned int timeout =
		XR_MAX(XR_MIN(receipt->timeout >> 3, RECEIPT_TIMEOUT), id->terms.cm_timeout);

	if (!id->was_put_off)
		id_set_timer(id, id->device, now_ns() + XR_CM_TIMEOUT_NS(timeout), repeat);
	id->was_put_off = true;
}

static void take_answer_to_request(struct id *id, const struct xr_mad *mad)
{
	const bool about_request = (mad->reject.subject & XR_SUBJECT_MASK) == XR_ABOUT_REQUEST;

	if (xr_mad_is(mad, XR_CM_REPLY))
		take_reply(id, mad);
	else if (xr_mad_is(mad, XR_CM_REJECT) && about_request)
		take_rejection(id, &mad->reject);
	else if (xr_mad_is(mad, XR_CM_RECEIPT) && about_request)
		take_receipt(id, &mad->receipt);
}

/* Answered at once, where Linux leaves the peer waiting until the program has disconnected too. */
static void take_disconnect(struct id *id, const struct xr_mad *mad)
{
	if (id->state < ID_FAILED || be32toh(mad->disconnected_qpn) >> 8 != id->terms.qpn)
		return;
	message_disconnected(id, mad);
	if (is_open(id) || id->state == ID_DISCONNECTING)
		finish_disconnecting(id, 0);
}

static void take_from_peer(struct id *id, const struct xr_mad *mad)
{
	switch (xr_mad_attribute(mad)) {
	case XR_CM_REPLY:
		if (id->state == ID_REPLY_RECEIVED)
			message_receipt(id);
		else if (id->state == ID_CONNECTED)
			message_ready(id);
		break;
	case XR_CM_RECEIPT:
		if (id->state == ID_REPLY_SENT)
			take_receipt(id, &mad->receipt);
		break;
	case XR_CM_REJECT:
		if (id->state == ID_REPLY_SENT || id->state == ID_REPLY_RECEIVED)
			take_rejection(id, &mad->reject);
		/* From an acceptor that went before our confirmation came. */
		else if (id->state == ID_CONNECTED || id->state == ID_DISCONNECTING)
			finish_disconnecting(id, 0);
		break;
	case XR_CM_READY:
		if (id->state == ID_REPLY_SENT)
			take_ready(id);
		break;
	case XR_CM_DISCONNECT:
		take_disconnect(id, mad);
		break;
	case XR_CM_DISCONNECTED:
		if (id->state == ID_DISCONNECTING)
			finish_disconnecting(id, 0);
		break;
	}
}

/* XDP goes by these too, but a frame can also name the mailbox itself. */
static bool is_from_peer(const struct id *id, const struct requester *sender,
			 const struct xr_mad *mad)
{
	return xr_mad_follows_request(mad) && mad->receiver_id == id->own_id &&
	       !memcmp(&sender->path.grh.dgid, &id->path.grh.dgid, sizeof(id->path.grh.dgid)) &&
	       (id->state == ID_ASKING || mad->sender_id == id->peer_id);
}

static void connection_receive(struct id *id, struct cm_device *device,
			       const struct received_mad *received, const struct ibv_wc *wc)
{
	const struct xr_mad *mad = &received->mad;
	struct requester requester;

	if (!requester_of(&requester, device, received, wc))
		return;
	if (id->state == ID_LISTENING)
		take_at_listener(id, &requester, mad);
	else if (is_from_peer(id, &requester, mad))
		(id->state == ID_ASKING ? take_answer_to_request : take_from_peer)(id, mad);
}

const struct port_space tcp_space = {
	.number = RDMA_PS_TCP,
	.wire = XR_TCP,
	.qp_type = IBV_QPT_RC,
	.connect = connection_connect,
	.accept = connection_accept,
	.reject = connection_reject,
	.disconnect = connection_disconnect,
	.receive = connection_receive,
	.end = connection_end,
};
