/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cm/mailbox.h"
#include "cm/messages.h"
#include "core/ah.h"

/* A paced link gives QP 1 its turn well within this. */
#define LINK_PATIENCE (100 * MILLISECOND)

static struct xr_call call_for(const struct id *id, enum xr_operation operation)
{
	const struct mailbox *mailbox = id->state == ID_ASKED ? NULL : id_mailbox(id, id->device);

	return (struct xr_call){
		.operation = operation,
		.arguments.cm = { .qpn = mailbox ? mailbox->qp->qp_num : 0,
				  .peer_qpn = id->terms.peer_qpn,
				  .port = ntohs(id->source.rdma->route.addr.dst_sin.sin_port) },
	};
}

int message_send(struct id *id, struct xr_mad *mad)
{
	struct xr_call call = call_for(id, XR_SEND_CM);
	const uint64_t began = now_ns();
	int error;

	id->ah = id->ah ?: ah_try_create(id->device->pd, &id->path, 0);
	if (!id->ah)
		return errno;
	call.arguments.cm.ah = id->ah->handle;
	/* An acceptor's receipt is for the request, which knows no ID of this end. */
	if (id->is_request && mad->attribute == htobe16(XR_CM_RECEIPT))
		call.arguments.cm.qpn = 0;
	call.mad = mad;
	mad->receiver_id = id->peer_id;
	while ((error = mailbox_call(id->device, &call)) == EAGAIN &&
	       now_ns() - began < LINK_PATIENCE)
		sleep_for(ah_retry_interval(now_ns() - began));
	id->own_id = id->own_id ?: call.result.number;
	return error;
}

void message_ready(struct id *id)
{
	message_send(id, &(struct xr_mad){ .attribute = htobe16(XR_CM_READY) });
}

void message_receipt(struct id *id)
{
	message_send(id, &(struct xr_mad){ .attribute = htobe16(XR_CM_RECEIPT),
					   .receipt.timeout = RECEIPT_TIMEOUT << 3 });
}

void message_reject(struct id *id, enum xr_cm_reason reason, const void *data, size_t length)
{
	struct xr_mad mad = { .attribute = htobe16(XR_CM_REJECT),
			      .reject.reason = htobe16(reason) };

	if (data)
		memcpy(mad.reject.private_data, data, length);
	message_send(id, &mad);
}

void message_disconnected(struct id *id, const struct xr_mad *request)
{
	message_send(id, &(struct xr_mad){ .transaction = request->transaction,
					   .attribute = htobe16(XR_CM_DISCONNECTED) });
}

void messages_confirm(struct id *id)
{
	struct xr_call call = call_for(id, XR_CONFIRM_CM);

	mailbox_call(id->device, &call);
}

void messages_end(struct id *id, bool peer_knows)
{
	struct xr_call call = call_for(id, XR_END_CM);

	call.arguments.cm.peer_knows = peer_knows;
	if (call.arguments.cm.qpn)
		mailbox_call(id->device, &call);
}
