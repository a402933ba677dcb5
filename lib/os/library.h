/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Libraries that are loaded at their first use. This one may be preloaded into every process of a
 * host, so it links nothing but libc.
 */
#ifndef XROCE_LIB_OS_LIBRARY_H
#define XROCE_LIB_OS_LIBRARY_H

#include "os/linker.h"
#include "os/util.h"

struct library {
	const char *soname;
	const char *package; /* Debian's */
};

/* NULL if the library or the symbol is missing. */
void *library_find(const struct library *library, const char *name);

/* Tells the user why the last library_find() failed. */
void library_explain(const struct library *library);

/* Ends the process in that case. */
void *library_require(const struct library *library, const char *name);

#define FROM_LIBRARY(library, function)                                                            \
	((typeof(&(function)))CACHED(library_require(library, #function)))

#endif
