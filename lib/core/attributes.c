// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/attributes.h"
#include "core/port.h"
#include "os/log.h"

#define LARGEST_TIMER 31
#define MOST_RETRIES 7

/* Each that is kept as it is given: its bit in the mask, its field and its largest value. */
#define PLAIN_ATTRIBUTES(X)                                                                        \
	X(IBV_QP_PATH_MTU, path_mtu, IBV_MTU_4096)                                                 \
	X(IBV_QP_DEST_QPN, dest_qp_num, XR_24_BITS)                                                \
	X(IBV_QP_TIMEOUT, timeout, LARGEST_TIMER)                                                  \
	X(IBV_QP_MIN_RNR_TIMER, min_rnr_timer, LARGEST_TIMER)                                      \
	X(IBV_QP_RETRY_CNT, retry_cnt, MOST_RETRIES)                                               \
	X(IBV_QP_RNR_RETRY, rnr_retry, MOST_RETRIES)                                               \
	X(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic, MAX_READS)                                       \
	X(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, MAX_READS)

#define IS_TOO_LARGE(bit, field, largest) || (mask & (bit) && (uint32_t)attr->field > (largest))
#define COPY(bit, field, largest) to->field = mask & (bit) ? from->field : to->field;

int attributes_check(struct context *context, const struct ibv_qp_attr *attr, int mask)
{
	if (mask & IBV_QP_ALT_PATH ||
	    (mask & IBV_QP_PATH_MIG_STATE && attr->path_mig_state != IBV_MIG_MIGRATED))
		return unsupported("alternate paths");
	if ((mask & IBV_QP_PATH_MTU && attr->path_mtu < IBV_MTU_256) PLAIN_ATTRIBUTES(IS_TOO_LARGE))
		return EINVAL;
	if (mask & IBV_QP_PATH_MTU && attr->path_mtu > port_active_mtu(context)) {
		warn_once("a path MTU is above the port's: take active_mtu from ibv_query_port(), "
			  "or raise the interface's MTU");
		return EINVAL;
	}
	return 0;
}

void attributes_copy(struct ibv_qp_attr *to, const struct ibv_qp_attr *from, int mask)
{
	PLAIN_ATTRIBUTES(COPY)
	if (mask & IBV_QP_ACCESS_FLAGS)
		to->qp_access_flags = from->qp_access_flags;
	if (mask & IBV_QP_AV)
		to->ah_attr = from->ah_attr;
	if (mask & IBV_QP_RQ_PSN)
		to->rq_psn = from->rq_psn & XR_24_BITS;
	if (mask & IBV_QP_SQ_PSN)
		to->sq_psn = from->sq_psn & XR_24_BITS;
}
