/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <string.h>

#include <bpf/bpf.h>

#include "log.h"
#include "port/refusals.h"
#include "refusals.skel.h"

void refusals_count(const struct port_state *state)
{
	struct xr_refusals *object = xr_refusals__open();
	int result = object ? state_share(state, object->obj) : -errno;

	if (object && !result) {
		object->rodata->receive_prog_id = state->port->receive_prog_id;
		/* The link's descriptor stays open. */
		result = xr_refusals__load(object)
				 ?: bpf_raw_tracepoint_open(
					    NULL, bpf_program__fd(object->progs.xr_refusals));
	}
	xr_refusals__destroy(object);
	if (result < 0)
		notice("tx_nic_refused will not count, since the kernel lacks BTF or refuses "
		       "tracing (%s): watch driver_xdp_drops instead",
		       strerror(-result));
}
