/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "random.h"
#include "service/cm.h"
#include "service/mad.h"
#include "service/mailbox.h"
#include "service/qp.h"

/* One XR_SEND_CM. */
struct draft {
	struct service *service;
	const struct client *client;
	const struct xr_cm_message *message;
	const struct xr_ah *path;
	struct xr_qp *mailbox; /* these two may be NULL */
	struct xr_cm_id *id;
	struct xr_mad *mad;
};

static struct xr_cm_id *id_of(const struct service *service, const struct xr_qp *mailbox)
{
	struct xr_cm_id *id = mailbox ? &service->state.cm_ids[xr_qp_index(mailbox->qpn)] : NULL;

	return id && id->qpn == mailbox->qpn ? id : NULL;
}

static void open_id(struct draft *draft, __be64 transaction, __be32 remote_id)
{
	const __u32 index = xr_qp_index(draft->mailbox->qpn);

	draft->id = &draft->service->state.cm_ids[index];
	*draft->id = (struct xr_cm_id){
		.peer = *xr_av_dgid(&draft->path->av),
		.transaction = transaction,
		.local_id = htobe32((__u32)random_number() * XR_PORT_QPS + index),
		.remote_id = remote_id,
	};
	__atomic_store_n(&draft->id->qpn, draft->mailbox->qpn, __ATOMIC_RELEASE);
}

/* Linux takes a second connection from one QP for proof that the first is stale, and ends that. */
static bool is_users_qp(const struct draft *draft, __be32 field)
{
	const struct service *service = draft->service;
	const __u32 qpn = be32toh(field) >> 8;
	const struct xr_qp *qp = &service->state.qps[xr_qp_index(qpn)];

	return qp->qpn == qpn && service->contexts[qp->context].user ==
					 service->contexts[draft->client->context].user;
}

static struct xr_cm_path describe_path(const struct draft *draft)
{
	const struct xr_av *av = &draft->path->av;
	struct xr_cm_path path = { .source_lid = XR_PERMISSIVE_LID,
				   .destination_lid = XR_PERMISSIVE_LID,
				   .flow_label = htobe32(xr_av_flow_label(av) << 12),
				   .traffic_class = xr_av_traffic_class(av),
				   .hop_limit = xr_av_hop_limit(av),
				   .sl = xr_av_sl(av) << 4,
				   .ack_timeout = draft->mad->request.path.ack_timeout };

	memcpy(path.source, mad_source(draft->service, draft->path), sizeof(path.source));
	memcpy(path.destination, xr_av_dgid(av), sizeof(path.destination));
	return path;
}

static int seal_request(struct draft *draft)
{
	struct xr_cm_request *request = &draft->mad->request;
	const struct service *service = draft->service;
	const struct xr_binding *binding = &draft->mailbox->binding;

	if (!xr_binding_covers(binding, XR_TCP, binding->port, mad_source(service, draft->path)))
		return -EINVAL;
	if (!is_users_qp(draft, request->qpn24_responder_resources8))
		return -EPERM;
	if (!draft->id)
		open_id(draft, random_number(), 0);
	request->service_id = htobe64(xr_service_id(XR_TCP, draft->message->port));
	request->guid = service_guid(service);
	request->pkey = htobe16(service->state.port->pkeys[0]);
	request->path = describe_path(draft);
	request->alternate = (struct xr_cm_path){};
	request->ip = mad_ip_header(service, draft->path, binding->port);
	return 0;
}

/* Linux matches what answers a request by the requester's ID alone, which a bystander could guess.
 */
static bool find_request(const struct draft *draft, struct xr_asked *asked)
{
	const struct xr_asker asker = { *xr_av_dgid(&draft->path->av), draft->mad->receiver_id,
					XR_TCP };

	return mad_was_asked(draft->service, draft->client, &asker, asked);
}

static int seal_reply(struct draft *draft)
{
	struct xr_asked asked;

	if (!is_users_qp(draft, draft->mad->reply.qpn))
		return -EPERM;
	if (draft->id ? !draft->id->accepted : !may_become_mailbox(draft->mailbox))
		return -EINVAL;
	if (!draft->id) {
		if (!find_request(draft, &asked))
			return -ENOENT;
		mailbox_make(draft->mailbox,
			     &(struct xr_binding){ .port = asked.port, .space = XR_TCP });
		open_id(draft, asked.transaction, draft->mad->receiver_id);
		draft->id->accepted = true;
	}
	draft->mad->reply.guid = service_guid(draft->service);
	return 0;
}

/* A peer matches these by both IDs, so the program may be believed about the peer's. */
static int seal_sequel(struct draft *draft)
{
	struct xr_mad *mad = draft->mad;
	struct xr_cm_id *id = draft->id;

	if (!id || !xr_mad_follows_request(mad))
		return -EINVAL;
	if (xr_mad_is(mad, XR_CM_REJECT) || xr_mad_is(mad, XR_CM_RECEIPT))
		mad->reject.subject = XR_ABOUT_REPLY;
	id->remote_id = id->remote_id ?: mad->receiver_id;
	return 0;
}

static int seal_with_id(struct draft *draft)
{
	struct xr_mad *mad = draft->mad;
	int error;

	if (!draft->mailbox ||
	    (draft->id && !xr_gid_equal(&draft->id->peer, xr_av_dgid(&draft->path->av))))
		return -EINVAL;
	error = xr_mad_is(mad, XR_CM_REQUEST) ? seal_request(draft)
		: xr_mad_is(mad, XR_CM_REPLY) ? seal_reply(draft)
					      : seal_sequel(draft);
	if (error)
		return error;
	draft->id->ah = draft->message->ah;
	draft->id->peer_qpn = draft->message->peer_qpn;
	mad->sender_id = draft->id->local_id;
	if (xr_mad_follows_request(mad))
		mad->receiver_id = draft->id->remote_id;
	/* That one repeats the transaction that it answers. */
	if (!xr_mad_is(mad, XR_CM_DISCONNECTED))
		mad->transaction = draft->id->transaction;
	return 0;
}

/* A request that has not been accepted has no ID on this side. */
static int seal_without_id(struct draft *draft)
{
	struct xr_mad *mad = draft->mad;
	struct xr_asked asked;

	if (!xr_mad_is(mad, XR_CM_REJECT) && !xr_mad_is(mad, XR_CM_RECEIPT))
		return -EINVAL;
	if (!find_request(draft, &asked))
		return -ENOENT;
	mad->transaction = asked.transaction;
	mad->sender_id = 0;
	mad->reject.subject = XR_ABOUT_REQUEST;
	return 0;
}

/* With this reason a peer finds the connection by the GUID and the sender's ID, and by no address.
 */
static void reject_as_timed_out(const struct service *service, struct xr_cm_reject *reject)
{
	const __be64 guid = service_guid(service);

	reject->reason = htobe16(XR_REJECT_TIMEOUT);
	reject->info_length = sizeof(guid) << 1;
	memcpy(reject->info, &guid, sizeof(guid));
}

/* A farewell does not wait its turn on the link, so each has to follow a MAD that did. */
static void prepare_farewell(struct xr_cm_id *id, const struct xr_mad *sent)
{
	if (xr_mad_is(sent, XR_CM_REQUEST) || xr_mad_is(sent, XR_CM_REPLY))
		id->farewell = XR_CM_REJECT;
	else if (xr_mad_is(sent, XR_CM_READY))
		id->farewell = XR_CM_DISCONNECT;
}

int cm_send(struct service *service, struct client *client, struct exchange *exchange)
{
	const struct xr_cm_message *message = &exchange->arguments.cm;
	struct draft draft = { .service = service,
			       .client = client,
			       .message = message,
			       .path = mad_path(service, client->context, message->ah),
			       .mailbox = qp_of(service, client, message->qpn),
			       .mad = &exchange->mad };
	int error;

	if (!draft.path)
		return -EINVAL;
	draft.id = id_of(service, draft.mailbox);
	draft.mad->kind = htobe32(XR_MAD_CM_SEND);
	error = (message->qpn ? seal_with_id : seal_without_id)(&draft);
	if (error)
		return error;
	if (xr_mad_is(draft.mad, XR_CM_REJECT) &&
	    draft.mad->reject.reason == htobe16(XR_REJECT_TIMEOUT))
		reject_as_timed_out(service, &draft.mad->reject);
	exchange->result.number = draft.mad->sender_id;
	error = mad_send(service, message->ah, draft.mad);
	if (!error && draft.id)
		prepare_farewell(draft.id, draft.mad);
	return error;
}

int cm_confirm(struct service *service, struct client *client, struct exchange *exchange)
{
	struct xr_cm_id *id = id_of(service, qp_of(service, client, exchange->arguments.cm.qpn));

	if (!id || !id->farewell)
		return -EINVAL;
	id->farewell = XR_CM_DISCONNECT;
	return 0;
}

/* Once, as Linux does. A peer that misses it finds out when it next sends. */
static void say_farewell(struct service *service, __u32 context, const struct xr_cm_id *id)
{
	const struct xr_ah *path = mad_path(service, context, id->ah);
	struct xr_mad mad = { .transaction = id->transaction,
			      .attribute = htobe16(id->farewell),
			      .sender_id = id->local_id };

	if (!id->farewell || !path || !xr_gid_equal(&id->peer, xr_av_dgid(&path->av)))
		return;
	mad.receiver_id = id->remote_id;
	if (id->farewell == XR_CM_DISCONNECT) {
		mad.disconnected_qpn = htobe32(id->peer_qpn << 8);
	} else {
		mad.reject.subject = XR_ABOUT_OTHER;
		mad.reject.reason = htobe16(XR_REJECT_BY_PROGRAM);
		if (!id->remote_id)
			reject_as_timed_out(service, &mad.reject);
	}
	mad_send_at_once(service, id->ah, &mad);
}

/* The mailbox still gets what the peer repeats. */
int cm_end(struct service *service, struct client *client, struct exchange *exchange)
{
	struct xr_cm_id *id = id_of(service, qp_of(service, client, exchange->arguments.cm.qpn));

	if (!id)
		return -EINVAL;
	if (!exchange->arguments.cm.peer_knows)
		say_farewell(service, client->context, id);
	id->farewell = 0;
	return 0;
}

void cm_release(struct service *service, __u32 context)
{
	FOR_EACH_BIT(index, service->qp_indices) {
		const struct xr_qp *qp = &service->state.qps[index];
		const struct xr_cm_id *id = qp->context == context ? id_of(service, qp) : NULL;

		if (id)
			say_farewell(service, context, id);
	}
}
