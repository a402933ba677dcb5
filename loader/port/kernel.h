/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The running kernel's version, and the fixes that the data path leans on. */
#ifndef XROCE_LOADER_KERNEL_H
#define XROCE_LOADER_KERNEL_H

#include <stdbool.h>

struct kernel_version {
	unsigned int major, minor, patch;
};

struct kernel_fix {
	const char *name;
	const char *consequence; /* of going without */
	bool required;
	struct kernel_version
		first[4]; /* in each stable series, oldest first; later series have it */
};

/* Ends with a NULL name. */
extern const struct kernel_fix kernel_fixes[];

/* From uname()'s two strings: Debian gives the upstream version in the second only. */
struct kernel_version kernel_version_parse(const char *release, const char *version);
struct kernel_version kernel_running(void);
bool kernel_at_least(struct kernel_version kernel, unsigned int major, unsigned int minor);
bool kernel_has_fix(struct kernel_version kernel, const struct kernel_fix *fix);

/* Says what is missing. Returns -ENOTSUP if xroce must not load. */
int kernel_check(void);

#endif
