/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The way to the real libibverbs and librdmacm, for objects of other devices. */
#ifndef XROCE_LIB_API_REAL_H
#define XROCE_LIB_API_REAL_H

#include "os/library.h"

/* The one that has functions of such a name, or NULL. */
const struct library *real_library(const char *name);

/* NULL if the library lacks it. */
void *optional_real_symbol(const char *name);

/* Ends the process if the library lacks it: the program was linked against one that had it. */
#define REAL(function) FROM_LIBRARY(real_library(#function), function)

#endif
