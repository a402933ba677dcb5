/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A queue pair, as far as all transports agree. Its engine's lock covers it and these functions. */
#ifndef XROCE_LIB_CORE_QP_H
#define XROCE_LIB_CORE_QP_H

#include "core/cq.h"
#include "core/srq.h"

struct qp {
	union {
		struct ibv_qp ibv;
		struct ibv_qp_ex ex;
	};
	struct engine *engine;
	const struct transport *transport;
	struct receive_queue *receives;
	/* ibv.state is what the program last set or queried; errors change only this one. */
	enum ibv_qp_state state;
	bool paused; /* while the service is told of a change, sends wait as in SQD */
	bool signal_all;
	bool holding;
	bool is_timed;
	bool reports_drain; /* in SQD, once it has drained */
	uint32_t sends_outstanding;
	struct ibv_qp_cap cap;
	struct sender sender;
	struct receive_queue own_receives;

	/* Of RC and UC; both change under setup too. */
	struct ah *path; /* NULL before RTR */
	struct ibv_qp_attr attributes;

	struct xr_qp_settings settings; /* as the service has them; changes under setup too */
	LIST_HEAD(, membership) groups; /* setup covers these */
	uint32_t async_events_given;
	struct builder *builder; /* for ibv_wr_*() */
	LIST_ENTRY(qp) on_engine;
	TAILQ_ENTRY(qp) on_holding;
	LIST_ENTRY(qp) on_timed;
};

DEFINE_CAST(qp, ibv_qp)

struct transition {
	bool allowed;
	int required;
	int optional;
};

/* What differs between the types of QP. The functions are called with the engine locked. */
struct transport {
	enum ibv_qp_type type;
	enum xr_qp_type wire_type;
	size_t qp_size; /* of a structure that begins with struct qp */
	uint64_t send_operations; /* IBV_QP_EX_WITH_* */
	/* From, then to. Besides these, any state leads to RESET, and any but RESET to ERR. */
	struct transition transitions[IBV_QPS_ERR + 1][IBV_QPS_ERR + 1];
	struct sender sender;

	/* Not locked. free may be NULL, and is called even if init has failed. */
	int (*init)(struct qp *qp);
	void (*free)(struct qp *qp);

	int (*check_send)(const struct qp *qp, const struct ibv_send_wr *wr);
	/* Moves *wr past those that it takes, and adds the packets that it makes to *posted. */
	int (*post_send)(struct qp *qp, struct ibv_send_wr **wr, uint32_t *posted);
	/* polled is the CQ whose receives may be written to now, or NULL. */
	void (*receive)(struct qp *qp, const struct arrival *arrival, const struct cq *polled);

	/* Of sends that it holds back. The first returns whether any went ahead. */
	bool (*release_sends)(struct qp *qp, uint64_t now);
	void (*drop_sends)(struct qp *qp, bool flush);
	void (*fail_sends_to)(struct qp *qp, const struct route *route); /* UD only */

	/* RC and UC only. The first follows a change of the attributes in the mask, or of state. */
	void (*configure)(struct qp *qp, int mask);
	void (*query)(struct qp *qp, struct ibv_qp_attr *attr);
	/* Its deadline may have passed. It sets the next, if any, by its next release_sends(). */
	void (*expire)(struct qp *qp, uint64_t now);
};

XR_INLINE bool qp_is_connected(const struct qp *qp)
{
	return qp->transport->wire_type != XR_QP_UD;
}

XR_INLINE bool qp_is_reliable(const struct qp *qp)
{
	return qp->transport->wire_type == XR_QP_RC;
}

void qp_enter(struct qp *qp, enum ibv_qp_state state);

/* Into SQE or ERR. The service hears of it from the monitor. */
void qp_fail(struct qp *qp, enum ibv_qp_state state);

void qp_raise(struct qp *qp, enum ibv_event_type type);

/* Whether it has sends that wait for its transport's release_sends(). */
void qp_set_holding(struct qp *qp, bool holding);

/* For its transport's expire(); 0 for none. */
void qp_set_deadline(struct qp *qp, uint64_t deadline);

void qp_report_drain(struct qp *qp);

void qp_fail_receive(struct qp *qp, uint64_t wr_id, enum ibv_wc_status status);

/* Of its own queue: the receives of an SRQ stay for its other QPs. */
void qp_drop_receives(struct qp *qp, bool flush);

XR_INLINE bool qp_may_send(const struct qp *qp)
{
	return qp->state == IBV_QPS_RTS && !qp->paused;
}

/* EINVAL if a request has more of them, or more inline data, than the QP was made for. */
XR_INLINE int qp_check_buffers(const struct qp *qp, const struct ibv_send_wr *wr,
			       bool may_be_inline)
{
	uint64_t length = 0;

	if (unlikely((uint32_t)wr->num_sge > qp->cap.max_send_sge))
		return EINVAL;
	for (int i = 0; may_be_inline && wr->send_flags & IBV_SEND_INLINE && i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	return unlikely(length > qp->cap.max_inline_data) ? EINVAL : 0;
}

XR_INLINE bool qp_has_room(struct qp *qp, uint32_t count)
{
	if (likely(qp->sends_outstanding + count <= qp->cap.max_send_wr))
		return true;
	batch_flush(&qp->engine->lane.batch);
	return qp->sends_outstanding + count <= qp->cap.max_send_wr;
}

/* A send stays in the queue until it is done and its completion, if any, is polled. */
XR_INLINE void qp_complete_send(struct qp *qp, const struct send *send, enum ibv_wc_opcode opcode,
				enum ibv_wc_status status, uint32_t length)
{
	struct cq *cq = to_cq(qp->ibv.send_cq);
	struct completion *entry = send->signaled || status ? cq_reserve(cq) : NULL;

	if (!entry) {
		qp->sends_outstanding--;
		return;
	}
	entry->wc = (struct ibv_wc){
		.wr_id = send->id,
		.status = status,
		.opcode = opcode,
		.byte_len = length,
		.qp_num = qp->ibv.qp_num,
	};
	entry->sends_outstanding = &qp->sends_outstanding;
	cq_commit(cq, entry, status);
}

/* Its oldest receive has been used. */
XR_INLINE void qp_consume_receive(struct qp *qp)
{
	struct receive_queue *queue = qp->receives;

	queue->tail++;
	if (unlikely(receives_posted(queue) < queue->limit))
		srq_reach_limit(to_srq(qp->ibv.srq));
}

#endif
