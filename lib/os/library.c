// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/library.h"
#include "os/linker.h"
#include "os/log.h"

/* By name, as RTLD_NEXT misses a library that came in with a plug-in or a Python module. */
void *library_find(const struct library *library, const char *name, void *_Atomic *cache)
{
	void *handle;

	if (*cache)
		return *cache;
	handle = dlopen(library->soname, RTLD_LAZY);
	*cache = handle ? next_dlsym()(handle, name) : NULL;
	return *cache;
}

void library_explain(const struct library *library)
{
	warn("%s; install %s", dlerror(), library->package);
}

void *library_require(const struct library *library, const char *name, void *_Atomic *cache)
{
	void *symbol = library_find(library, name, cache);

	if (symbol)
		return symbol;
	library_explain(library);
	abort();
}
