/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Address handles. Unlike an adapter's, they follow their source, route and neighbour for life. */
#ifndef XROCE_LOADER_AH_H
#define XROCE_LOADER_AH_H

#include "service/request.h"

operation_t ah_create, ah_try_create, ah_destroy;

/* A handle of QP 1's, under no quota, to be removed before the lock is let go. Or -EINPROGRESS. */
int ah_insert_own(struct service *service, const struct xr_av *av);
void ah_remove(struct service *service, __u32 number);

void ahs_release(struct service *service, __u32 context);
void ahs_adopt(struct service *service);

#endif
