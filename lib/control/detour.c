// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdio.h>

#include "control/detour.h"
#include "control/discovery.h"
#include "os/descriptor.h"
#include "os/log.h"

/* What follows the folder's path, or NULL if this one does not lead through it. */
static const char *below(const char *folder, const char *path)
{
	const size_t length = strlen(folder);

	/* libc declares paths never NULL, yet answers one with EFAULT; so must we. */
	if (!XR_READ_ONCE(path) || strncmp(path, folder, length) != 0)
		return NULL;
	return !path[length] || path[length] == '/' ? path + length : NULL;
}

static const char *first_name(const char *rest)
{
	return rest + strspn(rest, "/");
}

/* The number of the device that the first name is, or -1. */
static int device_named(const char *rest)
{
	char name[32];

	for (int number = 0; number < XR_MAX_DEVICES; number++) {
		snprintf(name, sizeof(name), XR_DEVICE_PREFIX "%d", number);
		if (below(name, first_name(rest)))
			return number;
	}
	return -1;
}

/* Any service can list them all. */
static int open_folder(const char *rest)
{
	const char *name = first_name(rest);
	const int device = device_named(rest);
	int fd = -ENOENT;

	if (device >= 0)
		return device_open_sysfs(device, false);
	if (*name && !below(".", name) && strcmp(name, "..") != 0)
		return fd;
	for (int number = 0; number < XR_MAX_DEVICES && fd < 0 && fd != -EOPNOTSUPP; number++)
		fd = device_open_sysfs(number, true);
	return fd;
}

/* These two are not inlined, as their needs are too large for the stack of every caller. */
static __attribute__((noinline)) const char *to_folder(struct detour *detour, const char *rest)
{
	const int saved = errno, fd = open_folder(rest);
	int length;

	errno = saved;
	if (fd == -EOPNOTSUPP)
		warn_once("the service is too old to show its device in sysfs; run `sudo xroce "
			  "upgrade`");
	if (fd < 0)
		return NULL;
	detour->folder = fd;
	length = snprintf(detour->path, sizeof(detour->path),
			  "/proc/thread-self/fd/%d/" XR_SYSFS_CLASS "%s", fd, rest);
	return length < (int)sizeof(detour->path) ? detour->path : NULL;
}

/* Any character device that all may open will pass for ours. */
static __attribute__((noinline)) const char *to_node(const char *rest)
{
	const int saved = errno, device = device_named(rest);
	struct xr_port_info port;
	const bool loaded =
		device >= 0 && !strchr(first_name(rest), '/') && !device_query(device, &port);

	errno = saved;
	return loaded ? "/dev/null" : NULL;
}

const char *detour_begin(struct detour *detour, const char *path)
{
	const char *rest = below("/sys/class/" XR_SYSFS_CLASS, path);

	detour->folder = -1;
	if (rest)
		return to_folder(detour, rest) ?: path;
	rest = below("/dev/infiniband", path);
	return rest ? to_node(rest) ?: path : path;
}

void detour_end(struct detour *detour)
{
	close_if_open(&detour->folder);
}

bool is_in_rdma_sysfs(const char *path)
{
	return below("/sys/class/" XR_SYSFS_CLASS, path);
}
