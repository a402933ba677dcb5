/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The MADs of the TCP port space. A program drafts each and runs the protocol; the service makes it
 * name only what is the program's, and says farewell for an end that goes without a word.
 */
#ifndef XROCE_LOADER_CM_H
#define XROCE_LOADER_CM_H

#include "service/request.h"

operation_t cm_send, cm_confirm, cm_end;

/* While the context still has its QPs and handles. */
void cm_release(struct service *service, __u32 context);

#endif
