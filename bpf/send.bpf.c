/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Sending. xr_doorbell runs on a context's tap: it checks requests, loops back the local ones and
 * has the kernel clone the doorbell once for each of the rest. xr_egress makes each clone a frame.
 */
#include "loopback.bpf.h"
#include "pace.bpf.h"

/* Softirqs are off while a doorbell runs, so it stops after this many copies for groups. */
#define COPY_BUDGET 128

struct fan_out_map {
	__uint(type, BPF_MAP_TYPE_DEVMAP);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct bpf_devmap_val));
};

/*
 * Entry N - 1 has N slots that all name the NIC. The count is always exact: a surplus clone costs
 * as much as a frame, and a last bulk of surplus only would leave the NIC unkicked.
 */
MAP_OF_MAPS(xr_fan_outs, BPF_MAP_TYPE_ARRAY_OF_MAPS, __u32, struct fan_out_map, XR_FAN_OUT);

/* bpf_loop()'s verdicts. */
enum {
	NEXT_REQUEST,
	END_BATCH
};

XR_INLINE long refuse(const struct sender *sender, const struct checked_request *checked,
		      struct xr_qp *qp, enum xr_drop reason, enum xr_send_status status)
{
	/* Behind staged frames it stays pending, so that a retry of those cannot overtake it. */
	if (!sender->batch->staged_count) {
		count_drop(sender->counters, qp, reason);
		set_status(sender->ring, checked, status);
	}
	return END_BATCH;
}

XR_INLINE bool find_source(struct batch *batch, const struct xr_ah *ah)
{
	const struct xr_gid_entry *entry;

	if (batch->source_id == ah->source_id)
		return true;
	entry = element_at(&xr_gids, xr_av_sgid_index(&ah->av));
	if (!entry)
		return false;
	batch->source = *entry;
	batch->source_id = xr_gid_entry_id(&batch->source);
	return batch->source_id == ah->source_id;
}

XR_INLINE long finish(const struct sender *sender, const struct checked_request *checked,
		      struct xr_qp *qp)
{
	count_sent(qp);
	set_status(sender->ring, checked, XR_SEND_DONE);
	return NEXT_REQUEST;
}

XR_INLINE long stage(const struct sender *sender, struct checked_request *checked, struct xr_qp *qp,
		     enum xr_route route)
{
	struct batch *batch = sender->batch;
	__u32 length = checked->request.length;

	/* UD promises no delivery: what has no way out is lost, and the send succeeds. */
	if (batch->discard || route == XR_ROUTE_NONE) {
		count_drop(sender->counters, qp,
			   batch->discard ? XR_DROP_tx_link_down : XR_DROP_tx_no_route);
		return finish(sender, checked, qp);
	}
	if (!(checked->request.flags & XR_HAS_CRC)) {
		if (!batch->staged_count)
			set_status(sender->ring, checked, XR_SEND_NEEDS_CRC);
		return END_BATCH;
	}
	if (xr_doorbell_length(length) > batch->doorbell_length)
		return refuse(sender, checked, qp, XR_DROP_tx_too_long, XR_SEND_TOO_LONG);
	if (batch->staged_count >= batch->fan_out)
		return END_BATCH;

	checked->source = batch->source;
	batch->staged_count++;
	batch->longest = XR_MAX(batch->longest, length);
	batch->wire_bytes +=
		frame_length(&checked->request, &batch->source) + ETHERNET_WIRE_OVERHEAD;
	return NEXT_REQUEST;
}

XR_INLINE void read_once(struct xr_request *to, const struct xr_request *from)
{
#pragma unroll
	for (__u64 i = 0; i < sizeof(*to) / 8; i++)
		((xr_word_t *)to)[i] = ((const volatile xr_word_t *)from)[i];
}

static long take_request(__u32 index, struct sender *sender)
{
	struct batch *batch = sender->batch;
	struct checked_request *checked = staged_request(batch, batch->staged_count);
	struct xr_request *request = &checked->request;
	struct xr_request *shared = &sender->ring->requests[(batch->first + index) % XR_BATCH];
	enum xr_route route;
	struct xr_qp *qp;
	struct xr_ah *ah;

	read_once(request, shared);
	if (request->status != XR_SEND_PENDING)
		return NEXT_REQUEST;
	checked->index = batch->first + index;

	qp = find_qp(request->qpn);
	if (!qp || qp->context != batch->context)
		return refuse(sender, checked, NULL, XR_DROP_tx_bad_request, XR_SEND_REFUSED);
	ah = element_at(&xr_ahs, request->ah);
	if (!ah || ah->context != batch->context || qp->state != XR_QP_RTS)
		return refuse(sender, checked, qp, XR_DROP_tx_bad_request, XR_SEND_REFUSED);
	if (request->length > XR_MIN(sender->port->mtu, XR_MAX_PAYLOAD))
		return refuse(sender, checked, qp, XR_DROP_tx_too_long, XR_SEND_TOO_LONG);
	if (!find_source(batch, ah))
		return refuse(sender, checked, qp, XR_DROP_tx_no_source, XR_SEND_NO_SOURCE);
	request->dest_qpn &= XR_24_BITS;
	request->qkey = xr_qkey_to_send(request->qkey, qp->qkey);
	checked->pkey = qp->pkey;

	route = XR_READ_ONCE(ah->route);
	if (route == XR_ROUTE_LOOPBACK) {
		loop_back(sender, checked, qp, ah);
		return finish(sender, checked, qp);
	}
	if (route == XR_ROUTE_MULTICAST && !(request->flags & XR_LOCAL_COPIES_MADE)) {
		if (batch->copies >= COPY_BUDGET)
			return END_BATCH;
		copy_to_local_members(sender, checked, qp, ah);
		XR_WRITE_ONCE(shared->flags, request->flags | XR_LOCAL_COPIES_MADE);
	}
	if (sender->port->config.infiniband) {
		if (batch->capturing)
			capture_looped_back(sender, checked, ah, qp->psn, batch->outcome);
		return finish(sender, checked, qp);
	}
	return stage(sender, checked, qp, route);
}

/* How many frames this doorbell may become. */
XR_INLINE __u32 fan_out_limit(const struct xr_port *port, const struct xr_doorbell *doorbell,
			      const struct xr_doorbell_answer *answer, __u32 length)
{
	bool generic = doorbell->operation == XR_DOORBELL_SEND_GENERIC;

	if (answer->wait_ns || (answer->generic && !generic))
		return 0;
	return (generic || length > XR_NATIVE_DOORBELL) && !port->generic_fan_out ? 1 : XR_FAN_OUT;
}

XR_INLINE int send_batch(struct xdp_md *frame, struct sender *sender, struct xr_context *context,
			 const struct xr_doorbell *doorbell, struct xr_doorbell_answer *answer)
{
	struct xr_port *port = sender->port;
	struct batch *batch = sender->batch;
	void *fan_out;

	answer->wait_ns = pace_wait_ns(port, context);
	batch->first = doorbell->first;
	batch->doorbell_length = frame->data_end - frame->data;
	batch->fan_out = fan_out_limit(port, doorbell, answer, batch->doorbell_length);
	batch->discard = doorbell->operation == XR_DOORBELL_DISCARD || !port->link_up;
	batch->capturing = port->capturing;
	batch->source_id = 0;
	batch->longest = batch->wire_bytes = batch->copies = 0;
	sender->counters->traffic.doorbells++;
	bpf_loop(doorbell->end - doorbell->first, take_request, sender, 0);

	answer->frames = batch->staged_count;
	if (answer->wait_ns)
		sender->counters->traffic.paced_doorbells++;
	fan_out = element_at(&xr_fan_outs, batch->staged_count - 1);
	if (!fan_out)
		return XDP_DROP;
	pace_book(port, context, batch->wire_bytes);
	/* The kernel holds the doorbell, not the frames, against the NIC's MTU. */
	bpf_xdp_adjust_tail(frame,
			    (int)(xr_doorbell_length(batch->longest) - batch->doorbell_length));
	return bpf_redirect_map(fan_out, 0, BPF_F_BROADCAST);
}

/* A program can charge only its own QPs, and only with what the library can find. */
XR_INLINE bool count_library_drop(const struct sender *sender, const struct xr_doorbell *doorbell)
{
	struct xr_qp *qp = find_qp(doorbell->qpn);
	__u32 drop = doorbell->drop;

	if (!qp || qp->context != sender->batch->context ||
	    (drop != XR_DROP_bad_icrc && drop != XR_DROP_short_buffer &&
	     drop != XR_DROP_no_receive && drop != XR_DROP_qp_state))
		return false;
	count_drop(sender->counters, qp, drop);
	return true;
}

SEC("xdp")
int xr_doorbell(struct xdp_md *frame)
{
	const struct xr_doorbell *written = (void *)(long)frame->data;
	__u32 tap = frame->ingress_ifindex, owner = xr_context_of_tap(tap);
	struct xr_context *context = element_at(&xr_contexts, owner);
	struct sender sender = {
		.port = element_at(&xr_port, 0),
		.counters = element_at(&xr_counters, 0),
		.ring = send_ring_of(owner),
		.batch = element_at(&xr_batch, 0),
	};
	struct xr_doorbell_answer answer = { .heard = true };
	struct xr_doorbell doorbell = {};
	int verdict = XDP_DROP;

	hold_state();
	if (!context || !sender.port || !sender.counters || !sender.ring || !sender.batch ||
	    context->tap_ifindex != tap || sender.port->header.unloaded)
		return XDP_DROP;
	if ((void *)(written + 1) <= (void *)(long)frame->data_end)
		doorbell = *written;
	sender.batch->context = owner;
	sender.batch->staged_count = sender.batch->built_count = 0;
	answer.generic = sender.port->send_mode == XR_MODE_GENERIC;

	if (doorbell.version == XR_RING_VERSION && doorbell.operation < XR_DOORBELL_COUNT_DROP &&
	    doorbell.first <= doorbell.end && doorbell.end <= XR_BATCH)
		verdict = send_batch(frame, &sender, context, &doorbell, &answer);
	else if (doorbell.version != XR_RING_VERSION ||
		 doorbell.operation != XR_DOORBELL_COUNT_DROP ||
		 !count_library_drop(&sender, &doorbell))
		count_drop(sender.counters, NULL, XR_DROP_bad_doorbell);
	sender.ring->answer = answer;
	return verdict;
}

/* Writes every byte of the frame: what the clone held came from the sender. */
XR_INLINE bool build_frame(struct xdp_md *frame, const struct message *message, __u8 *payload)
{
	void *data = (void *)(long)frame->data, *end = (void *)(long)frame->data_end;
	__u64 length = message->request->length, padded = xr_padded(length);
	struct built_headers headers;
	__u32 *icrc;

	if (data + XR_HEADER_ALLOWANCE > end)
		return false;
	headers = build_roce_headers(data, message);
	icrc = data + at_most(headers.length + padded - 4, XR_MAX_PAYLOAD + XR_HEADER_ALLOWANCE) +
	       4;
	if ((void *)(icrc + 1) > end)
		return false;
	if (padded != length)
		icrc[-1] = 0;
	*icrc = headers.icrc_term ^ message->request->payload_crc;
	if (length && bpf_xdp_store_bytes(frame, headers.length, payload,
					  at_most(length - 1, XR_MAX_PAYLOAD - 1) + 1))
		return false;
	return !bpf_xdp_adjust_tail(frame, (void *)(icrc + 1) - end);
}

SEC("xdp/devmap")
int xr_egress(struct xdp_md *frame)
{
	struct xr_counters *counters = element_at(&xr_counters, 0);
	struct batch *batch = element_at(&xr_batch, 0);
	const struct checked_request *checked;
	struct xr_send_ring *ring;
	struct message message;
	struct xr_qp *qp;
	struct xr_ah *ah;

	if (!counters || !batch || batch->built_count >= batch->staged_count)
		return XDP_DROP;
	checked = staged_request(batch, batch->built_count);
	ring = send_ring_of(batch->context);
	qp = element_at(&xr_qps, xr_qp_place(checked->request.qpn));
	ah = element_at(&xr_ahs, checked->request.ah);
	if (!ring || !qp || !ah)
		return XDP_DROP;

	message = (struct message){
		.request = &checked->request,
		.ah = ah,
		.source = &checked->source,
		.framing = xr_av_framing(&ah->av, &checked->source),
		.psn = qp->psn,
		.pkey = checked->pkey,
	};
	/* A request that gets no frame stays pending, and the library rings for it again. */
	if (!build_frame(frame, &message, payload_of(ring, &checked->request)))
		return XDP_DROP;
	batch->built_count++;
	set_status(ring, checked, XR_SEND_DONE);
	count_sent(qp);
	counters->traffic.tx_messages++;
	counters->traffic.tx_bytes += checked->request.length;
	if (batch->capturing)
		capture_frame(frame, XR_SENT, XR_NO_DROP);
	return XDP_PASS;
}
