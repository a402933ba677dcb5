/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An SRQ's limit and a CQ's size. Both count what has arrived, so the engines catch up first. */
#ifndef XROCE_LIB_CORE_ADJUST_H
#define XROCE_LIB_CORE_ADJUST_H

#include "core/cq.h"
#include "core/srq.h"

int srq_modify(struct srq *srq, const struct ibv_srq_attr *attr, int mask);
void srq_query(struct srq *srq, struct ibv_srq_attr *attr);
int cq_modify_size(struct cq *cq, int cqe);

#endif
