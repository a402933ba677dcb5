/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The QPs at which programs receive MADs, and by which they hold librdmacm's ports. */
#ifndef XROCE_LOADER_MAILBOX_H
#define XROCE_LOADER_MAILBOX_H

#include "service/request.h"

operation_t mailbox_bind_udp, mailbox_bind_tcp, mailbox_listen;

/* False for NULL. */
bool may_become_mailbox(const struct xr_qp *qp);
void mailbox_make(struct xr_qp *qp, const struct xr_binding *binding);

#endif
