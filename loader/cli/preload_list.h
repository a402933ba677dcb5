/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The libraries that the dynamic linker puts into every program of the host. */
#ifndef XROCE_LOADER_PRELOAD_LIST_H
#define XROCE_LOADER_PRELOAD_LIST_H

#include <limits.h>
#include <stdbool.h>

#define PRELOAD_LIST "/etc/ld.so.preload"

/* Whether it has xroce's library, of any installation, and which. */
bool preload_list_find(char path[PATH_MAX]);

/* Leaves it with this one of xroce's, or with none for NULL. Prints why it fails. */
int preload_list_set(const char *path);

#endif
