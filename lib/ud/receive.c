// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ud/receive.h"

#define GRH_LENGTH ((uint32_t)sizeof(struct xr_grh))
#define PREFETCH_LINES 4

/* Returns false if the receive has not one buffer that takes it all. */
XR_INLINE bool write_whole(const struct qp *qp, const struct receive *receive,
			   const struct xr_slot *slot, const uint8_t *payload)
{
	uint8_t *to;

	if (unlikely(!receive->num_sge || receive->sges[0].length < GRH_LENGTH + slot->length))
		return false;
	to = sge_memory(&context_of(qp)->regions, qp->receives->pd, &receive->sges[0],
			IBV_ACCESS_LOCAL_WRITE);
	if (unlikely(!to))
		return false;
	if (likely(slot->flags & XR_HAS_GRH))
		memcpy(to, &slot->grh, GRH_LENGTH);
	memcpy(to + GRH_LENGTH, payload, slot->length);
	return true;
}

/* Parks the message if it is given where to. IBV_WC_GENERAL_ERR if there is no memory for that. */
static enum ibv_wc_status write_or_park(const struct qp *qp, const struct receive *receive,
					const struct xr_slot *slot, const uint8_t *payload,
					struct parked **parked)
{
	const struct scatter_list list = { qp->receives->pd, receive->sges, receive->num_sge };
	const struct regions *regions = &context_of(qp)->regions;
	const uint32_t grh = slot->flags & XR_HAS_GRH ? GRH_LENGTH : 0;
	enum ibv_wc_status status =
		scatter_check(regions, &list, GRH_LENGTH + slot->length, IBV_ACCESS_LOCAL_WRITE);

	if (status)
		return status;
	if (!parked)
		return scatter(regions, &list, 0, &slot->grh, grh) &&
				       scatter(regions, &list, GRH_LENGTH, payload, slot->length)
			       ? IBV_WC_SUCCESS
			       : IBV_WC_LOC_PROT_ERR;
	*parked = parked_create(&list, GRH_LENGTH - grh, grh + slot->length);
	if (!*parked)
		return IBV_WC_GENERAL_ERR;
	memcpy(mempcpy((*parked)->bytes, &slot->grh, grh), payload, slot->length);
	return IBV_WC_SUCCESS;
}

XR_INLINE void complete(struct qp *qp, uint64_t wr_id, const struct xr_slot *slot,
			struct parked *parked)
{
	struct cq *cq = to_cq(qp->ibv.recv_cq);
	struct completion *entry = cq_reserve(cq);
	const bool has_lids = !(slot->flags & XR_HAS_CRC);

	if (unlikely(!entry)) {
		free(parked);
		return;
	}
	entry->wc = (struct ibv_wc){
		.wr_id = wr_id,
		.opcode = IBV_WC_RECV,
		.byte_len = GRH_LENGTH + slot->length,
		.imm_data = slot->immediate,
		.qp_num = qp->ibv.qp_num,
		.src_qp = slot->source_qpn,
		.wc_flags = (slot->flags & XR_HAS_GRH ? IBV_WC_GRH : 0) |
			    (slot->flags & XR_HAS_IMMEDIATE ? IBV_WC_WITH_IMM : 0),
		.slid = has_lids ? slot->slid : 0,
		.sl = slot->sl,
		.dlid_path_bits = has_lids ? slot->dlid_path_bits : 0,
	};
	entry->parked = parked;
	cq_commit(cq, entry, slot->flags & XR_SOLICITED);
}

XR_INLINE enum xr_drop deliver(struct qp *qp, const struct xr_slot *slot, const uint8_t *first,
			       const uint8_t *stored, bool may_write)
{
	const struct receive *receive = receive_at(qp->receives, qp->receives->tail);
	const uint8_t *payload = stored + (slot->flags & XR_HAS_CRC ? slot->payload_offset : 0);
	enum ibv_wc_status status = IBV_WC_SUCCESS;
	struct parked *parked = NULL;

	if (unlikely(!xr_qp_state_receives((enum xr_qp_state)qp->state)))
		return XR_DROP_qp_state;
	if (slot->flags & XR_HAS_CRC && unlikely(!packet_is_intact(slot, first, stored)))
		return XR_DROP_bad_icrc;
	if (unlikely(!receives_posted(qp->receives)))
		return XR_DROP_no_receive;
	if (unlikely(!may_write || !write_whole(qp, receive, slot, payload))) {
		status = write_or_park(qp, receive, slot, payload, may_write ? NULL : &parked);
		if (status == IBV_WC_LOC_LEN_ERR || status == IBV_WC_GENERAL_ERR)
			return status == IBV_WC_LOC_LEN_ERR ? XR_DROP_short_buffer
							    : XR_DROP_no_receive;
	}
	qp_consume_receive(qp);
	if (likely(!status)) {
		complete(qp, receive->wr_id, slot, parked);
	} else {
		qp_fail_receive(qp, receive->wr_id, status);
		batch_flush(&qp->engine->lane.batch);
		qp_fail(qp, IBV_QPS_ERR);
	}
	return XR_NO_DROP;
}

void ud_receive(struct qp *qp, const struct arrival *arrival, const struct cq *polled)
{
	const bool may_write = to_cq(qp->ibv.recv_cq) == polled;
	const uint8_t *stored = arrival->stored;
	struct xr_slot slot = *arrival->slot;

	for (uint32_t left = arrival->count; left; left--, stored += arrival->stride) {
		enum xr_drop drop;

		__builtin_prefetch(stored + PREFETCH_LINES * XR_CACHE_LINE);
		if (slot.flags & XR_HAS_CRC && stored != arrival->stored)
			slot_advance(&slot, stored);
		drop = deliver(qp, &slot, arrival->stored, stored, may_write);
		if (unlikely(drop != XR_NO_DROP)) {
			grant_credits(qp->receives, 1);
			tap_count_drop(&qp->engine->lane.tap, qp->ibv.qp_num, drop);
		}
	}
}
