/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Touching memory that the program may have unmapped. Regions are not pinned, and a peer's packet
 * or a timer can name one at any time; so a fault here is a result, and no crash.
 */
#ifndef XROCE_LIB_OS_GUARD_H
#define XROCE_LIB_OS_GUARD_H

#include "os/util.h"

/* Takes SIGSEGV and SIGBUS from now on. Any that is not ours goes where it went before. */
void guard_install(void);

/* False if it faulted. access must take no lock and allocate nothing. */
bool guarded(void (*access)(void *argument), void *argument);

bool guarded_copy(void *to, const void *from, size_t length);

/* The same, but whoever sees the last byte or aligned word change sees all before it. */
bool guarded_copy_in_order(void *to, const void *from, size_t length);

#endif
