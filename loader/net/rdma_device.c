/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <arpa/inet.h>
#include <glob.h>
#include <stdio.h>

#include <xroce/abi/control.h>

#include "net/rdma_device.h"

static bool file_holds(const char *path, const union xr_gid *wanted)
{
	FILE *file = fopen(path, "re");
	char text[40];
	union xr_gid gid;
	bool same;

	if (!file)
		return false;
	same = fgets(text, sizeof(text), file) && inet_pton(AF_INET6, text, &gid) == 1 &&
	       xr_gid_equal(&gid, wanted);
	fclose(file);
	return same;
}

static bool any_file_holds(const char *pattern, const union xr_gid *wanted)
{
	bool found = false;
	glob_t paths;

	if (glob(pattern, GLOB_NOSORT, NULL, &paths))
		return false;
	for (size_t i = 0; !found && i < paths.gl_pathc; i++)
		found = file_holds(paths.gl_pathv[i], wanted);
	globfree(&paths);
	return found;
}

bool rdma_device_has(const union xr_gid *default_gid)
{
	return any_file_holds(XR_KERNEL_SYSFS "/*/ports/*/gids/0", default_gid);
}

bool rdma_device_has_address(const union xr_gid *gid)
{
	return any_file_holds(XR_KERNEL_SYSFS "/*/ports/*/gids/*", gid);
}
