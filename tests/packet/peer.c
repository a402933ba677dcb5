// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What verbs.py cannot reach through ctypes: the inline verbs and the fields of their objects. */
#include "peer.h"

struct endpoint *peer_open(struct ibv_context *context)
{
	return endpoint_open(context);
}

struct peer_view peer_view(struct endpoint *endpoint)
{
	return (struct peer_view){ endpoint->qp, endpoint->slots[0], SLOT_SIZE,
				   endpoint->qp->qp_num, endpoint->channel->fd };
}

int peer_restart(struct endpoint *endpoint, uint32_t qkey, uint32_t psn, uint16_t pkey_index)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .qkey = qkey, .sq_psn = psn };

	endpoint->pkey_index = pkey_index;
	endpoint_restart(endpoint, IBV_QPS_RTR);
	return ibv_modify_qp(endpoint->qp, &attr, IBV_QP_STATE | IBV_QP_QKEY | IBV_QP_SQ_PSN);
}

int peer_arm(struct endpoint *endpoint)
{
	return ibv_req_notify_cq(endpoint->recv_cq, 0);
}

int peer_poll(struct endpoint *endpoint, struct ibv_wc *wc)
{
	return ibv_poll_cq(endpoint->recv_cq, 1, wc);
}

void peer_send(struct endpoint *endpoint, const struct peer_send *send)
{
	const struct message message = {
		.route = { .grh = { parse_gid(send->destination), send->flow_label,
				    send->sgid_index, send->hop_limit, send->traffic_class },
			   .sl = send->sl,
			   .is_global = true,
			   .port_num = PORT },
		.qpn = send->qpn,
		.qkey = send->qkey,
		.length = send->length,
		.seed = 1,
		.flags = send->solicited ? IBV_SEND_SOLICITED : 0,
		.with_immediate = send->immediate,
		.immediate = htobe32(send->immediate),
	};

	send_message(endpoint, &message);
}
