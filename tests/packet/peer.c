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

static struct message message_of(const struct peer_send *send)
{
	return (struct message){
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
}

void peer_send(struct endpoint *endpoint, const struct peer_send *send)
{
	const struct message message = message_of(send);

	send_message(endpoint, &message);
}

void peer_send_chain(struct endpoint *endpoint, const struct peer_send *send, uint32_t count,
		     const uint8_t *payloads, const uint32_t *lengths, const uint32_t *immediates)
{
	const struct message message = message_of(send);
	struct send_request chain[DEFAULT_DEPTH], model;
	struct ibv_send_wr *bad;

	assert_in_range(count, 1, DEFAULT_DEPTH);
	prepare_send(endpoint, &message, &model);
	for (uint32_t i = 0; i < count; payloads += lengths[i++]) {
		struct ibv_send_wr *wr = &chain[i].wr;

		memcpy(endpoint->slots[i], payloads, lengths[i]);
		chain[i].sge[0] = slot_sge(endpoint, i, 0, lengths[i]);
		*wr = model.wr;
		wr->wr_id = i;
		wr->sg_list = chain[i].sge;
		wr->next = i + 1 < count ? &chain[i + 1].wr : NULL;
		if (immediates) {
			wr->opcode = IBV_WR_SEND_WITH_IMM;
			wr->imm_data = htobe32(immediates[i]);
		}
	}
	assert_ok(ibv_post_send(endpoint->qp, &chain[0].wr, &bad));
	for (uint32_t i = 0; i < count; i++)
		expect_completion(endpoint->send_cq, i, IBV_WC_SUCCESS);
}

void peer_post_work(const struct connection *connection, const struct peer_work *work)
{
	struct ibv_sge sge = { (uintptr_t)connection->memory + work->offset, work->length,
			       connection->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = work->opcode,
		.send_flags = work->flags,
		.imm_data = htobe32(work->immediate),
		.wr.rdma = { work->address, work->key },
	};

	if (work->opcode > IBV_WR_RDMA_READ)
		wr.wr.atomic = (typeof(wr.wr.atomic)){ work->address, work->compare_add, work->swap,
						       work->key };
	assert_ok(ibv_post_send(connection->qp, &wr, &bad));
}

int peer_poll_connection(const struct connection *connection, struct ibv_wc *wc)
{
	return ibv_poll_cq(connection->qp->send_cq, 1, wc);
}
