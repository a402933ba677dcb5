/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "log.h"
#include "port/kernel.h"

const struct kernel_fix kernel_fixes[] = {
	{
		.name = "the fix for BPF ring buffer overruns",
		.consequence = "a verbs program could overwrite kernel memory",
		.required = true,
		.first = { { 6, 1, 97 }, { 6, 6, 37 }, { 6, 9, 8 } },
	},
	{
		.name = "private data for generic XDP clones",
		.consequence = "the generic path sends one message a system call",
		.first = { { 6, 1, 178 }, { 6, 12, 97 } },
	},
	{
		.name = "the memory type of devmap egress frames",
		.consequence = "multi-buffer egress programs are unsafe, though xroce has none",
		.first = { { 6, 1, 194 }, { 6, 12, 120 } },
	},
	{},
};

struct kernel_version kernel_version_parse(const char *release, const char *version)
{
	const char *debian = strstr(version, "Debian ");
	struct kernel_version kernel = {};
	char *next;

	kernel.major = strtoul(debian ? debian + strlen("Debian ") : release, &next, 10);
	if (*next == '.')
		kernel.minor = strtoul(next + 1, &next, 10);
	if (*next == '.')
		kernel.patch = strtoul(next + 1, NULL, 10);
	return kernel;
}

struct kernel_version kernel_running(void)
{
	struct utsname name;

	uname(&name);
	return kernel_version_parse(name.release, name.version);
}

bool kernel_at_least(struct kernel_version kernel, unsigned int major, unsigned int minor)
{
	return kernel.major > major || (kernel.major == major && kernel.minor >= minor);
}

bool kernel_has_fix(struct kernel_version kernel, const struct kernel_fix *fix)
{
	const struct kernel_version *first;

	for (first = fix->first; first->major; first++)
		if (kernel.major == first->major && kernel.minor == first->minor)
			return kernel.patch >= first->patch;
	return kernel_at_least(kernel, first[-1].major, first[-1].minor);
}

int kernel_check(void)
{
	struct kernel_version kernel = kernel_running();

	if (!kernel_at_least(kernel, 6, 1))
		return fail(-ENOTSUP, "Linux %u.%u is too old: boot 6.1 or later", kernel.major,
			    kernel.minor);
	for (const struct kernel_fix *fix = kernel_fixes; fix->name; fix++) {
		if (kernel_has_fix(kernel, fix))
			continue;
		notice("Linux %u.%u.%u lacks %s, so %s: update the kernel", kernel.major,
		       kernel.minor, kernel.patch, fix->name, fix->consequence);
		if (fix->required)
			return -ENOTSUP;
	}
	return 0;
}
