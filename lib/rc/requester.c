// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "rc/requester.h"

#define READ_PART_BYTES (128 << 10)
#define ACKS_PER_WINDOW 4

void requester_start(struct endpoint *endpoint)
{
	struct requester *requester = &endpoint->requester;
	const uint64_t psn = psn_first(endpoint->attributes->sq_psn);

	*requester = (struct requester){ .queue = requester->queue, .next = requester->queue.head };
	requester->acked_psn = requester->next_psn = requester->sent_psn = psn;
	requester->posted_psn = requester->asked_psn = psn;
	congestion_init(&requester->congestion, endpoint->mtu);
}

/* Returns the message's length. */
static uint64_t take_buffers(struct work *work, const struct ibv_send_wr *wr)
{
	uint64_t length = 0;

	work->num_sge = wr->num_sge;
	for (int i = 0; i < wr->num_sge; length += wr->sg_list[i++].length) {
		const struct ibv_sge *sge = &wr->sg_list[i];

		if (!(work->flags & IBV_SEND_INLINE))
			work->sges[i] = *sge;
		else if (sge->length)
			memcpy((uint8_t *)work->sges + length, (const void *)(uintptr_t)sge->addr,
			       sge->length);
	}
	return length;
}

static void take_target(struct work *work, const struct ibv_send_wr *wr)
{
	const bool swaps = wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP;

	work->address = wr->wr.rdma.remote_addr;
	work->key = wr->wr.rdma.rkey;
	if (!work_is_atomic(work))
		return;
	work->key = wr->wr.atomic.rkey;
	work->swap_or_add = swaps ? wr->wr.atomic.swap : wr->wr.atomic.compare_add;
	work->compare = swaps ? wr->wr.atomic.compare_add : 0;
}

/* So that none of a message leaves, and no atomic happens, if it cannot complete. */
static enum ibv_wc_status check_buffers(const struct endpoint *endpoint, const struct work *work,
					uint64_t length)
{
	const struct scatter_list list = buffers_of(endpoint, work);

	if (length > MAX_MESSAGE || (work_is_atomic(work) && length != sizeof(uint64_t)))
		return IBV_WC_LOC_LEN_ERR;
	if (work_fetches(work))
		return scatter_check(endpoint->regions, &list, length, IBV_ACCESS_LOCAL_WRITE);
	return length > endpoint->mtu && !(work->flags & IBV_SEND_INLINE)
		       ? scatter_check(endpoint->regions, &list, length, 0)
		       : IBV_WC_SUCCESS;
}

void requester_post(struct endpoint *endpoint, const struct ibv_send_wr *wr, bool signaled)
{
	struct requester *requester = &endpoint->requester;
	struct work *work;
	uint64_t length;

	/* Memory that is never touched costs nothing. */
	if (requester_is_empty(requester))
		requester->queue.head = requester->queue.tail = requester->next = 0;
	work = work_at(&requester->queue, requester->queue.head++);
	work->id = wr->wr_id;
	work->opcode = wr->opcode;
	work->immediate = wr->imm_data;
	work->flags = wr->send_flags | (signaled ? IBV_SEND_SIGNALED : 0);
	if (work_fetches(work))
		work->flags &= ~IBV_SEND_INLINE;
	take_target(work, wr);
	length = take_buffers(work, wr);
	work->status = check_buffers(endpoint, work, length);
	work->length = work->status ? 0 : length;
	work->packets = work->length > endpoint->mtu ? packets_for(work->length, endpoint->mtu) : 1;
	work->first_psn = requester->posted_psn;
	requester->posted_psn += work->packets;
}

void requester_complete(struct endpoint *endpoint, enum ibv_wc_status status)
{
	const struct work *work = oldest_work(&endpoint->requester);

	endpoint->requester.queue.tail++;
	endpoint->ops->complete_send(endpoint, work, status);
	if (unlikely(status))
		endpoint->failure = SEND_FAILED;
}

void requester_rewind(struct requester *requester)
{
	requester->next = requester->queue.tail;
	requester->next_psn = requester->asked_psn = requester->acked_psn;
	requester->reads = requester->probe_packets = 0;
	requester->congestion.timed_psn = 0;
}

void requester_drop(struct endpoint *endpoint, bool flush)
{
	struct requester *requester = &endpoint->requester;

	for (; !requester_is_empty(requester); requester->queue.tail++)
		if (flush)
			endpoint->ops->complete_send(endpoint, oldest_work(requester),
						     IBV_WC_WR_FLUSH_ERR);
	requester->acked_psn = requester->posted_psn = requester->sent_psn;
	requester->rnr_until = 0;
	requester_rewind(requester);
}

uint64_t read_part_end(const struct endpoint *endpoint, const struct work *work, uint64_t psn)
{
	const uint64_t last =
		(psn - work->first_psn) | (packets_for(READ_PART_BYTES, endpoint->mtu) - 1);

	return work->first_psn + XR_MIN(last + 1, work->packets);
}

/* Returns how many PSNs it takes. */
static uint32_t write_fetch(const struct endpoint *endpoint, const struct work *work, uint64_t psn,
			    struct outgoing *out)
{
	const uint32_t count = read_part_end(endpoint, work, psn) - psn;
	const uint32_t offset = (psn - work->first_psn) * endpoint->mtu;
	const uint8_t atomic = work->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? XR_OPCODE_COMPARE_SWAP
									 : XR_OPCODE_FETCH_ADD;

	if (work_is_atomic(work))
		*(struct xr_atomic_eth *)outgoing_begin(out, atomic, psn, 0) =
			(struct xr_atomic_eth){ htobe64(work->address), htobe32(work->key),
						htobe64(work->swap_or_add),
						htobe64(work->compare) };
	else
		*(struct xr_reth *)outgoing_begin(out, XR_OPCODE_READ_REQUEST, psn, 0) =
			(struct xr_reth){ htobe64(work->address + offset), htobe32(work->key),
					  htobe32(XR_MIN(work->length - offset,
							 count * endpoint->mtu)) };
	return count;
}

static uint8_t operation_of(const struct work *work, bool first, bool last)
{
	/* By whether it is the first, and the last. */
	static const uint8_t operations[][2][2] = {
		[IBV_WR_SEND] = { { XR_OPCODE_SEND_MIDDLE, XR_OPCODE_SEND_LAST },
				  { XR_OPCODE_SEND_FIRST, XR_OPCODE_SEND_ONLY } },
		[IBV_WR_SEND_WITH_IMM] = { { XR_OPCODE_SEND_MIDDLE, XR_OPCODE_SEND_LAST_IMMEDIATE },
					   { XR_OPCODE_SEND_FIRST,
					     XR_OPCODE_SEND_ONLY_IMMEDIATE } },
		[IBV_WR_RDMA_WRITE] = { { XR_OPCODE_WRITE_MIDDLE, XR_OPCODE_WRITE_LAST },
					{ XR_OPCODE_WRITE_FIRST, XR_OPCODE_WRITE_ONLY } },
		[IBV_WR_RDMA_WRITE_WITH_IMM] = { { XR_OPCODE_WRITE_MIDDLE,
						   XR_OPCODE_WRITE_LAST_IMMEDIATE },
						 { XR_OPCODE_WRITE_FIRST,
						   XR_OPCODE_WRITE_ONLY_IMMEDIATE } },
	};

	return operations[work->opcode][first][last];
}

/* A payload is copied the second time, in case it was changed or unmapped under the first. */
static bool add_payload(const struct endpoint *endpoint, const struct work *work, uint32_t offset,
			bool is_new, struct outgoing *out)
{
	const struct scatter_list list = buffers_of(endpoint, work);
	const uint32_t length = out->length - out->headers;
	const uint8_t *payload;

	if (work->flags & IBV_SEND_INLINE) {
		memcpy(out->bytes + out->headers, (const uint8_t *)work->sges + offset, length);
		return true;
	}
	payload = length && is_new ? scatter_piece(endpoint->regions, &list, offset, length, 0)
				   : NULL;
	return payload ? outgoing_fill(out, payload, true)
		       : gather(endpoint->regions, &list, offset, out->bytes + out->headers,
				length);
}

/* Returns how many PSNs it takes, or 0 if its payload cannot be read. */
static uint32_t write_message(const struct endpoint *endpoint, const struct work *work,
			      uint64_t psn, struct outgoing *out)
{
	const uint32_t index = psn - work->first_psn, offset = index * endpoint->mtu;
	const uint32_t count = outgoing_count(out, work->packets - index);
	const bool last = index + count == work->packets;
	const uint8_t opcode = endpoint->service | operation_of(work, !index, last);
	void *headers = outgoing_begin(out, opcode, psn,
				       last ? work->length - offset : count * endpoint->mtu);

	if (xr_opcode_has(opcode, XR_OP_RETH))
		*(struct xr_reth *)headers =
			(struct xr_reth){ htobe64(work->address), htobe32(work->key),
					  htobe32(work->length) };
	if (xr_opcode_has(opcode, XR_OP_IMMEDIATE))
		memcpy(out->bytes + out->headers - XR_IMMEDIATE_LEN, &work->immediate,
		       XR_IMMEDIATE_LEN);
	if (last && work->flags & IBV_SEND_SOLICITED && work->opcode != IBV_WR_RDMA_WRITE)
		outgoing_bth(out)->flags |= XR_BTH_SOLICITED;
	return add_payload(endpoint, work, offset, psn >= endpoint->requester.sent_psn, out) ? count
											     : 0;
}

/* Returns how many PSNs it takes, or 0 if the work has failed. */
static uint32_t write_packet(struct endpoint *endpoint, struct work *work, uint64_t psn,
			     struct outgoing *out)
{
	uint32_t count = 0;

	if (likely(!work->status))
		count = work_fetches(work) ? write_fetch(endpoint, work, psn, out)
					   : write_message(endpoint, work, psn, out);
	if (likely(count))
		return count;
	work->status = work->status ?: IBV_WC_LOC_PROT_ERR;
	if (work == oldest_work(&endpoint->requester))
		requester_complete(endpoint, work->status);
	return 0;
}

static void ask_for_ack(const struct outgoing *out)
{
	outgoing_bth(out)->psn |= htobe32(XR_BTH_ACK_REQUEST);
}

/*
 * The oldest packet in flight, then the newest: whichever were lost, the peer will then say. A read
 * is asked for from as early as may be, since Soft-RoCE never goes back before where it was last.
 */
static bool write_probe(struct endpoint *endpoint, struct outgoing *out)
{
	struct requester *requester = &endpoint->requester;
	const bool oldest = --requester->probe_packets;
	uint64_t psn = oldest ? requester->acked_psn : requester->next_psn - 1;
	struct work *work = oldest_work(requester);

	if (requester->next_psn == requester->acked_psn)
		return false;
	for (uint32_t index = requester->queue.tail; work_end_psn(work) <= psn;)
		work = work_at(&requester->queue, ++index);
	if (!oldest && work_fetches(work))
		psn -= (psn - work->first_psn) % packets_for(READ_PART_BYTES, endpoint->mtu);
	out->most = 1;
	if ((!oldest && psn <= requester->acked_psn) || !write_packet(endpoint, work, psn, out))
		return false;
	ask_for_ack(out);
	return true;
}

static bool must_wait(const struct endpoint *endpoint, const struct work *work,
		      struct allowance allowance)
{
	const struct requester *requester = &endpoint->requester;

	if (!allowance.begins_work && work->first_psn >= requester->sent_psn)
		return true;
	if (work->flags & IBV_SEND_FENCE && requester->reads &&
	    requester->next_psn == work->first_psn)
		return true;
	return work_fetches(work) &&
	       requester->reads >= (endpoint->attributes->max_rd_atomic ?: 1U);
}

/* Lowers out->most to the room that there is. A read's part goes whole, or alone. */
static bool fits_window(struct endpoint *endpoint, const struct work *work, uint32_t window,
			struct outgoing *out)
{
	struct requester *requester = &endpoint->requester;
	const uint64_t psn = requester->next_psn, in_flight = psn - requester->acked_psn;
	const uint64_t needed = work_fetches(work) ? read_part_end(endpoint, work, psn) - psn : 1;

	if (in_flight + needed >= requester->congestion.window)
		requester->congestion.was_reached = true;
	/* The window may have shrunk below packets of which none has asked for an ACK. */
	if (in_flight && in_flight + needed > window && requester->asked_psn > requester->acked_psn)
		return false;
	out->most = in_flight < window ? XR_MIN(out->most, window - in_flight) : 1;
	return true;
}

/* Of an RC packet that has been written, for the PSNs from next_psn up to end. */
static void await_answer(struct endpoint *endpoint, const struct work *work, uint64_t end,
			 uint32_t window, uint64_t now, const struct outgoing *out)
{
	struct requester *requester = &endpoint->requester;

	if (requester->next_psn == requester->acked_psn && !requester->retries)
		requester->waiting_since = now;
	if (requester->next_psn < requester->sent_psn)
		count_event(endpoint, XR_EVENT_retransmissions,
			    work_fetches(work) ? 1 : end - requester->next_psn);
	requester->reads += work_fetches(work);
	if (!work_fetches(work) && end != work_end_psn(work) &&
	    end - requester->acked_psn < window &&
	    end - requester->asked_psn < window / ACKS_PER_WINDOW)
		return;
	ask_for_ack(out);
	requester->asked_psn = end;
	if (requester->next_psn >= requester->sent_psn)
		congestion_time(&requester->congestion, end - 1, now);
}

bool requester_next(struct endpoint *endpoint, struct allowance allowance, uint64_t now,
		    struct outgoing *out)
{
	struct requester *requester = &endpoint->requester;
	const uint32_t window =
		requester->met_rnr ? 1 : XR_MIN(allowance.window, requester->congestion.window);
	struct work *work = work_at(&requester->queue, requester->next);
	uint64_t end;

	while (unlikely(requester->probe_packets) && !endpoint->failure)
		if (write_probe(endpoint, out))
			return true;
	if (requester->next == requester->queue.head || endpoint->failure || requester->rnr_until ||
	    must_wait(endpoint, work, allowance) ||
	    (is_reliable(endpoint) && !fits_window(endpoint, work, window, out)))
		return false;
	end = requester->next_psn + write_packet(endpoint, work, requester->next_psn, out);
	if (unlikely(end == requester->next_psn))
		return false;
	if (is_reliable(endpoint))
		await_answer(endpoint, work, end, window, now, out);
	requester->next += end == work_end_psn(work);
	requester->next_psn = end;
	requester->sent_psn = XR_MAX(requester->sent_psn, end);
	return true;
}
