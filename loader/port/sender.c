/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include <xroce/abi/ring.h>

#include "log.h"
#include "port/crc_tables.h"
#include "port/sender.h"
#include "send.skel.h"

#define FIRST_PID_NAMESPACE 0xeffffffcU

int fan_out_fill(int devmap, __u32 slots, __u32 ifindex, int egress)
{
	struct bpf_devmap_val target = { .ifindex = ifindex, .bpf_prog.fd = egress };
	int error = 0;

	for (__u32 slot = 0; !error && slot < slots; slot++)
		error = bpf_map_update_elem(devmap, &slot, &target, BPF_ANY);
	return error;
}

int sender_aim(const struct sender *sender, enum fan_out_set set, __u32 ifindex)
{
	const struct xr_send *object = sender->object;
	int devmaps[XR_FAN_OUT], error = 0;
	__u32 keys[XR_FAN_OUT], made, count;

	for (made = 0; !error && made < XR_FAN_OUT; made++) {
		keys[made] = set * XR_FAN_OUT + made;
		devmaps[made] = bpf_map_create(BPF_MAP_TYPE_DEVMAP, "xr_fan_out", sizeof(__u32),
					       sizeof(struct bpf_devmap_val), made + 1, NULL);
		error = devmaps[made] < 0 ? devmaps[made]
					  : fan_out_fill(devmaps[made], made + 1, ifindex,
							 bpf_program__fd(object->progs.xr_egress));
	}
	/* Each update of a map of maps waits for a grace period; a batch may share one. */
	count = made;
	if (!error)
		error = bpf_map_update_batch(bpf_map__fd(object->maps.xr_fan_outs), keys, devmaps,
					     &count, NULL);
	while (made--)
		if (devmaps[made] >= 0)
			close(devmaps[made]);
	return error;
}

/* XDP knows a process by its id in the first PID namespace, whose inode number is fixed. */
static bool may_read_user_memory(void)
{
	struct stat own;

	return !stat("/proc/self/ns/pid", &own) && own.st_ino == FIRST_PID_NAMESPACE &&
	       libbpf_probe_bpf_helper(BPF_PROG_TYPE_XDP, BPF_FUNC_get_current_pid_tgid, NULL) ==
		       1 &&
	       libbpf_probe_bpf_helper(BPF_PROG_TYPE_XDP, BPF_FUNC_probe_read_user, NULL) == 1;
}

int sender_load(struct sender *sender, const struct port_state *state)
{
	__u32 ifindex = state->port->header.ifindex;
	struct xr_send *object = sender->object = xr_send__open();
	int error = object ? state_share(state, object->obj) : -errno;

	if (object && !error) {
		crc_tables_fill(&object->rodata->crc_tables);
		object->rodata->reads_user_memory = may_read_user_memory();
		error = xr_send__load(object);
		sender->doorbell_program = bpf_program__fd(object->progs.xr_doorbell);
	}
	if (object && !error && ifindex)
		error = sender_aim(sender, AT_THE_NIC, ifindex);
	if (error)
		return fail(
			error,
			"the kernel refused the send programs (%s): run with -v for its reasons",
			strerror(-error));
	return 0;
}
