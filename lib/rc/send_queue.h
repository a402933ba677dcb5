/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The work requests that have been posted and not completed. Only inline payloads are kept. */
#ifndef XROCE_LIB_RC_SEND_QUEUE_H
#define XROCE_LIB_RC_SEND_QUEUE_H

#include <infiniband/verbs.h>

#include "os/util.h"

struct work {
	uint64_t id;
	uint64_t first_psn;
	uint64_t address; /* these two at the peer */
	uint32_t key;
	uint32_t length;
	uint64_t swap_or_add;
	uint64_t compare;
	uint32_t packets;
	__be32 immediate;
	uint8_t opcode; /* enum ibv_wr_opcode */
	uint8_t flags; /* IBV_SEND_* */
	uint8_t status; /* that it fails with once it is the oldest */
	uint8_t num_sge;
	struct ibv_sge sges[] __attribute__((aligned(16))); /* or the payload, if inline */
};

struct send_queue {
	uint8_t *entries;
	uint32_t stride;
	uint32_t mask;
	uint32_t head;
	uint32_t tail;
};

XR_INLINE int send_queue_init(struct send_queue *queue, const struct ibv_qp_cap *cap)
{
	const size_t tail = XR_MAX(cap->max_send_sge * sizeof(struct ibv_sge),
				   XR_ROUND_UP(cap->max_inline_data, sizeof(struct ibv_sge)));

	*queue = (struct send_queue){ .stride = sizeof(struct work) + tail,
				      .mask = power_of_two_above(cap->max_send_wr) - 1 };
	queue->entries = malloc((queue->mask + (size_t)1) * queue->stride);
	return queue->entries ? 0 : ENOMEM;
}

XR_INLINE struct work *work_at(const struct send_queue *queue, uint32_t index)
{
	return (struct work *)(queue->entries + (size_t)(index & queue->mask) * queue->stride);
}

XR_INLINE uint64_t work_end_psn(const struct work *work)
{
	return work->first_psn + work->packets;
}

XR_INLINE bool work_is_atomic(const struct work *work)
{
	return work->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
	       work->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

/* No acknowledgement completes it, but only its own response. */
XR_INLINE bool work_fetches(const struct work *work)
{
	return work->opcode == IBV_WR_RDMA_READ || work_is_atomic(work);
}

#endif
