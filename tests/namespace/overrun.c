// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* For a sanitizer: opens the first device, and then reads the given entry of the list's copy. */
#include <stdio.h>
#include <stdlib.h>

#include <infiniband/verbs.h>

int main(int argc, char **argv)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = ibv_open_device(list[0]);
	struct ibv_device **copy;

	if (argc != 2 || !context)
		return 2;
	copy = malloc(sizeof(void *));
	if (!copy)
		return 2;
	copy[0] = list[0];
	puts(ibv_get_device_name(copy[strtol(argv[1], NULL, 10)]));
	free(copy);
	ibv_free_device_list(list);
	return ibv_close_device(context);
}
