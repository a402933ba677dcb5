/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a doorbell's program leaves for the egress program. The kernel runs the two back to back on
 * one CPU, inside the sender's write().
 */
#ifndef XROCE_BPF_BATCH_H
#define XROCE_BPF_BATCH_H

#include "deliver.bpf.h"
#include "headers.bpf.h"

/* A request that has passed every check, out of the sender's reach. */
struct checked_request {
	struct xr_request request XR_LINE_ALIGNED;
	struct xr_gid_entry source;
	__u16 pkey;
	__u8 index; /* in the send ring */
};

struct batch {
	struct checked_request staged[XR_FAN_OUT + 1]; /* the first free one is being checked */
	struct datagram datagram; /* being looped back */
	struct xr_gid_entry source; /* the last one looked up */
	__u64 source_id;
	__u32 context;
	__u32 first;
	__u32 staged_count;
	__u32 built_count;
	__u32 fan_out; /* how many may be staged */
	__u32 doorbell_length;
	__u32 longest; /* payload staged */
	__u32 wire_bytes;
	__u32 copies; /* made for groups */
	__u32 blocked_qpn; /* the member that gets no copy; XR_MULTICAST_QPN for none */
	enum xr_drop outcome;
	__u16 slid;
	bool discard;
	bool capturing;
};

PER_CPU(xr_batch, struct batch);

XR_INLINE struct checked_request *staged_request(struct batch *batch, __u32 index)
{
	return &batch->staged[at_most(index, XR_FAN_OUT)];
}

XR_INLINE __u8 *payload_of(struct xr_send_ring *ring, const struct xr_request *request)
{
	return &ring->payload[(__u64)request->payload_line * XR_CACHE_LINE % XR_SEND_BYTES];
}

XR_INLINE void set_status(struct xr_send_ring *ring, const struct checked_request *checked,
			  enum xr_send_status status)
{
	XR_WRITE_ONCE(ring->requests[checked->index % XR_BATCH].status, status);
}

/* One sender per context is the library's business; two would only garble their own PSNs. */
XR_INLINE void count_sent(struct xr_qp *qp)
{
	qp->psn = (qp->psn + 1) & XR_24_BITS;
	qp->tx_messages++;
}

#endif
