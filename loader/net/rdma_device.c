/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <arpa/inet.h>
#include <glob.h>
#include <stdio.h>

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

bool rdma_device_has(const union xr_gid *default_gid)
{
	bool found = false;
	glob_t paths;

	if (glob("/sys/class/infiniband/*/ports/*/gids/0", GLOB_NOSORT, NULL, &paths))
		return false;
	for (size_t i = 0; !found && i < paths.gl_pathc; i++)
		found = file_holds(paths.gl_pathv[i], default_gid);
	globfree(&paths);
	return found;
}
