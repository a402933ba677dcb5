/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the listings show, as JSON. The fields in docs/commands.md never change meaning. */
#ifndef XROCE_LOADER_REPORT_H
#define XROCE_LOADER_REPORT_H

#include <sys/types.h>

#include <jansson.h>

#include <xroce/abi/control.h>

#include "port/state.h"

struct report_view {
	uid_t uid; /* root sees all, others only their own contexts, QPs and AHs */
	pid_t service_pid; /* 0 when none runs */
	const char *gid_source; /* "netlink" or "module"; NULL when unknown */
	const struct rdma_handles *rdma; /* NULL when unknown */
	const char *send_mode_reason; /* why generic, or NULL */
	const char *no_trains_reason; /* NULL while they run, or when unknown */
	const char *segmentation; /* of trains; NULL without them, or when unknown */
};

/*
 * Returns an array of rows, or NULL if the report is unknown or cannot be made. Call it in the
 * port's network namespace, where it looks up interfaces.
 */
json_t *report_build(const struct port_state *state, enum xr_report report,
		     const struct report_view *view);

#endif
