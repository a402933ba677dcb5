/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <string.h>

#include <xroce/abi/control.h>
#include <xroce/abi/ring.h>

#include "log.h"
#include "port/migrate.h"

/* Release 0.1.0 made one for each MAD that it sent, and left it behind if killed meanwhile. */
static bool is_mad_context(const struct xr_context *context)
{
	return context->tap_ifindex && !context->ring_version;
}

/* The service's own contexts end with it, so their versions do not matter. */
static int check_program(const struct port_state *state, __u32 index)
{
	const struct xr_context *context = &state->contexts[index];

	if (!state_has_program(state, index) || state_answers_pings(state, index) ||
	    is_mad_context(context) ||
	    (context->ring_version == XR_RING_VERSION &&
	     (context->control_version == XR_CONTROL_VERSION ||
	      context->control_version == XR_LANE_CONTROL_VERSION ||
	      context->control_version == XR_CONNECTED_CONTROL_VERSION)))
		return 0;
	return fail(-EPROTO,
		    "process %u uses " XR_DEVICE_PREFIX "%u with ring layout version %u and "
		    "control version %u, and this xroce has %d and %d: end it, or unload",
		    context->pid, state->port->header.device, context->ring_version,
		    context->control_version, XR_RING_VERSION, XR_CONTROL_VERSION);
}

int migrate_prepare(struct port_state *state)
{
	int error = 0;

	for (__u32 index = 0; !error && index < XR_PORT_CONTEXTS; index++)
		error = check_program(state, index);
	if (error)
		return error;
	error = state_complete(state);
	if (error)
		return fail(error,
			    "the kernel refused the maps that this release adds (%s): run with -v "
			    "for its reasons",
			    strerror(-error));
	return 0;
}

static void drop_mad_contexts(struct port_state *state)
{
	for (__u32 index = 0; index < XR_PORT_CONTEXTS; index++)
		if (is_mad_context(&state->contexts[index]))
			state->contexts[index].tap_ifindex = 0;
}

/* Oldest first. Each step recognises what it converts, since any release may have run last. */
void migrate_commit(struct port_state *state)
{
	drop_mad_contexts(state);
	state->port->header.version = XR_MAPS_VERSION;
}
