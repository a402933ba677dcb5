/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a doorbell's program leaves for the egress program. The kernel runs the two back to back on
 * one CPU, inside the sender's write().
 */
#ifndef XROCE_BPF_BATCH_H
#define XROCE_BPF_BATCH_H

#include "deliver.bpf.h"
#include "headers.bpf.h"
#include "icrc_steps.bpf.h"
#include "request.bpf.h"

/* Softirqs are off while a doorbell runs, so it stops after this many copies for groups. */
#define COPY_BUDGET 64
#define MAX_LOCAL_RUNS (XR_BATCH + COPY_BUDGET + XR_PORT_GROUP_MEMBERS)

/*
 * Consecutive requests that differ in nothing but their payloads, and so are checked once. This
 * copy is out of the sender's reach. Where a payload lies, and its CRC, need no check.
 */
struct run {
	struct xr_request request XR_LINE_ALIGNED;
	struct xr_gid_entry source;
	__u32 first; /* in the send ring */
	__u32 count;
	__u16 pkey;
};

/* A run that a local QP has admitted. */
struct local_run {
	struct xr_slot slot;
	struct admission admission;
	__u16 payload_line;
	__u8 first; /* in the send ring */
	__u8 headers; /* that its lines begin with */
	bool by_reference;
	/* To claim for this run and those that follow to the same context; 0 in the followers. */
	__u16 slots;
	__u16 lines;
};

/* The headers of a run's last frame. The next one's differ in the PSN alone. */
struct last_headers {
	__u8 bytes[XR_HEADER_ALLOWANCE] XR_LINE_ALIGNED;
	struct built_headers built;
	__be32 psn;
};

struct batch {
	struct run wire[XR_FAN_OUT + 1]; /* the first free one is being checked */
	struct datagram datagram; /* being looped back */
	struct origin origin;
	struct xr_doorbell doorbell;
	struct xr_doorbell_answer answer;
	__u32 next; /* request to take, up to end */
	__u32 end;
	__u32 wire_runs;
	__u32 frames;
	__u32 fan_out; /* how many frames there may be */
	__u32 doorbell_length;
	__u32 longest; /* frame */
	__u32 wire_bytes;
	__u32 local_runs;
	__u32 claiming_run;
	__u32 copies; /* made for groups */
	__u32 blocked_qpn; /* the member that gets no copy; XR_MULTICAST_QPN for none */
	enum xr_drop outcome;
	__u16 slid;
	bool frames_wait; /* for another doorbell */
	bool discard;
	bool capturing;
	bool by_hop;
	bool offers_references;
	bool writer_proven;
	bool reference_failed; /* so nothing after it may be delivered yet */

	/* The egress program's. */
	__u32 built_runs;
	__u32 built_frames; /* of the run after those */
	struct last_headers last;
	struct psn_step psn_steps[PSN_STEPS];

	struct local_run local[MAX_LOCAL_RUNS];
};

PER_CPU(xr_batch, struct batch);

XR_INLINE struct run *wire_run(struct batch *batch, __u32 index)
{
	return &batch->wire[at_most(index, XR_FAN_OUT)];
}

XR_INLINE struct local_run *local_run(struct batch *batch, __u32 index)
{
	return &batch->local[at_most(index, MAX_LOCAL_RUNS - 1)];
}

#endif
