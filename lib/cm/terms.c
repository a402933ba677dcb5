/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cm/request.h"
#include "cm/terms.h"
#include "core/limits.h"
#include "core/port.h"
#include "os/random.h"

/* 0.5 s, which is what the kernel's rdma_cm arrives at on RoCE. */
#define ACK_TIMEOUT 17
#define MOST_RETRIES 7
#define SHORTEST_CM_TIMEOUT 14 /* 67 ms */
#define TRANSPORT_MASK (3 << 1) /* 0 is RC */

/* What the program leaves open is the most that is on offer. */
static int choose_depth(uint8_t *depth, uint8_t wanted)
{
	if (wanted > MAX_READS && wanted != RDMA_MAX_RESP_RES)
		return EINVAL;
	if (wanted != RDMA_MAX_RESP_RES)
		*depth = wanted;
	return 0;
}

static int take_program_terms(struct id *id, struct rdma_conn_param *given,
			      const struct rdma_conn_param *param, size_t room)
{
	static const struct rdma_conn_param defaults = { .responder_resources = RDMA_MAX_RESP_RES,
							 .initiator_depth = RDMA_MAX_INIT_DEPTH,
							 .retry_count = MOST_RETRIES,
							 .rnr_retry_count = MOST_RETRIES };
	const struct ibv_qp *qp = id->source.rdma->qp;
	struct terms terms = id->terms;

	*given = param ? *param : defaults;
	if (given->private_data_len > room ||
	    choose_depth(&terms.responder_resources, given->responder_resources) ||
	    choose_depth(&terms.initiator_depth, given->initiator_depth))
		return EINVAL;
	given->retry_count = XR_MIN(given->retry_count, MOST_RETRIES);
	given->rnr_retry_count = XR_MIN(given->rnr_retry_count, MOST_RETRIES);
	given->srq = qp ? !!qp->srq : !!given->srq;
	given->flow_control = !!given->flow_control;
	terms.qpn = qp ? qp->qp_num : given->qp_num;
	id->terms = terms;
	return 0;
}

static void put_private_data(void *field, const struct rdma_conn_param *given)
{
	if (given->private_data)
		memcpy(field, given->private_data, given->private_data_len);
}

int terms_draft_request(struct id *id, const struct rdma_conn_param *param)
{
	struct xr_cm_request *request = &id->repeated.request;
	struct terms *terms = &id->terms;
	struct rdma_conn_param given;

	terms->responder_resources = terms->initiator_depth = MAX_READS;
	if (take_program_terms(id, &given, param, sizeof(request->private_data)))
		return EINVAL;
	terms->receive_psn = random_word() & XR_24_BITS;
	terms->retries = given.retry_count;
	terms->cm_retries = CM_RETRIES;
	terms->cm_timeout = CM_RESPONSE_TIMEOUT;
	if (!terms->has_ack_timeout)
		terms->ack_timeout = ACK_TIMEOUT;
	id->repeated = (struct xr_mad){ .attribute = htobe16(XR_CM_REQUEST) };
	*request = (struct xr_cm_request){
		.qpn24_responder_resources8 = htobe32(terms->qpn << 8 | terms->responder_resources),
		.initiator_depth = htobe32(terms->initiator_depth),
		.timeout5_transport2_flow_control1 =
			htobe32(CM_RESPONSE_TIMEOUT << 3 | given.flow_control),
		.psn24_timeout5_retries3 = htobe32(terms->receive_psn << 8 |
						   CM_RESPONSE_TIMEOUT << 3 | terms->retries),
		.mtu4_unused1_rnr_retries3 = id->path_record.mtu << 4 | given.rnr_retry_count,
		.cm_retries4_srq1_extended3 = CM_RETRIES << 4 | given.srq << 3,
		.path.ack_timeout = terms->ack_timeout << 3,
	};
	put_private_data(request->private_data, &given);
	return 0;
}

int terms_draft_reply(struct id *id, const struct rdma_conn_param *param)
{
	struct xr_cm_reply *reply = &id->repeated.reply;
	const struct terms *terms = &id->terms;
	struct rdma_conn_param given;

	if (take_program_terms(id, &given, param, sizeof(reply->private_data)))
		return EINVAL;
	id->repeated = (struct xr_mad){ .attribute = htobe16(XR_CM_REPLY) };
	*reply = (struct xr_cm_reply){
		.qpn = htobe32(terms->qpn << 8),
		.psn = htobe32(terms->receive_psn << 8),
		.responder_resources = terms->responder_resources,
		.initiator_depth = terms->initiator_depth,
		.ack_delay5_failover2_flow_control1 = given.flow_control,
		.rnr_retries3_srq1_unused4 = given.rnr_retry_count << 5 | given.srq << 4,
	};
	put_private_data(reply->private_data, &given);
	return 0;
}

/* What the peer initiates this end responds to, and the other way round. */
static void take_depths(struct terms *terms, uint8_t responder_resources, uint8_t initiator_depth)
{
	terms->responder_resources = XR_MIN(initiator_depth, MAX_READS);
	terms->initiator_depth = XR_MIN(responder_resources, MAX_READS);
}

enum xr_cm_reason terms_take_request(struct id *id, const struct xr_cm_request *request)
{
	const enum ibv_mtu mtu = request->mtu4_unused1_rnr_retries3 >> 4;
	const uint8_t cm_timeout = (be32toh(request->psn24_timeout5_retries3) & 0xff) >> 3;
	struct terms *terms = &id->terms;

	if (be32toh(request->timeout5_transport2_flow_control1) & TRANSPORT_MASK)
		return XR_REJECT_TRANSPORT;
	if (mtu < IBV_MTU_256 || mtu > port_active_mtu(id->device->context))
		return XR_REJECT_MTU;
	*terms = (struct terms){
		.peer_qpn = be32toh(request->qpn24_responder_resources8) >> 8,
		/* Now, since a program with a QP of its own readies that before it accepts. */
		.receive_psn = random_word() & XR_24_BITS,
		.send_psn = be32toh(request->psn24_timeout5_retries3) >> 8,
		.retries = be32toh(request->psn24_timeout5_retries3) & MOST_RETRIES,
		.rnr_retries = request->mtu4_unused1_rnr_retries3 & MOST_RETRIES,
		.ack_timeout = request->path.ack_timeout >> 3,
		.cm_retries = request->cm_retries4_srq1_extended3 >> 4,
		.cm_timeout = XR_MIN(XR_MAX(cm_timeout, SHORTEST_CM_TIMEOUT), CM_RESPONSE_TIMEOUT),
	};
	take_depths(terms, be32toh(request->qpn24_responder_resources8),
		    be32toh(request->initiator_depth));
	id->path_record.mtu = mtu;
	id_show_route(id);
	return 0;
}

void terms_take_reply(struct id *id, const struct xr_cm_reply *reply)
{
	struct terms *terms = &id->terms;

	terms->peer_qpn = be32toh(reply->qpn) >> 8;
	terms->send_psn = be32toh(reply->psn) >> 8;
	terms->rnr_retries = reply->rnr_retries3_srq1_unused4 >> 5;
	take_depths(terms, reply->responder_resources, reply->initiator_depth);
}

void terms_show(const struct id *id, const struct xr_mad *mad, struct event *event)
{
	struct rdma_conn_param *shown = &event->rdma.param.conn;
	const struct xr_cm_request *request = &mad->request;
	const struct xr_cm_reply *reply = &mad->reply;

	shown->responder_resources = id->terms.responder_resources;
	shown->initiator_depth = id->terms.initiator_depth;
	shown->rnr_retry_count = id->terms.rnr_retries;
	shown->qp_num = id->terms.peer_qpn;
	if (xr_mad_is(mad, XR_CM_REQUEST)) {
		shown->retry_count = id->terms.retries;
		shown->flow_control = be32toh(request->timeout5_transport2_flow_control1) & 1;
		shown->srq = request->cm_retries4_srq1_extended3 >> 3 & 1;
		event_give_data(event, request->private_data, sizeof(request->private_data));
	} else {
		shown->flow_control = reply->ack_delay5_failover2_flow_control1 & 1;
		shown->srq = reply->rnr_retries3_srq1_unused4 >> 4 & 1;
		event_give_data(event, reply->private_data, sizeof(reply->private_data));
	}
}
