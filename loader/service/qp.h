/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Queue pairs: the part of them that XDP must be able to trust. */
#ifndef XROCE_LOADER_QP_H
#define XROCE_LOADER_QP_H

#include "service/request.h"

operation_t qp_create, qp_create_connected, qp_modify, qp_query, qp_destroy;

struct xr_qp *qp_of(struct service *service, const struct client *client, __u32 qpn);
void qps_release(struct service *service, __u32 context);
void qps_adopt(struct service *service);

#endif
