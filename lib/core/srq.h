/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared receive queues and their limit event. */
#ifndef XROCE_LIB_CORE_SRQ_H
#define XROCE_LIB_CORE_SRQ_H

#include "core/receive_queue.h"

struct srq {
	struct ibv_srq ibv;
	struct engine *_Atomic engine; /* of all its QPs; the first lane's until it has one */
	bool attached; /* changes under setup too */
	bool takes_datagrams;
	struct receive_queue queue;
	atomic_uint users;
	uint32_t async_events_given;
};

DEFINE_CAST(srq, ibv_srq)

struct ibv_srq *srq_create(struct ibv_pd *pd, struct ibv_srq_init_attr *init);
int srq_destroy(struct srq *srq);

/* With setup: it gets its first QP. */
void srq_attach(struct srq *srq, struct engine *engine);

/* Locked. */
void srq_set_limit(struct srq *srq, uint32_t limit);
void srq_reach_limit(struct srq *srq);
void srq_note_datagram_qp(struct srq *srq);

/*
 * XDP may have taken a credit for a QP just before it went, and deliver the message after. Locked:
 * the first remembers the QP, with NULL if it had no SRQ, and the second gives such credits back.
 */
void srq_note_destroyed_qp(struct engine *engine, uint32_t qpn, struct srq *srq);
void srq_refund(struct engine *engine, uint32_t qpn, uint32_t count);

#endif
