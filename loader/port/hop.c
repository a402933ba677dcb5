/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include <xroce/abi/control.h>
#include <xroce/wire/icrc.h>

#include "hop.skel.h"
#include "hop_drops.skel.h"
#include "log.h"
#include "net/links.h"
#include "net/veth.h"
#include "port/crc_tables.h"
#include "port/hop.h"
#include "port/tap.h"
#include "port/tc_hook.h"
#include "train.skel.h"

#define NAME_PREFIX XR_DEVICE_PREFIX "%uhop"

static int keep(const struct bpf_program *program)
{
	int fd = fcntl(bpf_program__fd(program), F_DUPFD_CLOEXEC, 0);

	return fd < 0 ? -errno : fd;
}

static int load_builder(const struct port_state *state, __u32 epoch)
{
	struct xr_train *object = xr_train__open();
	int result = object ? state_share(state, object->obj) : -errno;

	if (object && !result) {
		crc_tables_fill(&object->rodata->crc_tables);
		object->rodata->epoch = epoch;
		result = xr_train__load(object) ?: keep(object->progs.xr_train);
	}
	xr_train__destroy(object);
	return result;
}

/* Returns xr_depart. */
static int load_programs(struct hop *hop, const struct port_state *state, __u32 epoch)
{
	struct xr_hop *object = xr_hop__open();
	int result = object ? state_share(state, object->obj) : -errno;

	if (object && !result) {
		object->rodata->entry_ifindex = HOP_ENTRY_IFINDEX;
		result =
			xr_hop__load(object) ?: (hop->board_program = keep(object->progs.xr_board));
		if (result >= 0)
			result = hop->train_program = load_builder(state, epoch);
		if (result >= 0)
			result = keep(object->progs.xr_depart);
	}
	xr_hop__destroy(object);
	return result;
}

static int load_drop_counter(const struct hop *hop, const struct port_state *state)
{
	struct xr_hop_drops *object = xr_hop_drops__open();
	int result = object ? state_share(state, object->obj) : -errno;

	if (object && !result) {
		object->rodata->exit_ifindex = hop->exit_ifindex;
		result = xr_hop_drops__load(object) ?: keep(object->progs.xr_hop_drops);
	}
	xr_hop_drops__destroy(object);
	if (result < 0)
		notice("tx_nic_refused will not count trains, since the kernel refuses tracing "
		       "(%s): watch `tc -s qdisc` instead",
		       strerror(-result));
	return result;
}

void hop_count_drops(struct hop *hop, bool count)
{
	if (count && hop->drops_link < 0 && hop->drops_program >= 0)
		hop->drops_link = bpf_raw_tracepoint_open(NULL, hop->drops_program);
	if (!count && hop->drops_link >= 0) {
		close(hop->drops_link);
		hop->drops_link = -1;
	}
}

/* Among the taps. The kernel numbers the other end's name. */
static int make_veth(struct nl_sock *netlink, void *name)
{
	struct link entry;
	int error = veth_create(netlink, HOP_ENTRY_IFINDEX, name, getpid())
			    ?: link_get(netlink, HOP_ENTRY_IFINDEX, &entry);

	return error ?: entry.lower;
}

static int open_entry(struct nl_sock *netlink, void *sender)
{
	return link_set_up(netlink, HOP_ENTRY_IFINDEX)
		       ?: sender_aim(sender, AT_THE_HOP, HOP_ENTRY_IFINDEX);
}

const char *hop_create(struct hop *hop, struct nl_sock *netlink, const struct port_state *state,
		       const struct sender *sender, __u32 epoch)
{
	int depart = load_programs(hop, state, epoch), ifindex, error;
	char name[2 * IF_NAMESIZE];

	if (depart < 0)
		return "they need Linux 6.2 or later, with BTF";
	snprintf(name, sizeof(name), NAME_PREFIX "%%d", state->port->header.device);
	ifindex = taps_run(make_veth, name);
	error = XR_MIN(ifindex, 0) ?: tc_attach(ifindex, depart) ?: veth_set_up_silent(netlink, ifindex) ?: taps_run(open_entry, (void *)sender);
	close(depart);
	if (error) {
		hops_delete(netlink, state->port->header.device, 0);
		return "the kernel refuses a veth with a tc program, which they need";
	}
	hop->exit_ifindex = ifindex;
	hop->drops_program = load_drop_counter(hop, state);
	hop->drops_link = -1;
	return NULL;
}

void hops_delete(struct nl_sock *netlink, unsigned int device, int except)
{
	char prefix[2 * IF_NAMESIZE];
	struct links links;

	snprintf(prefix, sizeof(prefix), NAME_PREFIX, device);
	links_get(netlink, &links);
	FOR_EACH_LINK(link, &links)
		if (link->ifindex != except && link_is(link, "veth") &&
		    link->lower == HOP_ENTRY_IFINDEX &&
		    !strncmp(link->name, prefix, strlen(prefix)))
			veth_delete(netlink, link->ifindex);
	links_free(&links);
}
