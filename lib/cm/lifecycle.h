/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An id's options, its move to another channel, and its end. */
#ifndef XROCE_LIB_CM_LIFECYCLE_H
#define XROCE_LIB_CM_LIFECYCLE_H

#include "cm/id.h"

int cm_set_option(struct id *id, int level, int name, const void *value, size_t length);

/* With NULL it becomes synchronous. Waits until its events are acknowledged. */
int cm_migrate(struct id *id, struct event_channel *channel);

/* Waits likewise, and until then the id stays usable. Leaves a twin as librdmacm would know it. */
void cm_destroy(struct id *id);

/* As in the kernel, this ends the ids that are left on it. They can then only be destroyed. */
void cm_destroy_channel(struct event_channel *channel);

#endif
