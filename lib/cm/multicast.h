/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Joining a group. On RoCE its address is its GID, and attaching the QP does the rest. */
#ifndef XROCE_LIB_CM_MULTICAST_H
#define XROCE_LIB_CM_MULTICAST_H

#include "cm/id.h"

int cm_join(struct id *id, const struct sockaddr *address, bool send_only, void *context);
int cm_leave(struct id *id, const struct sockaddr *address);

/* With the id locked. */
void joins_end(struct id *id);

#endif
