/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Who holds which of librdmacm's ports, here and in the kernel's rdma_cm. */
#ifndef XROCE_LOADER_PORTS_H
#define XROCE_LOADER_PORTS_H

#include "service/service.h"

/* Whether the mailbox may have this binding, beside all others here. */
bool port_admits(const struct service *service, const struct xr_qp *mailbox,
		 const struct xr_binding *binding);
bool port_is_the_kernels(const struct xr_binding *binding);

/*
 * Has XDP find that QP once it has the binding. It takes the place of the predecessor, or with NULL
 * one that is free; -EADDRINUSE if none is.
 */
int port_publish(const struct service *service, const struct xr_binding *binding, __u32 qpn,
		 const struct xr_qp *predecessor);

#endif
