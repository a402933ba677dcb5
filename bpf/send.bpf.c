/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Sending. xr_doorbell runs on a context's tap: it checks requests, loops back the local ones and
 * has the kernel clone the doorbell once for each of the rest. xr_egress makes each clone a frame.
 */
#include "egress.bpf.h"
#include "loopback.bpf.h"
#include "pace.bpf.h"

struct fan_out_map {
	__uint(type, BPF_MAP_TYPE_DEVMAP);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct bpf_devmap_val));
};

/*
 * Entry N - 1 has N slots that all name the NIC. The count is always exact: a surplus clone costs
 * as much as a frame, and a last bulk of surplus only would leave the NIC unkicked. A second
 * set, which a port without trains lacks, names the hop.
 */
MAP_OF_MAPS(xr_fan_outs, BPF_MAP_TYPE_ARRAY_OF_MAPS, __u32, struct fan_out_map, 2 * XR_FAN_OUT);

/* bpf_loop()'s verdicts. */
enum {
	NEXT_REQUEST,
	END_BATCH
};

/* Behind frames a request stays pending, so that a retry of those cannot overtake its outcome. */
XR_INLINE bool stop_at(const struct sender *sender, const struct run *run,
		       enum xr_send_status status)
{
	if (!sender->batch->frames)
		XR_WRITE_ONCE(request_at(sender->ring, run->first)->status, status);
	return !sender->batch->frames;
}

XR_INLINE long refuse(const struct sender *sender, const struct run *run, struct xr_qp *qp,
		      enum xr_send_status status)
{
	if (stop_at(sender, run, status))
		count_drop(sender->counters, qp,
			   status == XR_SEND_TOO_LONG	 ? XR_DROP_tx_too_long
			   : status == XR_SEND_NO_SOURCE ? XR_DROP_tx_no_source
							 : XR_DROP_tx_bad_request);
	return END_BATCH;
}

/* Requests of a run are equal but for the payload's CRC, and its line, which moves on evenly. */
_Static_assert(offsetof(struct xr_request, payload_crc) == 2 * 8 + 4 &&
		       offsetof(struct xr_request, payload_line) == 3 * 8,
	       "extend_run() compares by words");

/* Returns the run's length. Global, so that the verifier walks its loop once, not once a caller. */
__noinline int extend_run(struct xr_send_ring *ring, __u32 first, __u32 limit, __u32 status)
{
	const xr_word_t *like;
	__u64 lines, last_word;
	__u32 count;

	if (!ring)
		return 1;
	like = (void *)request_at(ring, first);
	lines = xr_lines(request_at(ring, first)->length);
	last_word = like[3];
#pragma nounroll
	for (count = 1; count < XR_BATCH && count < limit; count++) {
		struct xr_request *next = request_at(ring, first + count);
		const xr_word_t *word = (void *)next;

		last_word += lines;
		if ((word[0] ^ like[0]) | (word[1] ^ like[1]) | (__u32)(word[2] ^ like[2]) |
		    (word[3] ^ last_word))
			break;
		next->status = status;
	}
	return count;
}

/* Takes the checked request and those like it that follow, up to limit in all. */
XR_INLINE void take_run(const struct sender *sender, struct run *run, __u32 limit,
			enum xr_send_status status)
{
	struct batch *batch = sender->batch;

	/* A capture shows each message, with its own PSN and outcome. */
	if (!batch->capturing && request_at(sender->ring, batch->next)->ah == run->request.ah)
		run->count = extend_run(sender->ring, run->first,
					XR_MIN(limit, batch->end - run->first), status);
	request_at(sender->ring, run->first)->status = status;
	batch->next = run->first + run->count;
}

XR_INLINE long finish_one(const struct sender *sender, const struct run *run, struct xr_qp *qp)
{
	XR_WRITE_ONCE(request_at(sender->ring, run->first)->status, XR_SEND_DONE);
	count_sent(qp, 1);
	return NEXT_REQUEST;
}

XR_INLINE long stage(const struct sender *sender, struct run *run, struct xr_qp *qp,
		     enum xr_route route)
{
	struct batch *batch = sender->batch;
	__u32 length = run->request.length;

	/* UD promises no delivery: what has no way out is lost, and the send succeeds. */
	if (batch->discard || route == XR_ROUTE_NONE) {
		count_drop(sender->counters, qp,
			   batch->discard ? XR_DROP_tx_link_down : XR_DROP_tx_no_route);
		return finish_one(sender, run, qp);
	}
	if (!(run->request.flags & XR_HAS_CRC)) {
		stop_at(sender, run, XR_SEND_NEEDS_CRC);
		return END_BATCH;
	}
	if (xr_doorbell_length(length) > batch->doorbell_length ||
	    is_bundle(sender->port, &run->request))
		return refuse(sender, run, qp, XR_SEND_TOO_LONG);
	batch->frames_wait = batch->frames >= batch->fan_out;
	if (batch->frames_wait)
		return END_BATCH;

	if (route == XR_ROUTE_WIRE)
		take_run(sender, run, batch->fan_out - batch->frames, XR_SEND_PENDING);
	run->source = batch->origin.source;
	batch->wire_runs++;
	batch->frames += run->count;
	length = frame_length(&run->request, &batch->origin.source);
	batch->longest = XR_MAX(batch->longest, length);
	batch->wire_bytes += run->count * (length + ETHERNET_WIRE_OVERHEAD);
	return NEXT_REQUEST;
}

XR_INLINE long dispatch(const struct sender *sender, struct run *run, struct xr_qp *qp,
			const struct xr_ah *ah)
{
	enum xr_route route = XR_READ_ONCE(ah->route);
	struct batch *batch = sender->batch;

	/* A failed reference voids what follows, and void slots are rationed for references. */
	if (batch->writer_proven && (route == XR_ROUTE_MULTICAST ||
				     (route == XR_ROUTE_LOOPBACK &&
				      !(run->request.flags & (XR_BY_REFERENCE | XR_CONNECTED)))))
		return END_BATCH;
	if (route == XR_ROUTE_LOOPBACK) {
		if (run->request.qpn == XR_GSI_QPN && !steer_looped_back()) {
			stop_at(sender, run, XR_SEND_REFUSED);
			return END_BATCH;
		}
		if (run->request.flags & XR_BY_REFERENCE && !may_read_reference()) {
			stop_at(sender, run, XR_SEND_NEEDS_COPY);
			return END_BATCH;
		}
		take_run(sender, run,
			 XR_MAX_STORED / XR_ROUND_UP(run->request.length ?: 1, XR_CACHE_LINE),
			 XR_SEND_DONE);
		loop_back(sender, run, qp, ah);
		count_sent(qp, run->count);
		if (run->request.flags & XR_CONNECTED)
			note_psn(qp, bth_of(sender->ring, batch->next - 1));
		return NEXT_REQUEST;
	}
	/* Its handle's number may have gone to one for a group. */
	if (route == XR_ROUTE_MULTICAST && run->request.flags & XR_CONNECTED)
		return refuse(sender, run, qp, XR_SEND_REFUSED);
	run->request.flags &= ~XR_BY_REFERENCE;
	if (route == XR_ROUTE_MULTICAST && !(run->request.flags & XR_LOCAL_COPIES_MADE)) {
		if (batch->copies >= COPY_BUDGET)
			return END_BATCH;
		copy_to_local_members(sender, run, qp, ah);
		request_at(sender->ring, run->first)->flags |= XR_LOCAL_COPIES_MADE;
	}
	if (!sender->port->config.infiniband)
		return stage(sender, run, qp, route);
	if (batch->outcome == XR_DROP_no_qp)
		count_drop(sender->counters, qp, XR_DROP_no_qp);
	if (batch->capturing)
		capture_looped_back(sender, qp->psn, batch->outcome);
	return finish_one(sender, run, qp);
}

static long take_request(__u32 round __attribute__((unused)), struct sender *sender)
{
	struct batch *batch = sender->batch;
	struct run *run = wire_run(batch, batch->wire_runs);
	struct xr_request *request = &run->request;
	enum xr_send_status status;
	const struct xr_ah *ah;
	struct xr_qp *qp;

	if (batch->next >= batch->end)
		return END_BATCH;
	run->first = batch->next++;
	run->count = 1;
	copy_words(request, request_at(sender->ring, run->first), sizeof(*request));
	if (request->status != XR_SEND_PENDING)
		return NEXT_REQUEST;

	qp = own_qp(&batch->origin, request->qpn);
	ah = own_ah(&batch->origin, request->ah);
	status = qp && ah ? check_request(sender->port, &batch->origin, request, qp, ah)
			  : XR_SEND_REFUSED;
	if (status == XR_SEND_NO_SOURCE && !(request->flags & XR_SOURCE_AWAITED)) {
		stop_at(sender, run, status);
		return END_BATCH;
	}
	if (status != XR_SEND_PENDING)
		return refuse(sender, run, qp, status);
	run->pkey = qp->pkey;
	return dispatch(sender, run, qp, ah);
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

#define NEW_HOP_PATIENCE_NS 250000000
#define NEW_HOP_RETRY_NS 200000

/*
 * A hop ends with its service, and loses what is in it, unless a train tap keeps its namespace. So
 * a lane waits for the new service's tap. If none comes, its trains have left and clones go
 * directly.
 */
XR_INLINE __u32 choose_hop(const struct sender *sender, const struct xr_doorbell *doorbell)
{
	const struct xr_port *port = sender->port;

	sender->batch->by_hop = doorbell->by_hop && XR_READ_ONCE(sender->ring->train_epoch) ==
							    XR_READ_ONCE(port->train_epoch);
	if (sender->batch->by_hop || !doorbell->by_hop)
		return 0;
	return bpf_ktime_get_ns() - port->train_epoch_began < NEW_HOP_PATIENCE_NS ? NEW_HOP_RETRY_NS
										  : 0;
}

XR_INLINE int send_batch(struct xdp_md *frame, struct sender *sender, struct xr_context *context,
			 const struct xr_doorbell *doorbell, struct xr_doorbell_answer *answer)
{
	struct xr_port *port = sender->port;
	struct batch *batch = sender->batch;
	void *fan_out;

	answer->wait_ns = choose_hop(sender, doorbell) ?: pace_wait_ns(port, context);
	batch->next = doorbell->first;
	batch->end = doorbell->end;
	batch->doorbell_length = frame->data_end - frame->data;
	batch->fan_out = fan_out_limit(port, doorbell, answer, batch->doorbell_length);
	batch->discard = doorbell->operation == XR_DOORBELL_DISCARD || !port->link_up;
	batch->capturing = port->capturing;
	batch->offers_references = offers_references(port, context);
	answer->offers |= batch->offers_references ? XR_OFFERS_REFERENCES : 0;
	answer->offers |= batch->capturing ? 0 : XR_OFFERS_BUNDLES;
	batch->frames_wait = batch->writer_proven = batch->reference_failed = false;
	batch->longest = XR_HEADER_ALLOWANCE;
	batch->frames = batch->wire_bytes = 0;
	batch->local_runs = batch->claiming_run = batch->copies = 0;
	sender->counters->traffic.doorbells++;
	bpf_loop(XR_BATCH, take_request, sender, 0);
	fill_rings(sender);

	answer->frames = batch->frames;
	if (!batch->frames_wait)
		answer->wait_ns = 0;
	if (answer->wait_ns)
		sender->counters->traffic.paced_doorbells++;
	if (!batch->frames)
		return XDP_DROP;
	fan_out = batch->by_hop ? element_at(&xr_fan_outs, XR_FAN_OUT + batch->frames - 1) : NULL;
	batch->by_hop = fan_out;
	fan_out = fan_out ?: element_at(&xr_fan_outs, batch->frames - 1);
	if (!fan_out)
		return XDP_DROP;
	/* The kernel holds the doorbell, not the frames, against the NIC's MTU. */
	bpf_xdp_adjust_tail(frame, (int)(batch->longest - batch->doorbell_length));
	return bpf_redirect_map(fan_out, 0, BPF_F_BROADCAST);
}

XR_INLINE void add_events(__u32 index, __u64 event, __u64 count)
{
	__u64 *events = element_at(&xr_events, index);

	if (events)
		__sync_fetch_and_add(&events[at_most(event, XR_EVENT_COUNT - 1)], count);
}

/* A program can charge only its own QPs, and only with what the library can find. */
XR_INLINE bool count_for_library(const struct sender *sender, const struct xr_doorbell *doorbell)
{
	struct xr_qp *qp = own_qp(&sender->batch->origin, doorbell->qpn);
	__u32 drop = doorbell->drop;

	if (qp && doorbell->operation == XR_DOORBELL_COUNT_EVENT && qp->type != XR_QP_UD &&
	    doorbell->event < XR_EVENT_COUNT) {
		add_events(xr_qp_index(doorbell->qpn), doorbell->event, doorbell->events);
		add_events(XR_PORT_EVENTS, doorbell->event, doorbell->events);
		return true;
	}
	if (!qp || doorbell->operation != XR_DOORBELL_COUNT_DROP ||
	    (drop != XR_DROP_bad_icrc && drop != XR_DROP_short_buffer &&
	     drop != XR_DROP_no_receive && drop != XR_DROP_qp_state && drop != XR_DROP_malformed))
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
	struct xr_doorbell_answer *answer;
	struct xr_doorbell *doorbell;
	int verdict = XDP_DROP;

	hold_state();
	if (!context || !sender.port || !sender.counters || !sender.ring || !sender.batch ||
	    context->tap_ifindex != tap || sender.port->header.unloaded)
		return XDP_DROP;
	answer = &sender.batch->answer;
	doorbell = &sender.batch->doorbell;
	doorbell->version = 0;
	if ((void *)(written + 1) <= (void *)(long)frame->data_end)
		*doorbell = *written;
	if (doorbell->operation == XR_DOORBELL_SEND_REFERENCES)
		doorbell->operation = XR_DOORBELL_SEND;
	if (doorbell->operation == XR_DOORBELL_LAST) {
		doorbell->operation = XR_DOORBELL_SEND_GENERIC;
		doorbell->first = 0;
		doorbell->end = !!sender.ring->owes_ack;
	}
	identify(&sender.batch->origin, tap);
	sender.batch->wire_runs = sender.batch->built_runs = sender.batch->built_frames = 0;
	*answer = (struct xr_doorbell_answer){
		.heard = true,
		.generic = sender.port->send_mode == XR_MODE_GENERIC,
		.offers = sender.port->trains ? XR_OFFERS_TRAINS : 0,
	};

	if (doorbell->version == XR_RING_VERSION && doorbell->operation < XR_DOORBELL_COUNT_DROP &&
	    doorbell->first <= doorbell->end && doorbell->end <= XR_BATCH)
		verdict = send_batch(frame, &sender, context, doorbell, answer);
	else if (doorbell->version != XR_RING_VERSION || !count_for_library(&sender, doorbell))
		count_drop(sender.counters, NULL, XR_DROP_bad_doorbell);
	sender.ring->answer = *answer;
	return verdict;
}

SEC("xdp/devmap")
int xr_egress(struct xdp_md *frame)
{
	/* A request that gets no frame stays pending, and the library rings for it again. */
	return build_next_frame(frame) ? XDP_PASS : XDP_DROP;
}
