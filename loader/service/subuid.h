/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The IDs that /etc/subuid lends to users for their containers. */
#ifndef XROCE_LOADER_SUBUID_H
#define XROCE_LOADER_SUBUID_H

#include <sys/types.h>

/* The ID itself if it is not lent. A range of root's, or of no user, goes by its first ID. */
uid_t subuid_owner(uid_t uid);

#endif
