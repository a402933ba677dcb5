/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The verbs set-up that the transport and the object measurements share. */
#ifndef BENCH_UD_H
#define BENCH_UD_H

#include <errno.h>
#include <infiniband/verbs.h>

#include "bench.h"

#define UD_PORT 1
#define UD_QKEY 0x11111111
#define UD_INLINE 64

/* For verbs that return an errno. */
static inline void must_verb(int error, const char *what)
{
	if (error) {
		errno = error;
		err(1, "cannot %s", what);
	}
}

/* NULL-terminated, and never empty. */
struct ibv_device **ud_devices(void);
union ibv_gid ud_gid_of(const union ip_address *address);
/* Returns a QP that is ready to send. */
struct ibv_qp *ud_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr attr);
/* Handles differ in flow label by @serial, so that a device cannot merge them. */
struct ibv_ah *ud_create_ah(struct ibv_pd *pd, int gid_index, union ibv_gid to, int serial);

#endif
