/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The open connections by the peer's QP. If that QP connects again, its first one is stale. */
#ifndef XROCE_LIB_CM_PEERS_H
#define XROCE_LIB_CM_PEERS_H

#include "cm/id.h"

/* With the id locked. */
void peer_remember(struct id *id);
void peer_forget(struct id *id);

/* The id that is connected to the same QP, with a reference, or NULL. */
struct id *peer_find(const struct id *id);

#endif
