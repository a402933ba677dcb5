/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>

#include <bpf/bpf.h>

#include "port/crc_tables.h"
#include "port/extack.h"
#include "port/receiver_tc.h"
#include "receive_tc.skel.h"

#define PROGRAM_NAME "xr_receive_tc"

int receiver_tc_attach(const struct port_state *state, const struct link *nic)
{
	struct xr_receive_tc *object = xr_receive_tc__open();
	int error = object ? state_share(state, object->obj) : -errno;

	extack_expect();
	if (object && !error) {
		crc_tables_fill(&object->rodata->crc_tables);
		error = xr_receive_tc__load(object)
				?: tc_attach(nic->ifindex,
					     bpf_program__fd(object->progs.xr_receive_tc));
	}
	xr_receive_tc__destroy(object);
	return error;
}

int receiver_tc_detach(const struct link *nic)
{
	extack_expect();
	return tc_detach(nic->ifindex, PROGRAM_NAME);
}

struct tc_place receiver_tc_find(const struct link *nic)
{
	struct tc_place place;

	return tc_find(nic->ifindex, PROGRAM_NAME, &place) ? (struct tc_place){} : place;
}

int receiver_tc_hold(const struct link *nic)
{
	return bpf_prog_get_fd_by_id(receiver_tc_find(nic).id);
}

void receiver_tc_restore(const struct link *nic, int held)
{
	if (held < 0)
		tc_detach(nic->ifindex, PROGRAM_NAME);
	else
		tc_attach(nic->ifindex, held);
}
