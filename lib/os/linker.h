/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The dynamic linker's own answers, past the dlsym() that this library exports. */
#ifndef XROCE_LIB_OS_LINKER_H
#define XROCE_LIB_OS_LINKER_H

#include <dlfcn.h>
#include <stdbool.h>

/* A lookup that is made until it succeeds. Threads may race to make it. */
#define CACHED(lookup)                                                                             \
	({                                                                                         \
		static void *_Atomic cache;                                                        \
		void *symbol = cache;                                                              \
                                                                                                   \
		if (!symbol)                                                                       \
			cache = symbol = (lookup);                                                 \
		symbol;                                                                            \
	})

/* The loaded object that holds this address must have GNU hashes. NULL if it lacks the name. */
void *symbol_beside(const void *address, const char *name);

/* Whether the loaded object that holds this address was linked to a symbol of that version. */
bool imports_version(const void *address, const char *version);

typeof(&dlsym) libc_dlsym(void);

/* Those that would have been called in place of ours: libc's, or another preloaded library's. */
typeof(&dlsym) next_dlsym(void);
typeof(&dlvsym) next_dlvsym(void);

#endif
