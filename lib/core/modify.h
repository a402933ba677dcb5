/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Querying a QP, and changing it in step with the service. */
#ifndef XROCE_LIB_CORE_MODIFY_H
#define XROCE_LIB_CORE_MODIFY_H

#include "core/qp.h"

/* mbps is the static rate of the address vector, or 0. */
int qp_modify(struct qp *qp, const struct ibv_qp_attr *attr, int mask, int mbps);
void qp_query(struct qp *qp, struct ibv_qp_attr *attr, struct ibv_qp_init_attr *init);

/* For the monitor, with setup: tells the service of the QPs that have failed. */
int qps_report_states(struct engine *engine);

#endif
