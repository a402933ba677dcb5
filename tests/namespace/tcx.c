// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The programs in tcx ingress, which Debian 12's bpftool and tc do not know.
 *
 *   tcx                       prints "INTERFACE ID NAME" for each, in the order in which they run
 *   tcx add INTERFACE VERDICT puts "stranger" first, which returns that for every packet
 *   tcx delete INTERFACE ID
 */
#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <bpf/bpf.h>

#define TCX_INGRESS ((enum bpf_attach_type)46)
#define TCX_BEFORE (1U << 3)
#define TCX_PROGRAMS 64

static void list(const struct if_nameindex *interface)
{
	__u32 ids[TCX_PROGRAMS], count = TCX_PROGRAMS;

	if (bpf_prog_query((int)interface->if_index, TCX_INGRESS, 0, NULL, ids, &count))
		return;
	for (__u32 i = 0; i < count; i++) {
		struct bpf_prog_info info = {};
		__u32 size = sizeof(info);

		bpf_obj_get_info_by_fd(bpf_prog_get_fd_by_id(ids[i]), &info, &size);
		printf("%s %u %s\n", interface->if_name, ids[i], info.name);
	}
}

static int list_all(void)
{
	struct if_nameindex *interfaces = if_nameindex();

	if (!interfaces)
		return -errno;
	for (const struct if_nameindex *interface = interfaces; interface->if_index; interface++)
		list(interface);
	if_freenameindex(interfaces);
	return 0;
}

static int add(int ifindex, int verdict)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = verdict },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return bpf_prog_attach(
		bpf_prog_load(BPF_PROG_TYPE_SCHED_CLS, "stranger", "Dual BSD/GPL", code, 2, NULL),
		ifindex, TCX_INGRESS, TCX_BEFORE);
}

static int change(const char *verb, int ifindex, int number)
{
	if (!strcmp(verb, "add"))
		return add(ifindex, number);
	return bpf_prog_detach2(bpf_prog_get_fd_by_id(number), ifindex, TCX_INGRESS);
}

int main(int argc, char **argv)
{
	int error = argc == 4 ? change(argv[1], (int)if_nametoindex(argv[2]),
				       (int)strtol(argv[3], NULL, 0))
			      : list_all();

	if (error)
		fprintf(stderr, "tcx: %s\n", strerror(-error));
	return !!error;
}
