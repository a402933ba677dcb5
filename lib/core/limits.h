/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The library's own limits. Those that the service keeps are in <xroce/abi/limits.h>. */
#ifndef XROCE_LIB_CORE_LIMITS_H
#define XROCE_LIB_CORE_LIMITS_H

#include <xroce/abi/limits.h>

#define MAX_WR 32768
#define MAX_SGE 32
#define MAX_CQE (1 << 22)
#define MAX_INLINE 1024
#define MIN_INLINE 128 /* granted unasked: UCX cannot connect with less */
#define MAX_MRS (1 << 20)
#define MAX_PDS (1 << 20)
#define MAX_SRQS (XR_CONTEXT_RECEIVE_QUEUES - XR_USER_QPS)
#define MAX_MESSAGE (1U << 30)
#define MAX_READS 128 /* and atomics, in flight on one QP in each direction */
/* As a QP's attribute: 17 ms. A peer's answers come from a thread, which may wait for a CPU. */
#define SHORTEST_TIMEOUT 12

/* What an RC QP may have in flight, and the busy ones of a lane together. */
#define QP_WINDOW_BYTES (1U << 20)
#define QP_WINDOW_PACKETS 1024U
#define LANE_WINDOW_BYTES (2 * QP_WINDOW_BYTES)

#endif
