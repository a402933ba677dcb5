/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <xroce/wire/types.h>

#include "cli/preload.h"
#include "log.h"

/* Relative to the executable, so that a build tree and every prefix each use their own. */
int find_library(char path[PATH_MAX])
{
	static const char *const places[] = { ".", "../lib/xroce" };
	char folder[PATH_MAX], candidate[2 * PATH_MAX];

	if (!realpath("/proc/self/exe", folder))
		return fail(-ENOENT, "cannot read /proc/self/exe: %m; mount /proc");
	*strrchr(folder, '/') = '\0';
	for (size_t i = 0; i < XR_ARRAY_SIZE(places); i++) {
		snprintf(candidate, sizeof(candidate), "%s/%s/" VERBS_LIBRARY, folder, places[i]);
		if (realpath(candidate, path) && !access(path, R_OK))
			return 0;
	}
	return fail(-ENOENT,
		    "cannot read " VERBS_LIBRARY " in %s or %s/%s; build or install xroce again",
		    folder, folder, places[1]);
}

/* What the user has put there stays first, as a sanitizer's runtime must. */
static int append_to_variable(const char *name, const char *item)
{
	const char *old = getenv(name) ?: "";
	char *value;
	int failed;

	if (asprintf(&value, "%s%s%s", old, *old ? ":" : "", item) < 0)
		return fail(-ENOMEM, "cannot set %s: %m", name);
	failed = setenv(name, value, 1);
	free(value);
	return failed ? fail(-ENOMEM, "cannot set %s: %m", name) : 0;
}

static int preload(char *path)
{
	char *slash = strrchr(path, '/');

	if (strpbrk(path, ":;$"))
		return fail(-EINVAL, "%s cannot be preloaded; move it to a path without : ; or $",
			    path);
	if (!strchr(path, ' '))
		return append_to_variable("LD_PRELOAD", path);

	/* LD_PRELOAD is split at spaces, but the search path is not. */
	*slash = '\0';
	return append_to_variable("LD_LIBRARY_PATH", path)
		       ?: append_to_variable("LD_PRELOAD", slash + 1);
}

int preload_verbs(void)
{
	char library[PATH_MAX] = "";

	/* The library asks this of AddressSanitizer too, but a program's own defaults hide that. */
	return find_library(library) ?: preload(library) ?: append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
}

bool verbs_are_preloaded(void)
{
	return strstr(getenv("LD_PRELOAD") ?: "", VERBS_LIBRARY);
}

int restart_with_verbs(const char *command, int argc, char **argv)
{
	char *arguments[argc + 2];
	char executable[PATH_MAX];
	int error = preload_verbs();

	if (error)
		return error;
	arguments[0] = "xroce";
	arguments[1] = (char *)command;
	memcpy(&arguments[2], &argv[1], argc * sizeof(*argv));
	if (verbs_are_preloaded() && realpath("/proc/self/exe", executable))
		execv(executable, arguments);
	return fail(-ENOEXEC, "cannot run again with " VERBS_LIBRARY "; install xroce again");
}
