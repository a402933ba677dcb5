/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <bpf/bpf.h>

#include "random.h"
#include "service/mad.h"
#include "service/qp.h"
#include "service/sidr.h"

/* A binding has one transaction, so a second request is a retry. */
int sidr_request(struct service *service, struct client *client, struct exchange *exchange)
{
	const struct xr_sidr_message *message = &exchange->arguments.sidr;
	const struct xr_ah *path = mad_path(service, client->context, message->ah);
	struct xr_qp *qp = qp_of(service, client, message->qpn);
	struct xr_mad mad = { .attribute = htobe16(XR_SIDR_REQUEST) };
	__u64 random;

	if (!path || !qp ||
	    !xr_binding_covers(&qp->binding, XR_UDP, qp->binding.port, mad_source(service, path)))
		return -EINVAL;
	if (!qp->binding.transaction) {
		random_fill(&random, sizeof(random));
		XR_WRITE_ONCE(qp->binding.transaction, htobe64(random << 16 | qp->binding.port));
	}
	mad.transaction = qp->binding.transaction;
	mad.sender_id = htobe32(be64toh(mad.transaction));
	mad.sidr_request = (struct xr_sidr_request){
		.pkey = htobe16(service->state.port->pkeys[0]),
		.service_id = htobe64(xr_service_id(XR_UDP, message->port)),
		.ip = mad_ip_header(service, path, qp->binding.port),
	};
	memcpy(mad.sidr_request.private_data, exchange->attachment.bytes,
	       sizeof(mad.sidr_request.private_data));
	return mad_send(service, message->ah, &mad);
}

/* Linux matches a reply by its request ID alone, which a bystander could guess. */
int sidr_reply(struct service *service, struct client *client, struct exchange *exchange)
{
	const struct xr_sidr_message *message = &exchange->arguments.sidr;
	const struct xr_ah *path = mad_path(service, client->context, message->ah);
	struct xr_mad mad = { .attribute = htobe16(XR_SIDR_REPLY),
			      .sender_id = message->request_id };
	struct xr_asker asker = { .request_id = message->request_id, .space = XR_UDP };
	struct xr_asked asked;
	int error;

	if (!path)
		return -EINVAL;
	asker.address = *xr_av_dgid(&path->av);
	if (!mad_was_asked(service, client, &asker, &asked))
		return -ENOENT;
	mad.transaction = asked.transaction;
	mad.sidr_reply = (struct xr_sidr_reply){
		.status = message->rejects ? XR_SIDR_REJECTED : XR_SIDR_SUCCESS,
		.qpn = htobe32(message->qpn << 8),
		.service_id = htobe64(xr_service_id(XR_UDP, asked.port)),
		.qkey = htobe32(message->qkey),
	};
	memcpy(mad.sidr_reply.private_data, exchange->attachment.bytes,
	       sizeof(mad.sidr_reply.private_data));
	error = mad_send(service, message->ah, &mad);
	/* That the asker has given up is no more an error here than across the wire. */
	if (error && error != -ECONNREFUSED)
		return error;
	bpf_map_delete_elem(service->state.fd[XR_MAP_sidr_asked], &asker);
	return 0;
}
