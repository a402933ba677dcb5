/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "port/tc_filter.h"
#include "port/tc_hook.h"

/* BPF_TCX_INGRESS and BPF_F_BEFORE, which headers before Linux 6.6 lack. */
#define TCX_INGRESS ((enum bpf_attach_type)46)
#define TCX_BEFORE (1U << 3)
#define TCX_PROGRAMS 64

/* What a kernel answers to a hook that it does not know. */
#define NO_TCX (-EINVAL)

static int describe(int program, struct bpf_prog_info *info)
{
	__u32 size = sizeof(*info);

	*info = (struct bpf_prog_info){};
	return bpf_obj_get_info_by_fd(program, info, &size);
}

/* Sets *program to a descriptor of the one with this name, or to -1. */
static int tcx_open(int ifindex, const char *name, struct tc_place *place, int *program)
{
	__u32 ids[TCX_PROGRAMS] = {}, count = TCX_PROGRAMS;
	int error = bpf_prog_query(ifindex, TCX_INGRESS, 0, NULL, ids, &count);

	*place = (struct tc_place){};
	*program = -1;
	for (__u32 i = 0; !error && i < count; i++) {
		int fd = bpf_prog_get_fd_by_id(ids[i]);
		struct bpf_prog_info info;

		if (fd == -ENOENT)
			continue;
		if (fd < 0)
			return fd;
		error = describe(fd, &info);
		if (!error && !strncmp(info.name, name, sizeof(info.name) - 1)) {
			place->id = ids[i];
			*program = fd;
			return 0;
		}
		if (!*place->first)
			snprintf(place->first, sizeof(place->first), "the tc program %s (id %u)",
				 info.name, ids[i]);
		close(fd);
	}
	return error;
}

int tc_attach(int ifindex, int program)
{
	LIBBPF_OPTS(bpf_prog_attach_opts, options, .flags = TCX_BEFORE);
	struct bpf_prog_info info;
	struct tc_place place;
	int old, error = describe(program, &info);

	if (error)
		return error;
	error = tcx_open(ifindex, info.name, &place, &old);
	if (error == NO_TCX)
		return tc_filter_attach(ifindex, program, &info);
	/* Who may not read the others' names may still attach. */
	if (error && error != -EPERM)
		return error;
	if (old >= 0) {
		options.flags = BPF_F_REPLACE;
		options.replace_prog_fd = old;
	}
	error = place.id == info.id ? 0
				    : bpf_prog_attach_opts(program, ifindex, TCX_INGRESS, &options);
	if (old >= 0)
		close(old);
	return error;
}

int tc_detach(int ifindex, const char *name)
{
	struct tc_place place;
	int program, error = tcx_open(ifindex, name, &place, &program);

	if (error == NO_TCX)
		return tc_filter_detach(ifindex, name);
	if (program < 0)
		return error;
	error = bpf_prog_detach2(program, ifindex, TCX_INGRESS);
	close(program);
	return error;
}

int tc_find(int ifindex, const char *name, struct tc_place *place)
{
	int program, error = tcx_open(ifindex, name, place, &program);

	if (error == NO_TCX)
		return tc_filter_find(ifindex, name, &place->id, place->first,
				      sizeof(place->first));
	if (program >= 0)
		close(program);
	return error;
}
