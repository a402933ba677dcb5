// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/library.h"
#include "os/log.h"

/* By name, as RTLD_NEXT misses a library that came in with a plug-in or a Python module. */
void *library_find(const struct library *library, const char *name)
{
	void *handle = dlopen(library->soname, RTLD_LAZY);

	return handle ? libc_dlsym()(handle, name) : NULL;
}

void library_explain(const struct library *library)
{
	warn("%s; install %s", dlerror(), library->package);
}

void *library_require(const struct library *library, const char *name)
{
	void *symbol = library_find(library, name);

	if (symbol)
		return symbol;
	library_explain(library);
	abort();
}
