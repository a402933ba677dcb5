// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * For programs that open libibverbs or librdmacm themselves: a lookup that finds a function of
 * theirs gives ours, as linking would have.
 *
 * libc takes RTLD_NEXT and RTLD_DEFAULT to be relative to its caller, so all other lookups must
 * reach it by a jump. lib/rules.mk sees to that.
 */
#include "api/real.h"
#include "os/linker.h"

/* Not for 1.0's verbs, which have other structures, nor for a namesake in another library. */
static __attribute__((noinline)) void *stand_in_for(const void *found, const char *name)
{
	static const char here;
	void *ours = found ? symbol_beside(&here, name) : NULL;
	void *real = ours ? dlopen(real_library(name)->soname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	const bool replaces = real && next_dlsym()(real, name) == found;

	if (real)
		dlclose(real);
	return replaces ? ours : NULL;
}

static bool may_be_ours(const void *handle, const char *name)
{
	return handle != RTLD_NEXT && real_library(name);
}

void *dlsym(void *handle, const char *name)
{
	void *ours = NULL;

	if (may_be_ours(handle, name))
		ours = stand_in_for(next_dlsym()(handle, name), name);
	if (ours)
		return ours;
	return next_dlsym()(handle, name);
}

void *dlvsym(void *handle, const char *name, const char *version)
{
	void *ours = NULL;

	if (may_be_ours(handle, name))
		ours = stand_in_for(next_dlvsym()(handle, name, version), name);
	if (ours)
		return ours;
	return next_dlvsym()(handle, name, version);
}
