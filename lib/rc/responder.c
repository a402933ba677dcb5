// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/clock.h"
#include "rc/replies.h"
#include "rc/responder.h"

#define CNP_INTERVAL (50 * MICROSECOND)

enum outcome {
	DONE,
	NO_RECEIVE,
	INVALID,
	DENIED,
	RECEIVE_TOO_SHORT,
	RECEIVE_UNWRITABLE,
};

void responder_stop(struct endpoint *endpoint)
{
	struct responder *responder = &endpoint->responder;

	free(responder->replies);
	*responder = (struct responder){ .expected_psn = responder->expected_psn };
}

void responder_start(struct endpoint *endpoint)
{
	endpoint->responder.taken_psn = endpoint->responder.expected_psn =
		psn_first(endpoint->attributes->rq_psn);
}

static bool allows(const struct endpoint *endpoint, unsigned int access)
{
	return endpoint->attributes->qp_access_flags & access;
}

static struct ibv_sge target_of(const struct packet *packet)
{
	const struct xr_reth *reth = (const void *)packet->headers;

	return (struct ibv_sge){ be64toh(reth->address), be32toh(reth->length),
				 be32toh(reth->key) };
}

/* An empty range needs no key. */
static enum outcome check_target(const struct endpoint *endpoint, const struct ibv_sge *target,
				 unsigned int access)
{
	if (!allows(endpoint, access) || target->length > MAX_MESSAGE)
		return INVALID;
	return !target->length || sge_memory(endpoint->regions, endpoint->pd, target, access)
		       ? DONE
		       : DENIED;
}

static bool take_receive(struct endpoint *endpoint)
{
	struct responder *responder = &endpoint->responder;

	if (!responder->has_receive)
		responder->has_receive = endpoint->ops->take_receive(endpoint, &responder->receive);
	return responder->has_receive;
}

static void complete_receive(struct endpoint *endpoint, const struct packet *packet,
			     enum ibv_wc_status status)
{
	struct responder *responder = &endpoint->responder;
	const bool immediate = !status && packet_has(packet, XR_OP_IMMEDIATE);
	const struct ibv_wc wc = {
		.wr_id = responder->receive.wr_id,
		.status = status,
		.opcode = packet_has(packet, XR_OP_WRITE) ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV,
		.byte_len = responder->offset,
		.imm_data = immediate ? packet_immediate(packet) : 0,
		.wc_flags = immediate ? IBV_WC_WITH_IMM : 0,
	};

	responder->has_receive = false;
	endpoint->ops->complete_receive(endpoint, &wc, status || packet->solicited);
}

static enum outcome take_send(struct endpoint *endpoint, const struct packet *packet)
{
	struct responder *responder = &endpoint->responder;
	const struct scatter_list *list = &responder->receive.list;
	const uint64_t end = (uint64_t)responder->offset + packet->length;
	enum ibv_wc_status status;
	uint8_t *to;

	if (unlikely(!take_receive(endpoint)))
		return NO_RECEIVE;
	if (unlikely(end > MAX_MESSAGE))
		return RECEIVE_TOO_SHORT;
	to = scatter_piece(endpoint->regions, list, responder->offset, packet->length,
			   IBV_ACCESS_LOCAL_WRITE);
	if (likely(to))
		return guarded_copy(to, packet->payload, packet->length) ? DONE
									 : RECEIVE_UNWRITABLE;
	status = scatter_check(endpoint->regions, list, end, IBV_ACCESS_LOCAL_WRITE);
	if (status == IBV_WC_LOC_LEN_ERR)
		return RECEIVE_TOO_SHORT;
	return !status && scatter(endpoint->regions, list, responder->offset, packet->payload,
				  packet->length)
		       ? DONE
		       : RECEIVE_UNWRITABLE;
}

static enum outcome take_write(struct endpoint *endpoint, const struct packet *packet)
{
	struct responder *responder = &endpoint->responder;
	const bool last = packet_has(packet, XR_OP_LAST);
	struct ibv_sge piece;
	uint8_t *to;

	if (packet_has(packet, XR_OP_FIRST)) {
		enum outcome outcome;

		responder->target = target_of(packet);
		outcome = check_target(endpoint, &responder->target, IBV_ACCESS_REMOTE_WRITE);
		if (unlikely(outcome))
			return outcome;
	}
	if (unlikely(last ? responder->offset + packet->length != responder->target.length
			  : responder->offset + packet->length >= responder->target.length))
		return INVALID;
	if (packet_has(packet, XR_OP_IMMEDIATE) && unlikely(!take_receive(endpoint)))
		return NO_RECEIVE;
	if (!packet->length)
		return DONE;
	piece = (struct ibv_sge){ responder->target.addr + responder->offset, packet->length,
				  responder->target.lkey };
	to = sge_memory(endpoint->regions, endpoint->pd, &piece, IBV_ACCESS_REMOTE_WRITE);
	return likely(to) && (last ? guarded_copy_in_order : guarded_copy)(to, packet->payload,
									   packet->length)
		       ? DONE
		       : DENIED;
}

static enum outcome take_message(struct endpoint *endpoint, const struct packet *packet)
{
	struct responder *responder = &endpoint->responder;
	const uint32_t kind = packet_has(packet, XR_OP_SEND) ? XR_OP_SEND : XR_OP_WRITE;
	const uint32_t count = packet_count(packet, endpoint->mtu);
	const bool first = packet_has(packet, XR_OP_FIRST), last = packet_has(packet, XR_OP_LAST);
	bool completes = last && (kind == XR_OP_SEND || packet_has(packet, XR_OP_IMMEDIATE));
	enum outcome outcome;

	if (unlikely(!count || responder->in_progress != (first ? 0 : kind) ||
		     (!first && !packet->length)))
		return INVALID;
	if (first)
		responder->offset = 0;
	outcome = kind == XR_OP_SEND ? take_send(endpoint, packet) : take_write(endpoint, packet);
	if (unlikely(outcome))
		return outcome;
	responder->offset += packet->length;
	responder->taken_psn = responder->expected_psn += count;
	responder->in_progress = last ? 0 : kind;
	responder->msn += last;
	if (completes)
		complete_receive(endpoint, packet, IBV_WC_SUCCESS);
	/* Whatever a NAK that has yet to leave would say is over. */
	if (is_reliable(endpoint) && (packet->wants_ack || completes || responder->answer_is_due))
		replies_answer(responder, XR_SYNDROME_ACK | XR_NO_CREDIT_COUNT);
	return DONE;
}

struct atomic {
	uint64_t *word;
	uint64_t operand;
	uint64_t value; /* to compare with, and then the original */
};

static void compare_and_swap(void *argument)
{
	struct atomic *atomic = argument;

	__atomic_compare_exchange_n(atomic->word, &atomic->value, atomic->operand, false,
				    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

static void fetch_and_add(void *argument)
{
	struct atomic *atomic = argument;

	atomic->value = __atomic_fetch_add(atomic->word, atomic->operand, __ATOMIC_SEQ_CST);
}

static enum outcome take_atomic(const struct endpoint *endpoint, const struct packet *packet,
				struct reply *reply)
{
	const struct xr_atomic_eth *eth = (const void *)packet->headers;
	const struct ibv_sge target = { be64toh(eth->address), sizeof(uint64_t),
					be32toh(eth->key) };
	uint8_t *memory =
		sge_memory(endpoint->regions, endpoint->pd, &target, IBV_ACCESS_REMOTE_ATOMIC);
	struct atomic atomic = { (void *)memory, be64toh(eth->swap_or_add), be64toh(eth->compare) };

	if (!allows(endpoint, IBV_ACCESS_REMOTE_ATOMIC) ||
	    (target.addr | (uintptr_t)memory) % sizeof(uint64_t))
		return INVALID;
	if (!memory ||
	    !guarded(packet->opcode == XR_OPCODE_COMPARE_SWAP ? compare_and_swap : fetch_and_add,
		     &atomic))
		return DENIED;
	*reply = (struct reply){ .original = atomic.value, .is_atomic = true };
	return DONE;
}

static enum outcome take_read(const struct endpoint *endpoint, const struct packet *packet,
			      struct reply *reply)
{
	const struct ibv_sge source = target_of(packet);
	const enum outcome outcome = check_target(endpoint, &source, IBV_ACCESS_REMOTE_READ);

	if (!outcome)
		*reply = (struct reply){ .source = source, .length = source.length };
	return outcome;
}

/* As on Soft-RoCE, any depth but 0 is as good as the largest. */
static enum outcome take_fetch(struct endpoint *endpoint, const struct packet *packet)
{
	struct responder *responder = &endpoint->responder;
	struct reply *reply;
	enum outcome outcome;

	if (responder->in_progress || packet->length || !is_reliable(endpoint) ||
	    !endpoint->attributes->max_dest_rd_atomic)
		return INVALID;
	reply = replies_reserve(responder);
	if (!reply)
		return INVALID;
	outcome = packet_has(packet, XR_OP_ATOMIC) ? take_atomic(endpoint, packet, reply)
						   : take_read(endpoint, packet, reply);
	if (outcome)
		return outcome;
	reply->first_psn = reply->next_psn = responder->expected_psn;
	responder->expected_psn +=
		reply->is_atomic ? 1 : packets_for(reply->source.length, endpoint->mtu);
	reply->end_psn = responder->expected_psn;
	reply->msn = ++responder->msn;
	replies_add(responder);
	return DONE;
}

static enum outcome take_request(struct endpoint *endpoint, const struct packet *packet)
{
	if (likely(packet_has(packet, XR_OP_SEND | XR_OP_WRITE)))
		return take_message(endpoint, packet);
	return packet_has(packet, XR_OP_READ | XR_OP_ATOMIC) ? take_fetch(endpoint, packet)
							     : INVALID;
}

static void object(struct endpoint *endpoint, const struct packet *packet, enum outcome outcome)
{
	endpoint->responder.has_objected = true;
	switch (outcome) {
	case NO_RECEIVE:
		count_event(endpoint, XR_EVENT_rnr_naks_sent, 1);
		replies_answer(&endpoint->responder,
			       XR_SYNDROME_RNR | endpoint->attributes->min_rnr_timer);
		break;
	case RECEIVE_TOO_SHORT:
		complete_receive(endpoint, packet, IBV_WC_LOC_LEN_ERR);
		replies_refuse(endpoint, XR_NAK_INVALID_REQUEST, RECEIVE_FAILED);
		break;
	case RECEIVE_UNWRITABLE:
		complete_receive(endpoint, packet, IBV_WC_LOC_PROT_ERR);
		replies_refuse(endpoint, XR_NAK_OPERATION, RECEIVE_FAILED);
		break;
	case DENIED:
		replies_refuse(endpoint, XR_NAK_ACCESS, ACCESS_DENIED);
		break;
	default:
		replies_refuse(endpoint, XR_NAK_INVALID_REQUEST, REQUEST_INVALID);
	}
}

static void take_duplicate(struct endpoint *endpoint, const struct packet *packet, uint64_t psn)
{
	struct responder *responder = &endpoint->responder;

	count_event(endpoint, XR_EVENT_duplicates, 1);
	if (packet_has(packet, XR_OP_ATOMIC)) {
		replies_replay(endpoint, psn, NULL);
	} else if (packet_has(packet, XR_OP_READ)) {
		const struct ibv_sge source = target_of(packet);

		if (!check_target(endpoint, &source, IBV_ACCESS_REMOTE_READ))
			replies_replay(endpoint, psn, &source);
	} else if (packet->wants_ack && !responder->answer_is_due) {
		replies_answer(responder, XR_SYNDROME_ACK | XR_NO_CREDIT_COUNT);
	}
}

static void receive_reliably(struct endpoint *endpoint, const struct packet *packet)
{
	struct responder *responder = &endpoint->responder;
	const uint64_t psn = psn_near(responder->expected_psn, packet->psn);

	if (likely(psn == responder->expected_psn)) {
		const enum outcome outcome = take_request(endpoint, packet);

		responder->has_objected = false;
		if (unlikely(outcome))
			object(endpoint, packet, outcome);
	} else if (psn < responder->expected_psn) {
		take_duplicate(endpoint, packet, psn);
	} else {
		count_event(endpoint, XR_EVENT_out_of_sequence, 1);
		if (responder->has_objected)
			return;
		responder->has_objected = true;
		count_event(endpoint, XR_EVENT_naks_sent, 1);
		replies_answer(responder, XR_SYNDROME_NAK | XR_NAK_SEQUENCE);
	}
}

/* UC drops the rest of a message that has a fault, keeps its receive, and goes on at the next. */
static enum xr_drop receive_unreliably(struct endpoint *endpoint, const struct packet *packet)
{
	struct responder *responder = &endpoint->responder;
	const uint64_t psn = psn_near(responder->expected_psn, packet->psn);
	enum outcome outcome;

	if (packet_has(packet, XR_OP_FIRST)) {
		responder->expected_psn = psn_first(packet->psn);
		responder->in_progress = 0;
	} else if (psn != responder->expected_psn || !responder->in_progress) {
		count_event(endpoint, XR_EVENT_out_of_sequence, 1);
		responder->in_progress = 0;
		return XR_NO_DROP;
	}
	outcome = take_request(endpoint, packet);
	if (likely(!outcome))
		return XR_NO_DROP;
	responder->in_progress = 0;
	if (outcome == NO_RECEIVE || outcome == RECEIVE_TOO_SHORT)
		return outcome == NO_RECEIVE ? XR_DROP_no_receive : XR_DROP_short_buffer;
	if (outcome == RECEIVE_UNWRITABLE) {
		complete_receive(endpoint, packet, IBV_WC_LOC_PROT_ERR);
		endpoint->failure = RECEIVE_FAILED;
	} else {
		count_event(endpoint, XR_EVENT_requests_refused, 1);
	}
	return XR_NO_DROP;
}

enum xr_drop responder_receive(struct endpoint *endpoint, const struct packet *packet, uint64_t now)
{
	struct responder *responder = &endpoint->responder;

	responder->has_heard_peer = true;
	if (!is_reliable(endpoint))
		return receive_unreliably(endpoint, packet);
	if (unlikely(responder->refuses)) {
		count_event(endpoint, XR_EVENT_out_of_sequence, 1);
		return XR_NO_DROP;
	}
	if (unlikely(packet->congested) && now >= responder->next_cnp_at) {
		responder->next_cnp_at = now + CNP_INTERVAL;
		responder->cnp_is_due = true;
	}
	receive_reliably(endpoint, packet);
	return XR_NO_DROP;
}
