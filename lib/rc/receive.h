/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* From a lane's ring to a connected QP. */
#ifndef XROCE_LIB_RC_RECEIVE_H
#define XROCE_LIB_RC_RECEIVE_H

#include "core/qp.h"

void connected_receive(struct qp *qp, const struct arrival *arrival, const struct cq *polled);

#endif
