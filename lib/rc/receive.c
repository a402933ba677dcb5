// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "rc/connected_qp.h"
#include "rc/dispatch.h"
#include "rc/receive.h"

/* A run of this many packets is part of a stream. */
#define STREAM 4

static bool was_marked(const struct xr_slot *slot)
{
	const struct iphdr *ipv4 = (const void *)((const uint8_t *)&slot->grh + XR_GRH_IPV4_OFFSET);
	const uint8_t class = slot->framing == XR_FRAMING_IPV4
				      ? ipv4->tos
				      : be32toh(slot->grh.version_class_flow) >> 20;

	return slot->flags & XR_HAS_CRC && (class & XR_ECN_MASK) == XR_ECN_CONGESTED;
}

static enum xr_drop unpack(struct packet *packet, const struct xr_slot *slot, const uint8_t *first,
			   const uint8_t *stored)
{
	uint32_t start = 0, end = slot->length;

	if (slot->flags & XR_HAS_CRC) {
		if (unlikely(!packet_is_intact(slot, first, stored)))
			return XR_DROP_bad_icrc;
		start = slot->framing == XR_FRAMING_ROCE_V1 ? 0 : XR_UDP_HEADER_LEN;
		end += slot->payload_offset;
	}
	return likely(packet_parse(packet, stored + start, end - start)) ? XR_NO_DROP
									 : XR_DROP_malformed;
}

static enum xr_drop hand_over(struct qp *qp, const struct packet *packet, uint64_t now)
{
	struct endpoint *endpoint = endpoint_of(qp);
	const bool had_heard_peer = endpoint->responder.has_heard_peer;
	enum xr_drop drop;

	if (unlikely(!xr_qp_state_receives((enum xr_qp_state)qp->state)))
		return XR_DROP_qp_state;
	drop = endpoint_receive(endpoint, packet, now);
	if (unlikely(qp->state == IBV_QPS_RTR) && !had_heard_peer &&
	    endpoint->responder.has_heard_peer)
		qp_raise(qp, IBV_EVENT_COMM_EST);
	return drop;
}

void connected_receive(struct qp *qp, const struct arrival *arrival, const struct cq *polled UNUSED)
{
	struct engine *engine = qp->engine;
	const uint8_t *stored = arrival->stored;
	struct xr_slot slot = *arrival->slot;
	struct packet packet = { .may_be_bundle = !(slot.flags & XR_HAS_CRC),
				 .congested = engine->ring_is_crowded || was_marked(&slot) };
	const uint64_t now = now_ns();

	for (uint32_t left = arrival->count; left; left--, stored += arrival->stride) {
		enum xr_drop drop;

		if (slot.flags & XR_HAS_CRC && stored != arrival->stored)
			slot_advance(&slot, stored);
		drop = unpack(&packet, &slot, arrival->stored, stored);
		if (likely(drop == XR_NO_DROP))
			drop = hand_over(qp, &packet, now);
		if (unlikely(drop != XR_NO_DROP))
			tap_count_drop(&engine->lane.tap, qp->ibv.qp_num, drop);
	}
	/* A program that spins on a short write needs the CPU that the thread would spin on. */
	engine->standby.more_expected |= arrival->count >= STREAM ||
					 packet_has(&packet, XR_OP_READ | XR_OP_ATOMIC) ||
					 !packet_has(&packet, XR_OP_LAST);
	/* It answers, and goes on sending, once for all that the ring has. */
	qp_set_holding(qp, true);
}
