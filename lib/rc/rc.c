// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "rc/connected_qp.h"
#include "rc/rc.h"
#include "rc/receive.h"
#include "rc/transmit.h"

#define MESSAGES                                                                                   \
	(IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM | IBV_QP_EX_WITH_RDMA_WRITE |          \
	 IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM)
#define FETCHES                                                                                    \
	(IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |                            \
	 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD)

#define LOCAL (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)
#define PEER (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define ON_RTR (IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX)
#define ON_RTS (IBV_QP_CUR_STATE | IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PATH_MIG_STATE)
#define IN_SQD (IBV_QP_AV | ON_RTR | IBV_QP_PATH_MIG_STATE)

/* What RC has besides. */
#define RESPONDER (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define REQUESTER (IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)

#define CONNECTED_OPERATIONS                                                                       \
	.qp_size = sizeof(struct connected_qp),                                                    \
	.sender = { connected_sent, connected_send_failed }, .init = connected_init,               \
	.free = connected_free, .check_send = connected_check_send,                                \
	.post_send = connected_post_send, .receive = connected_receive,                            \
	.release_sends = connected_release, .drop_sends = connected_drop,                          \
	.configure = connected_configure, .query = connected_query, .expire = connected_expire

const struct transport rc_transport = {
	.type = IBV_QPT_RC,
	.wire_type = XR_QP_RC,
	.send_operations = MESSAGES | FETCHES,
	.transitions = {
		[IBV_QPS_RESET][IBV_QPS_INIT] = { true, LOCAL, 0 },
		[IBV_QPS_INIT][IBV_QPS_INIT] = { true, 0, LOCAL },
		[IBV_QPS_INIT][IBV_QPS_RTR] = { true, PEER | RESPONDER, ON_RTR },
		[IBV_QPS_RTR][IBV_QPS_RTS] = { true, IBV_QP_SQ_PSN | REQUESTER, ON_RTS | IBV_QP_MIN_RNR_TIMER },
		[IBV_QPS_RTS][IBV_QPS_RTS] = { true, 0, ON_RTS | IBV_QP_MIN_RNR_TIMER },
		[IBV_QPS_RTS][IBV_QPS_SQD] = { true, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY },
		[IBV_QPS_SQD][IBV_QPS_RTS] = { true, 0, ON_RTS | IBV_QP_MIN_RNR_TIMER },
		[IBV_QPS_SQD][IBV_QPS_SQD] = { true, 0, IN_SQD | IBV_QP_PORT | RESPONDER | REQUESTER },
	},
	CONNECTED_OPERATIONS,
};

const struct transport uc_transport = {
	.type = IBV_QPT_UC,
	.wire_type = XR_QP_UC,
	.send_operations = MESSAGES,
	.transitions = {
		[IBV_QPS_RESET][IBV_QPS_INIT] = { true, LOCAL, 0 },
		[IBV_QPS_INIT][IBV_QPS_INIT] = { true, 0, LOCAL },
		[IBV_QPS_INIT][IBV_QPS_RTR] = { true, PEER, ON_RTR },
		[IBV_QPS_RTR][IBV_QPS_RTS] = { true, IBV_QP_SQ_PSN, ON_RTS },
		[IBV_QPS_RTS][IBV_QPS_RTS] = { true, 0, ON_RTS },
		[IBV_QPS_RTS][IBV_QPS_SQD] = { true, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY },
		[IBV_QPS_SQD][IBV_QPS_RTS] = { true, 0, ON_RTS },
		[IBV_QPS_SQD][IBV_QPS_SQD] = { true, 0, IN_SQD },
		[IBV_QPS_SQE][IBV_QPS_RTS] = { true, 0, IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS },
	},
	CONNECTED_OPERATIONS,
};
