/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Calls that rdma-core has gained since the oldest release whose headers xroce builds with. Each
 * is declared under a name of its own, with our view of its types, so that no header can clash.
 */
#ifndef XROCE_LIB_API_NEWER_H
#define XROCE_LIB_API_NEWER_H

#include "api/real.h"
#include "os/log.h"

#define NEWER(type, function, ...)                                                                 \
	type newer_##function(__VA_ARGS__) __asm__(#function);                                     \
	type newer_##function(__VA_ARGS__)

/* A program may find a call in us that the real library is too old to have. */
#define NEWER_REAL(function, absent, ...)                                                          \
	({                                                                                         \
		typeof(&newer_##function) real = CACHED(optional_real_symbol(#function));          \
                                                                                                   \
		real ? real(__VA_ARGS__) : (absent);                                               \
	})

#endif
