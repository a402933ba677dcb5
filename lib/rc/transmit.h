/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* From a connected QP to its lane's batch. */
#ifndef XROCE_LIB_RC_TRANSMIT_H
#define XROCE_LIB_RC_TRANSMIT_H

#include "core/qp.h"

int connected_check_send(const struct qp *qp, const struct ibv_send_wr *wr);
int connected_post_send(struct qp *qp, struct ibv_send_wr **wr, uint32_t *posted);
bool connected_release(struct qp *qp, uint64_t now);
void connected_expire(struct qp *qp, uint64_t now);

void connected_sent(const struct send *sends, const struct xr_request *requests, uint32_t count);
void connected_send_failed(const struct send *send, enum send_failure failure);

#endif
