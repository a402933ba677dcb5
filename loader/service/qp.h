/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Queue pairs: the part of them that XDP must be able to trust. */
#ifndef XROCE_LOADER_QP_H
#define XROCE_LOADER_QP_H

#include "service/request.h"

operation_t qp_create, qp_create_connected, qp_modify, qp_query, qp_destroy;

struct xr_qp *qp_of(struct service *service, const struct client *client, __u32 qpn);

/* NULL unless the handle is one that the context's QPs can connect through. */
const struct xr_ah *path_to_peer(const struct service *service, __u32 context, __u32 number);

/* Whether the first is such an IPv4 socket, of the port's network namespace. */
bool gave_socket(const struct service *service, const struct xr_descriptors *given, int type,
		 int protocol);

void qps_release(struct service *service, __u32 context);
void qps_adopt(struct service *service);

#endif
