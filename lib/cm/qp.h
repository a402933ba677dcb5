/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The QP of an id. librdmacm's own rdma_destroy_qp() and SRQ calls touch public fields only. */
#ifndef XROCE_LIB_CM_QP_H
#define XROCE_LIB_CM_QP_H

#include "cm/id.h"

/* Takes a UD QP from RESET up to that state. */
int cm_qp_make_ready(struct ibv_qp *qp, enum ibv_qp_state last);

/* Likewise for the QP of a locked id in the TCP port space, if it has one. */
int cm_qp_connect(struct id *id, enum ibv_qp_state last);

int cm_init_qp_attr(struct id *id, struct ibv_qp_attr *attr, int *mask);
int cm_create_qp(struct id *id, struct ibv_qp_init_attr_ex *attr);

/* Moves its QP, if it has one, to the error state. */
int cm_qp_flush(struct id *id);

#endif
