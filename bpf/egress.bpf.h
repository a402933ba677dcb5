/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes a clone of the doorbell the batch's next frame, overwriting all that the sender wrote. */
#ifndef XROCE_BPF_EGRESS_H
#define XROCE_BPF_EGRESS_H

#include "batch.bpf.h"
#include "frame.bpf.h"
#include "pace.bpf.h"

XR_INLINE bool repeat_headers(struct xdp_md *frame, struct batch *batch, const struct run *run,
			      __u32 psn)
{
	void *data = (void *)(long)frame->data, *end = (void *)(long)frame->data_end;
	__u32 from_psn = xr_request_prefix(&run->request) - offsetof(struct xr_bth, psn);
	struct last_headers *last = &batch->last;
	__be32 *field = data + at_most(last->built.length - from_psn, XR_HEADER_ALLOWANCE);
	__be32 before = last->psn;

	if (data + XR_HEADER_ALLOWANCE > end)
		return false;
	copy_words(data, last->bytes, sizeof(last->bytes));
	if (run->request.flags & XR_CONNECTED)
		return true;
	if ((void *)(field + 1) > end)
		return false;
	*field = last->psn = bpf_htonl(psn & XR_24_BITS);
	last->built.icrc_term ^= icrc_step(batch->psn_steps, before ^ last->psn,
					   words_from_psn(&run->request), false);
	return true;
}

XR_INLINE bool begin_run(struct xdp_md *frame, struct batch *batch, const struct run *run,
			 __u32 psn)
{
	void *data = (void *)(long)frame->data, *end = (void *)(long)frame->data_end;
	struct message message = {
		.request = &run->request,
		.ah = element_at(&xr_ahs, run->request.ah),
		.source = &run->source,
		.psn = psn,
		.pkey = run->pkey,
	};

	if (!message.ah || data + XR_HEADER_ALLOWANCE > end)
		return false;
	message.framing = xr_av_framing(&message.ah->av, &run->source);
	batch->last.built = build_roce_headers(data, &message);
	if (run->count > 1) {
		copy_words(batch->last.bytes, data, sizeof(batch->last.bytes));
		batch->last.psn = bpf_htonl(psn & XR_24_BITS);
	}
	return true;
}

XR_INLINE bool append_payload(struct xdp_md *frame, struct built_headers headers, __u8 *payload,
			      __u64 length, __u32 payload_crc)
{
	void *data = (void *)(long)frame->data, *end = (void *)(long)frame->data_end;
	__u64 padded = xr_padded(length), surplus;
	__u32 *icrc =
		data +
		at_most(headers.length + padded - 4, XR_LONGEST_PACKET + XR_HEADER_ALLOWANCE) + 4;

	if ((void *)(icrc + 1) > end)
		return false;
	if (padded != length)
		icrc[-1] = 0;
	*icrc = headers.icrc_term ^ payload_crc;
	surplus = distance(icrc + 1, end);
	return store_in_frame(frame, headers.length, payload, length) &&
	       (!surplus || !bpf_xdp_adjust_tail(frame, -surplus));
}

XR_INLINE bool finish_connected(struct xdp_md *frame, const struct batch *batch,
				const struct run *run, struct xr_qp *qp)
{
	struct xr_bth *bth =
		(void *)(long)frame->data + at_most(batch->last.built.length, XR_HEADER_ALLOWANCE);

	if ((void *)(bth + 1) > (void *)(long)frame->data_end)
		return false;
	seal_bth(bth, bth_address(&run->request, run->pkey), run->request.service);
	note_psn(qp, bth);
	if (batch->by_hop)
		qp->hop_entered = bpf_ntohl(bth->psn);
	return true;
}

XR_INLINE bool build_next_frame(struct xdp_md *frame)
{
	struct xr_counters *counters = element_at(&xr_counters, 0);
	struct batch *batch = element_at(&xr_batch, 0);
	struct xr_request *request;
	struct xr_send_ring *ring;
	const struct run *run;
	struct xr_qp *qp;

	if (!counters || !batch || batch->built_runs >= batch->wire_runs)
		return false;
	run = wire_run(batch, batch->built_runs);
	ring = send_ring_of(batch->origin.context);
	qp = element_at(&xr_qps, xr_qp_index(run->request.qpn));
	if (!ring || !qp)
		return false;
	request = request_at(ring, run->first + batch->built_frames);
	if (!(batch->built_frames ? repeat_headers(frame, batch, run, qp->psn)
				  : begin_run(frame, batch, run, qp->psn)) ||
	    !append_payload(frame, batch->last.built, lines_of(ring, request), run->request.length,
			    request->payload_crc))
		return false;
	if (run->request.flags & XR_CONNECTED) {
		if (!finish_connected(frame, batch, run, qp))
			return false;
	} else if (batch->by_hop) {
		qp->hop_entered = qp->psn;
	}

	/* Only its first frame shows that the kernel takes the batch. */
	if (!batch->built_runs && !batch->built_frames)
		pace_book(batch->origin.context, batch->wire_bytes);
	if (++batch->built_frames == run->count) {
		batch->built_frames = 0;
		batch->built_runs++;
	}
	XR_WRITE_ONCE(request->status, XR_SEND_DONE);
	count_sent(qp, 1);
	counters->traffic.tx_messages++;
	counters->traffic.tx_bytes += run->request.length - xr_request_headers(&run->request);
	if (batch->capturing)
		capture_frame(frame, XR_SENT, XR_NO_DROP);
	return true;
}

#endif
