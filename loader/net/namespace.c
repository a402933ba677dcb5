/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "log.h"
#include "net/namespace.h"

#define NAMES "/run/netns/"
#define DIGITS "0123456789"

static int enter(const char *path)
{
	int namespace = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), error;

	if (namespace < 0)
		return -errno;
	error = setns(namespace, CLONE_NEWNET) ? -errno : 0;
	close(namespace);
	return error;
}

static bool is_own(const char *path)
{
	struct stat own, other;

	return !stat(OWN_NAMESPACE, &own) && !stat(path, &other) && own.st_dev == other.st_dev &&
	       own.st_ino == other.st_ino;
}

/* A name comes before a process id, as for `ip link set netns`. */
int namespace_enter(const char *name)
{
	char path[PATH_MAX];
	int error;

	snprintf(path, sizeof(path), "%s%s", strchr(name, '/') ? "" : NAMES, name);
	if (!name[strspn(name, DIGITS)] && access(path, F_OK))
		snprintf(path, sizeof(path), "/proc/%s/ns/net", name);
	error = is_own(path) ? 0 : enter(path);
	if (error == -EPERM || error == -EACCES)
		return fail(error, "entering a network namespace needs root; run it with sudo");
	if (error == -ENOENT || error == -EINVAL)
		return fail(error, "there is no such network namespace; give a name from "
				   "`ip netns`, the id of a running process, or a path");
	return error ? fail(error, "cannot open %s: %s", path, strerror(-error)) : 0;
}

/* Such a name would not be one word of a command. A process of the namespace may stand in. */
static bool is_plain(const char *path)
{
	return !path[strspn(path,
			    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ/._-" DIGITS)];
}

/* Notes the namespace as visited. seen has room for one more. */
static bool is_new(const char *path, ino_t *seen, size_t *count)
{
	struct stat namespace;

	if (stat(path, &namespace))
		return false;
	for (size_t i = 0; i < *count; i++)
		if (seen[i] == namespace.st_ino)
			return false;
	seen[(*count)++] = namespace.st_ino;
	return true;
}

static int by_number(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* Names first, and then processes by their ids: a container's first is older than its service. */
static void find_paths(glob_t *paths)
{
	size_t named;

	glob(NAMES "*", 0, NULL, paths);
	named = paths->gl_pathc;
	if (!glob("/proc/[0-9]*/ns/net", GLOB_APPEND | GLOB_NOSORT, NULL, paths))
		qsort(paths->gl_pathv + named, paths->gl_pathc - named, sizeof(char *), by_number);
}

bool namespaces_visit(namespace_visitor *visit, void *argument)
{
	int home = open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);
	bool done = false;
	size_t count = 0;
	glob_t paths;
	ino_t *seen;

	if (home < 0)
		return false;
	find_paths(&paths);
	seen = calloc(paths.gl_pathc + 1, sizeof(*seen));
	if (seen && is_new(OWN_NAMESPACE, seen, &count))
		for (size_t i = 0; !done && i < paths.gl_pathc; i++) {
			const char *path = paths.gl_pathv[i];

			if (!is_plain(path) || !is_new(path, seen, &count) || enter(path))
				continue;
			done = visit(path, argument);
			if (setns(home, CLONE_NEWNET))
				abort();
		}
	free(seen);
	globfree(&paths);
	close(home);
	return done;
}

/* By a file of which each namespace has its own, since ns/net is only for who may trace the task.
 */
int namespace_has_task(const char *task)
{
	struct stat own, other;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/net/dev", task);
	if (stat("/proc/thread-self/net/dev", &own) || stat(path, &other))
		return -errno;
	return own.st_ino == other.st_ino;
}

int namespace_is_mounted(FILE *mounts)
{
	char root[48], *line = NULL;
	struct stat own;
	size_t size = 0;
	int result = 0;

	/* Without the flush, a rewind would read the old buffer again. */
	if (stat(OWN_NAMESPACE, &own) || fflush(mounts) || fseek(mounts, 0, SEEK_SET))
		return -errno;
	snprintf(root, sizeof(root), " net:[%lu] ", (unsigned long)own.st_ino);
	while (!result && getline(&line, &size, mounts) > 0)
		result = strstr(line, root) != NULL;
	if (!result && !feof(mounts))
		result = -EIO;
	free(line);
	return result;
}
