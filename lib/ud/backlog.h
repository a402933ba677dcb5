/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Sends that cannot go straight into the batch: those that will fail, those of a drained QP and
 * those that a static rate holds back. They wait in their own QP, in order, and delay no other.
 */
#ifndef XROCE_LIB_UD_BACKLOG_H
#define XROCE_LIB_UD_BACKLOG_H

#include "core/qp.h"

struct ud_qp {
	struct qp qp;
	STAILQ_HEAD(, held_send) backlog;
};

int backlog_init(struct qp *qp);

/* Copies what was reserved. */
int backlog_add(struct qp *qp, const struct reservation *packet, enum ibv_wc_status status);

bool backlog_release(struct qp *qp, uint64_t now);
void backlog_drop(struct qp *qp, bool flush);
void backlog_fail_route(struct qp *qp, const struct route *route);

#endif
