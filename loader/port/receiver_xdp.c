/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <string.h>

#include <xdp/libxdp.h>

#include "log.h"
#include "net/dependants.h"
#include "port/crc_tables.h"
#include "port/extack.h"
#include "port/receiver_xdp.h"
#include "quote.h"
#include "receive.skel.h"

#define PROGRAM_NAME "xr_receive"
#define DISPATCHER_PLACES 10

/* What is attached to the NIC. */
struct attached {
	struct xdp_multiprog *all; /* NULL if nothing is */
	struct xdp_program *ours[DISPATCHER_PLACES]; /* several, if upgrades were cut short */
	struct xdp_program *foreign;
	unsigned int our_count;
	enum xdp_attach_mode mode;
	bool dispatcher;
	__u32 hidden_id; /* of a dispatcher whose programs cannot be listed */
};

static void note_program(struct attached *attached, struct xdp_program *program)
{
	if (strcmp(xdp_program__name(program), PROGRAM_NAME) != 0)
		attached->foreign = program;
	else if (attached->our_count < XR_ARRAY_SIZE(attached->ours))
		attached->ours[attached->our_count++] = program;
}

static void survey(const struct link *nic, struct attached *attached)
{
	struct xdp_multiprog *all = xdp_multiprog__get_from_ifindex(nic->ifindex);
	struct xdp_program *program = NULL;
	struct bpf_xdp_query_opts query = { .sz = sizeof(query) };

	*attached = (struct attached){};
	if (libxdp_get_error(all)) {
		if (!bpf_xdp_query(nic->ifindex, 0, &query))
			attached->hidden_id = query.drv_prog_id | query.skb_prog_id;
		return;
	}
	attached->all = all;
	attached->mode = xdp_multiprog__attach_mode(all);
	if (!xdp_multiprog__main_prog(all))
		return;
	attached->dispatcher = !xdp_multiprog__is_legacy(all);
	while (attached->dispatcher && (program = xdp_multiprog__next_prog(program, all)))
		note_program(attached, program);
	if (attached->dispatcher)
		return;
	/* With no bpffs at all, libxdp takes its own dispatcher for any other program. */
	program = xdp_multiprog__main_prog(all);
	if (!strcmp(xdp_program__name(program), "xdp_dispatcher"))
		attached->hidden_id = xdp_program__id(program);
	else
		note_program(attached, program);
}

void receiver_xdp_survey(const struct link *nic, struct xdp_programs *found)
{
	struct attached attached;

	survey(nic, &attached);
	*found = (struct xdp_programs){
		.ours = attached.our_count,
		.shared = attached.dispatcher,
		.hidden = attached.hidden_id,
		.generic = attached.mode == XDP_MODE_SKB,
	};
	if (attached.foreign) {
		found->foreign_id = xdp_program__id(attached.foreign);
		snprintf(found->foreign_name, sizeof(found->foreign_name), "%s",
			 xdp_program__name(attached.foreign));
	}
	xdp_multiprog__close(attached.all);
}

/* Our program may be behind it, where it can be neither replaced nor removed. */
static int check_in_sight(const struct link *nic, const struct attached *attached)
{
	if (!attached->hidden_id)
		return 0;
	return fail(
		-EBUSY,
		"%s has an XDP dispatcher (id %u) whose pins are out of sight: enter its "
		"namespace with `nsenter --net`, or set LIBXDP_BPFFS to the bpffs that holds them",
		nic->name, attached->hidden_id);
}

static __u32 mode_flag(const struct attached *attached)
{
	return attached->mode == XDP_MODE_NATIVE ? XDP_FLAGS_DRV_MODE : XDP_FLAGS_SKB_MODE;
}

static bool is_above_with_program(struct nl_sock *netlink __attribute__((unused)),
				  const struct link *link, void *query)
{
	const struct bpf_xdp_query_opts *programs = query;

	return !link_is(link, "veth") && !bpf_xdp_query(link->ifindex, 0, query) &&
	       (programs->drv_prog_id | programs->skb_prog_id);
}

/*
 * Whether the kernel would let the NIC's program be changed, which it does not while an interface
 * above has one. Replacing a program, or none, by itself meets its checks and does nothing.
 */
static int check_changeable(const struct link *nic, const struct attached *attached)
{
	struct xdp_program *program =
		attached->all ? xdp_multiprog__main_prog(attached->all) : NULL;
	int fd = program ? xdp_program__fd(program) : -1, error;
	LIBBPF_OPTS(bpf_xdp_attach_opts, options, .old_prog_fd = fd);
	LIBBPF_OPTS(bpf_xdp_query_opts, above);
	struct dependant upper;

	extack_expect();
	error = bpf_xdp_attach(nic->ifindex, fd, mode_flag(attached) | XDP_FLAGS_REPLACE, &options);
	if (!error)
		return 0;
	if (!dependant_find(nic, is_above_with_program, &above, &upper))
		return fail(error, "cannot change the XDP program of %s (%s): see `bpftool net`",
			    nic->name, extack_or(error));
	return fail(error,
		    "cannot change the XDP program of %s while %s, above it, has one (id %u): "
		    "remove that first; if it is xroce's, with `%sxroce unload %s`",
		    nic->name, upper.link.name, above.drv_prog_id | above.skb_prog_id, upper.enter,
		    quote(upper.link.name).text);
}

static int detach_ours(const struct link *nic, const struct attached *attached)
{
	int error = 0;

	extack_expect();
	if (attached->our_count && !attached->dispatcher)
		error = xdp_multiprog__detach(attached->all);
	for (unsigned int i = 0; !error && attached->dispatcher && i < attached->our_count; i++)
		error = xdp_program__detach(attached->ours[i], nic->ifindex, attached->mode, 0);
	return error;
}

static int replace_directly(struct xr_receive *object, const struct link *nic,
			    const struct attached *attached, __u32 *id)
{
	LIBBPF_OPTS(bpf_xdp_attach_opts, options,
		    .old_prog_fd = xdp_program__fd(attached->ours[0]));
	__u32 mode = mode_flag(attached);
	int error = xr_receive__load(object);

	if (!error)
		error = bpf_xdp_attach(nic->ifindex, bpf_program__fd(object->progs.xr_receive),
				       mode | XDP_FLAGS_REPLACE, &options);
	return error ?: bpf_xdp_query_id(nic->ifindex, (int)mode, id);
}

static int attach_by_libxdp(struct xr_receive *object, const struct link *nic,
			    enum xdp_attach_mode mode, __u32 *id)
{
	DECLARE_LIBXDP_OPTS(xdp_program_opts, options, .obj = object->obj,
			    .prog_name = PROGRAM_NAME);
	struct xdp_program *program = xdp_program__create(&options);
	int error = (int)libxdp_get_error(program);

	if (error)
		return error;
	error = xdp_program__set_xdp_frags_support(program, true)
			?: xdp_program__attach(program, nic->ifindex, mode, 0);
	if (!error)
		*id = xdp_program__id(program);
	xdp_program__close(program);
	return error;
}

static int load_and_attach(const struct port_state *state, const struct link *nic,
			   const struct attached *attached, enum xdp_hook hook)
{
	enum xdp_attach_mode mode = hook == XDP_HOOK_NATIVE ? XDP_MODE_NATIVE : XDP_MODE_SKB;
	struct xr_receive *object = xr_receive__open();
	int error = object ? state_share(state, object->obj) : -errno;
	__u32 *id = &state->port->receive_prog_id;

	extack_expect();
	if (object && !error) {
		crc_tables_fill(&object->rodata->crc_tables);
		object->rodata->tc_follows = hook == XDP_HOOK_GENERIC_BEFORE_TC;
		error = attached->our_count && !attached->dispatcher
				? replace_directly(object, nic, attached, id)
				: attach_by_libxdp(object, nic, mode, id);
	}
	xr_receive__destroy(object);
	return error;
}

int receiver_xdp_attach(const struct port_state *state, const struct link *nic, enum xdp_hook hook)
{
	struct attached attached;
	int error;

	survey(nic, &attached);
	error = load_and_attach(state, nic, &attached, hook);
	if (!error && attached.dispatcher)
		error = detach_ours(nic, &attached);
	xdp_multiprog__close(attached.all);
	return error;
}

static int check_shareable(const struct link *nic, const struct attached *attached)
{
	const struct xdp_program *foreign = attached->foreign;

	if (!foreign || attached->dispatcher)
		return 0;
	return fail(-EBUSY,
		    "%s has the XDP program %s (id %u), which cannot share it: attach that with "
		    "xdp-loader instead, remove it with `ip link set %s %s off`, or use --mode tc",
		    nic->name, xdp_program__name(foreign), xdp_program__id(foreign), nic->name,
		    attached->mode == XDP_MODE_SKB ? "xdpgeneric" : "xdp");
}

int receiver_xdp_check_attach(const struct link *nic)
{
	struct attached attached;
	int error;

	survey(nic, &attached);
	error = check_in_sight(nic, &attached) ?: check_shareable(nic, &attached) ?: check_changeable(nic, &attached);
	xdp_multiprog__close(attached.all);
	return error;
}

int receiver_xdp_check_detach(const struct link *nic)
{
	struct attached attached;
	int error;

	survey(nic, &attached);
	error = attached.our_count ? check_changeable(nic, &attached)
				   : check_in_sight(nic, &attached);
	xdp_multiprog__close(attached.all);
	return error;
}

int receiver_xdp_detach(const struct link *nic)
{
	struct attached attached;
	int error;

	survey(nic, &attached);
	error = detach_ours(nic, &attached);
	xdp_multiprog__close(attached.all);
	return error;
}
