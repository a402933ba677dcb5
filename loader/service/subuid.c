/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "service/subuid.h"

/* 0 if there is none. */
static uid_t uid_named(const char *name)
{
	struct passwd entry, *found = NULL;
	char strings[4096], *end;
	const uid_t number = strtoul(name, &end, 10);

	if (!*end)
		return number;
	getpwnam_r(name, &entry, strings, sizeof(strings), &found);
	return found ? found->pw_uid : 0;
}

static unsigned long next_number(char **fields)
{
	return strtoul(strsep(fields, ":") ?: "", NULL, 10);
}

uid_t subuid_owner(uid_t uid)
{
	FILE *file = uid ? fopen("/etc/subuid", "re") : NULL;
	char line[512];

	if (!file)
		return uid;
	while (fgets(line, sizeof(line), file)) {
		char *fields = line;
		const char *name = strsep(&fields, ":");
		const unsigned long first = next_number(&fields), count = next_number(&fields);

		if (*name != '#' && first && uid >= first && uid - first < count) {
			uid = uid_named(name) ?: first;
			break;
		}
	}
	fclose(file);
	return uid;
}
