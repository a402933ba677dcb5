/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A connection's terms: from the program into a request or reply, and from the peer's into events.
 */
#ifndef XROCE_LIB_CM_TERMS_H
#define XROCE_LIB_CM_TERMS_H

#include "cm/id.h"

/* With the id locked. These two fill in id->repeated, or give EINVAL. param may be NULL. */
int terms_draft_request(struct id *id, const struct rdma_conn_param *param);
int terms_draft_reply(struct id *id, const struct rdma_conn_param *param);

/* Returns the reason to reject it for, or 0. */
enum xr_cm_reason terms_take_request(struct id *id, const struct xr_cm_request *request);
void terms_take_reply(struct id *id, const struct xr_cm_reply *reply);

/* After one of those two. */
void terms_show(const struct id *id, const struct xr_mad *mad, struct event *event);

#endif
