/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/preload.h"
#include "cli/preload_list.h"
#include "log.h"

#define SEPARATORS " \t\n:"

/* Takes xroce's entries out of the line, and with them a line that had no more. */
static void take_ours(char *line, char found[PATH_MAX])
{
	char *entry = line;

	while (entry += strspn(entry, SEPARATORS), *entry && *entry != '#') {
		const size_t length = strcspn(entry, SEPARATORS "#");
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%.*s", (int)length, entry);
		if (strcmp(basename(path), VERBS_LIBRARY) != 0) {
			entry += length;
			continue;
		}
		memcpy(found, path, sizeof(path));
		memmove(entry, entry + length, strlen(entry + length) + 1);
		if (!line[strspn(line, SEPARATORS)])
			*line = *entry = '\0';
	}
}

/* Writes all but xroce's entries to the stream, if there is one. */
static int read_list(FILE *others, char found[PATH_MAX])
{
	FILE *list = fopen(PRELOAD_LIST, "re");
	char *line = NULL;
	size_t size = 0;
	int error;

	*found = '\0';
	if (!list)
		return errno == ENOENT ? 0 : -errno;
	while (getline(&line, &size, list) > 0) {
		take_ours(line, found);
		if (others && *line)
			fprintf(others, "%s%s", line, strchr(line, '\n') ? "" : "\n");
	}
	error = ferror(list) ? -errno : 0;
	free(line);
	fclose(list);
	return error;
}

bool preload_list_find(char path[PATH_MAX])
{
	return !read_list(NULL, path) && *path;
}

/* At one stroke, since every program that starts reads it. */
static int replace_list(FILE *draft, const char *draft_path, const char *path)
{
	char old[PATH_MAX];
	int error = read_list(draft, old);

	if (error || (!path && !*old))
		return error;
	if (path)
		fprintf(draft, "%s\n", path);
	if (fflush(draft) || ferror(draft) || fchmod(fileno(draft), 0644) || fsync(fileno(draft)))
		return -errno;
	return (ftell(draft) ? rename(draft_path, PRELOAD_LIST) : unlink(PRELOAD_LIST)) ? -errno
											: 0;
}

int preload_list_set(const char *path)
{
	char draft_path[] = PRELOAD_LIST ".XXXXXX";
	FILE *draft;
	int fd, error;

	if (path && strpbrk(path, SEPARATORS "#$"))
		return fail(-EINVAL,
			    "%s cannot be listed in " PRELOAD_LIST
			    "; install xroce under a path without spaces, :, # or $",
			    path);
	fd = mkstemp(draft_path);
	draft = fd < 0 ? NULL : fdopen(fd, "w");
	error = draft ? replace_list(draft, draft_path, path) : -errno;
	if (draft)
		fclose(draft);
	if (fd >= 0)
		unlink(draft_path);
	return error ? fail(error,
			    "cannot replace " PRELOAD_LIST " (%s); make it and /etc writable",
			    strerror(-error))
		     : 0;
}
