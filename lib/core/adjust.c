// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/adjust.h"
#include "core/progress.h"
#include "os/log.h"

int srq_modify(struct srq *srq, const struct ibv_srq_attr *attr, int mask)
{
	if (mask & IBV_SRQ_MAX_WR)
		return unsupported("resizing a shared receive queue");
	if (!mask)
		return 0;
	if (mask != IBV_SRQ_LIMIT || attr->srq_limit > srq->queue.max_wr)
		return EINVAL;
	QUEUE_LOCKED(srq);
	engine_catch_up(srq->engine);
	srq_set_limit(srq, attr->srq_limit);
	return 0;
}

void srq_query(struct srq *srq, struct ibv_srq_attr *attr)
{
	QUEUE_LOCKED(srq);

	engine_catch_up(srq->engine);
	*attr = (struct ibv_srq_attr){ srq->queue.max_wr, srq->queue.max_sge, srq->queue.limit };
}

int cq_modify_size(struct cq *cq, int cqe)
{
	QUEUE_LOCKED(cq);

	FOR_EACH_ENGINE(engine, context_of(cq), cq->engines)
		engine_catch_up(engine);
	return cq_resize(cq, cqe);
}
