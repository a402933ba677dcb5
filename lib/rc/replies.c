// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "rc/replies.h"

/* Packets in a read. Short ones are of words and tables that do change. */
#define FEWEST_BORROWED 16
#define COPIED_AFTER_REPLAY 1024

static struct reply *reply_at(const struct responder *responder, uint64_t index)
{
	return &responder->replies[index % MAX_READS];
}

struct reply *replies_reserve(struct responder *responder)
{
	if (!responder->replies)
		responder->replies = calloc(MAX_READS, sizeof(struct reply));
	if (!responder->replies)
		return NULL;
	/* The peer cannot still want the oldest, so a replay of that may be cut short. */
	if (responder->reply_count - responder->next_reply == MAX_READS) {
		const struct reply *oldest = reply_at(responder, responder->next_reply);

		if (!oldest->is_replay && oldest->next_psn != oldest->end_psn)
			return NULL;
		responder->next_reply++;
	}
	return reply_at(responder, responder->reply_count);
}

void replies_add(struct responder *responder)
{
	responder->reply_count++;
	/* A response acknowledges all before it. */
	responder->answer_is_due = false;
}

/* A replay is refused without a word, so it must be no way to try other keys. */
static bool is_rest_of(const struct reply *reply, uint64_t offset, const struct ibv_sge *source)
{
	if (!source || reply->is_atomic)
		return !source && reply->is_atomic;
	return source->length == reply->length - offset && source->lkey == reply->source.lkey &&
	       source->addr + source->length == reply->source.addr + reply->source.length;
}

void replies_replay(struct endpoint *endpoint, uint64_t psn, const struct ibv_sge *source)
{
	struct responder *responder = &endpoint->responder;

	for (uint64_t age = 1; age <= XR_MIN(responder->reply_count, MAX_READS); age++) {
		const uint64_t index = responder->reply_count - age;
		struct reply *reply = reply_at(responder, index);

		if (psn < reply->first_psn)
			continue;
		if (psn >= reply->next_psn ||
		    !is_rest_of(reply, (psn - reply->first_psn) * endpoint->mtu, source))
			return;
		if (source)
			reply->source = *source;
		reply->next_psn = psn;
		reply->has_begun = false;
		reply->is_replay = true;
		responder->copies_until = responder->reply_count + COPIED_AFTER_REPLAY;
		responder->next_reply = XR_MIN(responder->next_reply, index);
		return;
	}
}

void replies_refuse(struct endpoint *endpoint, enum xr_nak code, enum failure failure)
{
	count_event(endpoint, XR_EVENT_requests_refused, 1);
	endpoint->responder.refuses = true;
	endpoint->coming_failure = failure;
	replies_answer(&endpoint->responder, XR_SYNDROME_NAK | code);
}

void replies_abandon(struct endpoint *endpoint, uint64_t psn)
{
	endpoint->responder.expected_psn = psn;
	endpoint->responder.next_reply = endpoint->responder.reply_count;
	replies_refuse(endpoint, XR_NAK_ACCESS, ACCESS_DENIED);
}

static void write_aeth(void *to, uint8_t syndrome, uint32_t msn)
{
	*(struct xr_aeth *)to =
		(struct xr_aeth){ htobe32((uint32_t)syndrome << 24 | (msn & XR_24_BITS)) };
}

static void write_atomic(struct reply *reply, struct outgoing *out)
{
	uint8_t *headers = outgoing_begin(out, XR_OPCODE_ATOMIC_ACK, reply->next_psn++, 0);
	const __be64 original = htobe64(reply->original);

	write_aeth(headers, XR_SYNDROME_ACK | XR_NO_CREDIT_COUNT, reply->msn);
	memcpy(headers + sizeof(struct xr_aeth), &original, sizeof(original));
}

/*
 * The program may change what is being read. If it does so between the ICRC and the kernel's copy,
 * the packet is spoilt and asked for again; for a while after that, the ICRC is taken of a copy.
 */
static bool seems_steady(const struct responder *responder, const struct reply *reply)
{
	return responder->reply_count >= responder->copies_until &&
	       reply->end_psn - reply->first_psn >= FEWEST_BORROWED;
}

/* False if its region has gone since the request was checked. */
static bool write_read(const struct endpoint *endpoint, struct reply *reply, struct outgoing *out)
{
	/* By whether it has begun, and whether this is its last. */
	static const uint8_t opcodes[2][2] = { { XR_OPCODE_READ_FIRST, XR_OPCODE_READ_ONLY },
					       { XR_OPCODE_READ_MIDDLE, XR_OPCODE_READ_LAST } };
	const uint32_t count = outgoing_count(out, reply->end_psn - reply->next_psn);
	const uint8_t opcode = opcodes[reply->has_begun][reply->next_psn + count == reply->end_psn];
	const struct ibv_sge piece = { reply->source.addr,
				       XR_MIN(reply->source.length, count * endpoint->mtu),
				       reply->source.lkey };
	void *headers = outgoing_begin(out, opcode, reply->next_psn, piece.length);
	const uint8_t *payload =
		sge_memory(endpoint->regions, endpoint->pd, &piece, IBV_ACCESS_REMOTE_READ);

	if (xr_opcode_has(opcode, XR_OP_AETH))
		write_aeth(headers, XR_SYNDROME_ACK | XR_NO_CREDIT_COUNT, reply->msn);
	/* What may be a stray must fail here, where that is harmless. */
	if (unlikely(reply->is_replay))
		out->may_borrow = out->may_borrow_any = false;
	if (piece.length &&
	    (!payload || !outgoing_fill(out, payload, seems_steady(&endpoint->responder, reply))))
		return false;
	reply->source.addr += piece.length;
	reply->source.length -= piece.length;
	reply->next_psn += count;
	reply->has_begun = true;
	return true;
}

static bool write_reply(struct endpoint *endpoint, struct outgoing *out)
{
	struct responder *responder = &endpoint->responder;

	while (responses_are_due(responder)) {
		struct reply *reply = reply_at(responder, responder->next_reply);

		if (reply->next_psn == reply->end_psn) {
			responder->next_reply++;
		} else if (reply->is_atomic) {
			write_atomic(reply, out);
			return true;
		} else if (likely(write_read(endpoint, reply, out))) {
			return true;
		} else if (reply->is_replay) {
			/* The request may be a stray, long after its read was over. */
			reply->next_psn = reply->end_psn;
		} else {
			replies_abandon(endpoint, reply->next_psn);
		}
	}
	return false;
}

/* An ACK never names a read or an atomic, which Soft-RoCE would then complete with no data. */
static void write_answer(struct endpoint *endpoint, struct outgoing *out)
{
	struct responder *responder = &endpoint->responder;
	const bool is_ack = (responder->syndrome & ~XR_SYNDROME_VALUE) == XR_SYNDROME_ACK;

	write_aeth(outgoing_begin(out, XR_OPCODE_ACK,
				  is_ack ? responder->taken_psn - 1 : responder->expected_psn, 0),
		   responder->syndrome, responder->msn);
	responder->answer_is_due = false;
	if (responder->refuses)
		endpoint->failure = endpoint->coming_failure;
}

bool replies_next(struct endpoint *endpoint, struct outgoing *out)
{
	struct responder *responder = &endpoint->responder;

	if (unlikely(responder->cnp_is_due)) {
		memset(outgoing_begin(out, XR_OPCODE_CNP, 0, XR_CNP_PAYLOAD), 0, XR_CNP_PAYLOAD);
		outgoing_bth(out)->flags = 0;
		responder->cnp_is_due = false;
		count_event(endpoint, XR_EVENT_cnps_sent, 1);
		return true;
	}
	if (write_reply(endpoint, out))
		return true;
	if (!responder->answer_is_due)
		return false;
	write_answer(endpoint, out);
	return true;
}
