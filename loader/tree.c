/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tree.h"

#define MOUNT_POINT "/run"
#define MOUNT_FLAGS (MS_NOSUID | MS_NODEV | MS_NOEXEC)
#define DRAFT ".draft"

/* In a thread of its own, whose mount namespace ends with it. */
static int mount_twice(struct tree *tree)
{
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("xroce", MOUNT_POINT, "tmpfs", MOUNT_FLAGS, "mode=755,huge=never"))
		return -errno;
	tree->writable = open(MOUNT_POINT, O_PATH | O_CLOEXEC);
	if (tree->writable < 0 || mount(MOUNT_POINT, MOUNT_POINT, NULL, MS_BIND, NULL) ||
	    mount(NULL, MOUNT_POINT, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MOUNT_FLAGS, NULL))
		return -errno;
	tree->read_only = open(MOUNT_POINT, O_PATH | O_CLOEXEC);
	if (tree->read_only < 0 || umount2(MOUNT_POINT, MNT_DETACH))
		return -errno;
	tree->written = json_object();
	return 0;
}

struct creation {
	struct tree *tree;
	int error;
};

static void *create(void *argument)
{
	struct creation *creation = argument;

	creation->error = mount_twice(creation->tree);
	return NULL;
}

int tree_create(struct tree *tree)
{
	struct creation creation = { .tree = tree };
	pthread_t thread;
	int error = pthread_create(&thread, NULL, create, &creation);

	if (error)
		return -error;
	pthread_join(thread, NULL);
	return creation.error;
}

static int draft(const struct tree *tree, const json_t *wanted)
{
	int fd, error = 0;

	unlinkat(tree->writable, DRAFT, 0);
	if (json_is_array(wanted))
		return symlinkat(json_string_value(json_array_get(wanted, 0)), tree->writable,
				 DRAFT)
			       ? -errno
			       : 0;
	fd = openat(tree->writable, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	if (dprintf(fd, "%s\n", json_string_value(wanted)) < 0 || fchmod(fd, 0444))
		error = -errno;
	close(fd);
	return error;
}

static int update_folder(const struct tree *tree, int parent, const char *name, json_t *written,
			 json_t *wanted);

/* `written` describes the folder, and stays true whatever fails. */
static int remove_entry(const struct tree *tree, int folder, json_t *written, const char *name)
{
	json_t *old = json_object_get(written, name);
	const bool is_folder = json_is_object(old);
	int error = is_folder ? update_folder(tree, folder, name, old, NULL) : 0;

	if (error || unlinkat(folder, name, is_folder ? AT_REMOVEDIR : 0))
		return error ?: -errno;
	return json_object_del(written, name);
}

static int update_entry(const struct tree *tree, int folder, json_t *written, const char *name,
			json_t *wanted)
{
	json_t *old = json_object_get(written, name);
	int error;

	if (json_equal(old, wanted))
		return 0;
	if (!json_is_object(wanted)) {
		error = draft(tree, wanted);
		if (error || renameat(tree->writable, DRAFT, folder, name))
			return error ?: -errno;
		return json_object_set_nocheck(written, name, wanted) ? -ENOMEM : 0;
	}
	if (!old && (mkdirat(folder, name, 0) || fchmodat(folder, name, 0755, 0)))
		return -errno;
	if (!old && json_object_set_new_nocheck(written, name, old = json_object()))
		return -ENOMEM;
	return update_folder(tree, folder, name, old, wanted);
}

static int update_folder(const struct tree *tree, int parent, const char *name, json_t *written,
			 json_t *wanted)
{
	int folder = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC), error = 0;
	const char *key;
	json_t *entry;
	void *next;

	if (folder < 0)
		return -errno;
	json_object_foreach_safe(written, next, key, entry) {
		const json_t *successor = json_object_get(wanted, key);

		if (!successor || json_typeof(successor) != json_typeof(entry))
			error = error ?: remove_entry(tree, folder, written, key);
	}
	json_object_foreach(wanted, key, entry)
		error = error ?: update_entry(tree, folder, written, key, entry);
	close(folder);
	return error;
}

int tree_update(struct tree *tree, json_t *wanted)
{
	return update_folder(tree, tree->writable, ".", tree->written, wanted);
}
