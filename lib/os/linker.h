/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The dynamic linker's own answers, past the dlsym() that this library exports. */
#ifndef XROCE_LIB_OS_LINKER_H
#define XROCE_LIB_OS_LINKER_H

#include <dlfcn.h>

/* The loaded object that holds this address must have GNU hashes. NULL if it lacks the name. */
void *symbol_beside(const void *address, const char *name);

/* Those that would have been called in place of ours. */
typeof(&dlsym) next_dlsym(void);
typeof(&dlvsym) next_dlvsym(void);

#endif
