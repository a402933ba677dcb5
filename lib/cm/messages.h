/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Has the service send a connection's MADs. The id is locked, and its handle is made if need be. */
#ifndef XROCE_LIB_CM_MESSAGES_H
#define XROCE_LIB_CM_MESSAGES_H

#include "cm/id.h"

/* How long a receipt asks the peer to wait: 69 s. */
#define RECEIPT_TIMEOUT 24

/*
 * ECONNREFUSED if the peer is on this port and has gone, and EPERM if the MAD names a QP that is
 * not the user's. Any other error is as a loss on the wire.
 */
int message_send(struct id *id, struct xr_mad *mad);

void message_ready(struct id *id);
void message_receipt(struct id *id);
void message_reject(struct id *id, enum xr_cm_reason reason, const void *data, size_t length);
void message_disconnected(struct id *id, const struct xr_mad *request);

/* From now on an acceptor's end is a disconnection to its peer, and not a rejection. */
void messages_confirm(struct id *id);

/* Until this call the service stands ready to tell the peer of the end, as it does now unless that
 * knows. */
void messages_end(struct id *id, bool peer_knows);

#endif
