/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An RC or UC QP: an endpoint, tied to the queues and the lane. Its engine's lock covers it. */
#ifndef XROCE_LIB_RC_CONNECTED_QP_H
#define XROCE_LIB_RC_CONNECTED_QP_H

#include "core/qp.h"
#include "rc/endpoint.h"

struct connected_qp {
	struct qp qp;
	bool requests_go_first; /* in its next turn */
	struct endpoint endpoint;
};

XR_INLINE struct connected_qp *to_connected(struct qp *qp)
{
	return container_of(qp, struct connected_qp, qp);
}

XR_INLINE struct endpoint *endpoint_of(struct qp *qp)
{
	return &to_connected(qp)->endpoint;
}

int connected_init(struct qp *qp);
void connected_free(struct qp *qp);
void connected_configure(struct qp *qp, int mask);
void connected_query(struct qp *qp, struct ibv_qp_attr *attr);
void connected_drop(struct qp *qp, bool flush);

/* Acts on what the endpoint has come to: its failure, its deadline and its events. */
void connected_settle(struct qp *qp);

#endif
