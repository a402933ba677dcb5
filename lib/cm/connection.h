/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The TCP port space: the states of a connection, with the events of the kernel's rdma_cm.
 *
 *   ASKING          -- request -->     ASKED
 *   REPLY_RECEIVED  <-- reply --       REPLY_SENT
 *   CONNECTED       -- ready -->       CONNECTED
 *   DISCONNECTING   -- disconnect -->  DISCONNECTED
 *   DISCONNECTED    <-- disconnected --
 *
 * A rejection or a timeout before CONNECTED leads to FAILED.
 */
#ifndef XROCE_LIB_CM_CONNECTION_H
#define XROCE_LIB_CM_CONNECTION_H

#include "cm/id.h"

extern const struct port_space tcp_space;

/* For a requester with a QP of its own, which it has readied on CONNECT_RESPONSE. */
int connection_establish(struct id *id);

/* For an acceptor whose QP has heard the peer before the MAD that says it is ready. */
int connection_notify(struct id *id);

/* For one that is being destroyed. No id is locked. */
void connections_lose_listener(const struct id *listener);

#endif
