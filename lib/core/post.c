// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/doorbell.h"
#include "core/post.h"
#include "core/progress.h"

/* A connection with this many requests waits for ACKs that its program may be slow to poll for. */
#define DEEP_QUEUE 64

/* With ENOMEM, *ticket is for the QP's last packet that waits for the link, or 0. */
XR_INLINE int try_post(struct qp *qp, struct ibv_send_wr **wr, uint32_t room, uint64_t *ticket)
{
	struct engine *engine = qp->engine;
	ENGINE_LOCKED(engine);
	uint32_t posted = 0;
	int error = qp_has_room(qp, room) ? qp->transport->post_send(qp, wr, &posted) : ENOMEM;

	if (unlikely(!TAILQ_EMPTY(&engine->holding)))
		engine_release_sends(engine);
	if (unlikely(error == ENOMEM) && (posted || !*ticket))
		*ticket = batch_ticket(&engine->lane.batch, &qp->sender, NULL);
	doorbell_ring_or_defer(engine, posted);
	/* Regions are not pinned, so no later call could be sure of the program's buffers. */
	if (engine->lane.batch.borrows)
		batch_return_payloads(&engine->lane.batch);
	if (qp->sends_outstanding >= DEEP_QUEUE && qp_is_connected(qp))
		engine->standby.poll_took |= engine_drain_burst(engine, NULL);
	return error;
}

/*
 * An unsignalled send leaves its queue when it is sent, and programs count on that. So one that
 * overfills a queue whose sends wait for the link waits with them, outside the lock.
 */
XR_INLINE int post(struct qp *qp, struct ibv_send_wr **wr, uint32_t room)
{
	uint64_t ticket = 0;
	int error = try_post(qp, wr, room, &ticket);

	for (bool waits = ticket; unlikely(error == ENOMEM && waits);) {
		const uint64_t awaited = ticket;

		waits = engine_await_link(qp->engine, awaited);
		error = try_post(qp, wr, room, &ticket);
		waits = ticket && (waits || ticket != awaited);
	}
	return error;
}

int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	int error = post(to_qp(qp), &wr, 0);

	if (unlikely(error))
		*bad = wr;
	return error;
}

int post_send_whole(struct qp *qp, struct ibv_send_wr *wr, uint32_t count)
{
	for (const struct ibv_send_wr *each = wr; each; each = each->next)
		if (qp->transport->check_send(qp, each))
			return EINVAL;
	return post(qp, &wr, count);
}

int post_recv(struct ibv_qp *ibv_qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct qp *qp = to_qp(ibv_qp);
	ENGINE_LOCKED(qp->engine);
	int error = EINVAL;

	if (unlikely(qp->state == IBV_QPS_RESET || ibv_qp->srq))
		*bad = wr;
	else
		error = receive_queue_post(&qp->own_receives, wr, bad);
	if (unlikely(qp->state == IBV_QPS_ERR))
		qp_drop_receives(qp, true);
	return error;
}

int post_srq_recv(struct ibv_srq *ibv_srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct srq *srq = to_srq(ibv_srq);
	QUEUE_LOCKED(srq);

	/* The limit applies to what has arrived, polled or not. */
	if (unlikely(srq->queue.limit))
		engine_drain(srq->engine);
	return receive_queue_post(&srq->queue, wr, bad);
}
