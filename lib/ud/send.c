// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/ah.h"
#include "ud/backlog.h"
#include "ud/send.h"

inline int ud_check_send(const struct qp *qp, const struct ibv_send_wr *wr)
{
	if (unlikely(wr->opcode != IBV_WR_SEND && wr->opcode != IBV_WR_SEND_WITH_IMM))
		return EINVAL;
	if (unlikely(!wr->wr.ud.ah || wr->wr.ud.ah->context != qp->ibv.context))
		return EINVAL;
	return qp_check_buffers(qp, wr, true);
}

/* borrower is NULL unless the packet goes to that batch at once. */
XR_INLINE enum ibv_wc_status take_payload(const struct qp *qp, const struct ibv_send_wr *wr,
					  const struct reservation *packet,
					  const struct batch *borrower)
{
	uint32_t length = 0;

	for (int i = 0; i < wr->num_sge; i++) {
		const struct ibv_sge *sge = &wr->sg_list[i];
		const void *from = (const void *)(uintptr_t)sge->addr;

		if (unlikely(!sge->length))
			continue;
		if (unlikely(sge->length > XR_MAX_PAYLOAD - length))
			return IBV_WC_LOC_LEN_ERR;
		if (!(wr->send_flags & IBV_SEND_INLINE))
			from = sge_memory(&context_of(qp)->regions, qp->ibv.pd, sge, 0);
		if (unlikely(!from))
			return IBV_WC_LOC_PROT_ERR;
		if (borrower && wr->num_sge == 1 && batch_may_borrow(borrower, sge->length))
			packet->send->borrowed = from;
		else
			memcpy(packet->payload + length, from, sge->length);
		length += sge->length;
	}
	packet->request->length = length;
	return IBV_WC_SUCCESS;
}

XR_INLINE int post_one(struct batch *batch, struct qp *qp, const struct ibv_send_wr *wr)
{
	const struct reservation packet = batch_reserve(batch);
	const bool immediate = wr->opcode == IBV_WR_SEND_WITH_IMM;
	struct ah *ah = to_ah(wr->wr.ud.ah);
	const bool held = !qp_may_send(qp) || ah->picoseconds_per_byte || qp->holding;
	enum ibv_wc_status status;
	int error;

	*packet.send = (struct send){
		.sender = &qp->sender,
		.route = &ah->route,
		.id = wr->wr_id,
		.signaled = qp->signal_all || wr->send_flags & IBV_SEND_SIGNALED,
	};
	*packet.request = (struct xr_request){
		.qpn = qp->ibv.qp_num,
		.ah = ah->ibv.handle,
		.dest_qpn = wr->wr.ud.remote_qpn & XR_24_BITS,
		.qkey = wr->wr.ud.remote_qkey,
		.immediate = immediate ? wr->imm_data : 0,
		.flags = (immediate ? XR_HAS_IMMEDIATE : 0) |
			 (wr->send_flags & IBV_SEND_SOLICITED ? XR_SOLICITED : 0),
	};
	status = take_payload(qp, wr, &packet, held ? NULL : batch);
	qp->sends_outstanding++;
	if (unlikely(status || held))
		error = backlog_add(qp, &packet, status);
	else
		error = batch_commit(batch);
	if (unlikely(error))
		qp->sends_outstanding--;
	return error;
}

int ud_post_send(struct qp *qp, struct ibv_send_wr **chain, uint32_t *posted)
{
	struct batch *batch = &qp->engine->lane.batch;
	struct ibv_send_wr *wr = *chain;
	uint32_t count = 0;
	int error = 0;

	for (; wr; wr = wr->next, count++) {
		error = unlikely(qp->state < IBV_QPS_RTS) ? EINVAL : ud_check_send(qp, wr);
		if (likely(!error))
			error = qp_has_room(qp, 1) ? post_one(batch, qp, wr) : ENOMEM;
		if (unlikely(error))
			break;
	}
	*chain = wr;
	*posted += count;
	return error;
}

void ud_sent(const struct send *sends, const struct xr_request *requests, uint32_t count)
{
	struct qp *qp = container_of(sends->sender, struct qp, sender);

	for (uint32_t i = 0; i < count; i++)
		qp_complete_send(qp, &sends[i], IBV_WC_SEND, IBV_WC_SUCCESS, requests[i].length);
}

void ud_send_failed(const struct send *send, enum send_failure failure)
{
	static const enum ibv_wc_status statuses[] = {
		[SEND_FLUSHED] = IBV_WC_WR_FLUSH_ERR,	 [SEND_TOO_LONG] = IBV_WC_LOC_LEN_ERR,
		[SEND_REFUSED] = IBV_WC_LOC_QP_OP_ERR,	 [SEND_STUCK] = IBV_WC_GENERAL_ERR,
		[SEND_UNREADABLE] = IBV_WC_LOC_PROT_ERR, [SEND_PORT_LOST] = IBV_WC_WR_FLUSH_ERR,
	};
	struct qp *qp = container_of(send->sender, struct qp, sender);

	qp_complete_send(qp, send, IBV_WC_SEND, statuses[failure], 0);
	if (failure != SEND_FLUSHED)
		qp_fail(qp, failure == SEND_PORT_LOST ? IBV_QPS_ERR : IBV_QPS_SQE);
}
