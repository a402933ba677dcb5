// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/real.h"

static const struct library verbs = { "libibverbs.so.1", "libibverbs1" };
static const struct library rdmacm = { "librdmacm.so.1", "librdmacm1" };

/* Not strncmp(), for the reason that os/linker.c gives. */
static bool begins_with(const char *name, const char *prefix)
{
	while (*prefix && *name == *prefix)
		name++, prefix++;
	return !*prefix;
}

const struct library *real_library(const char *name)
{
	if (begins_with(name, "ibv_") || begins_with(name, "_ibv_"))
		return &verbs;
	return begins_with(name, "rdma_") ? &rdmacm : NULL;
}

void *optional_real_symbol(const char *name)
{
	return library_find(real_library(name) ?: &verbs, name);
}
