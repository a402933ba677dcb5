/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "log.h"
#include "port/extack.h"
#include "port/receive_mode.h"
#include "port/receiver.h"
#include "port/receiver_tc.h"
#include "port/receiver_xdp.h"
#include "quote.h"

#define SCANNED_DESCRIPTORS 256
#define REASON_SIZE 256

struct attachment {
	const struct port_state *state;
	struct nl_sock *netlink;
	const struct link *nic;
	struct xdp_programs found;
};

/* The three hooks. Each prints nothing, and on failure leaves the NIC as it was. */

static int enter_tc(const struct attachment *a)
{
	struct xr_port *port = a->state->port;
	enum xr_mode before = port->receive_mode;
	int error;

	port->receive_mode = XR_MODE_TC;
	error = receiver_tc_attach(a->state, a->nic);
	if (error)
		port->receive_mode = before;
	else
		port->receive_prog_id = receiver_tc_find(a->nic).id;
	return error;
}

static int enter_native(const struct attachment *a)
{
	int error = receiver_xdp_attach(a->state, a->nic, XDP_HOOK_NATIVE);

	if (error)
		return error;
	/* This idles a tc program, so it matters little if that stays. */
	a->state->port->receive_mode = XR_MODE_NATIVE;
	receiver_tc_detach(a->nic);
	return 0;
}

/* Generic XDP cannot take a train, and never sees what tc redirected. So tc goes behind it. */
static int enter_generic(const struct attachment *a)
{
	struct xr_port *port = a->state->port;
	enum xr_mode before = port->receive_mode;
	int held = receiver_tc_hold(a->nic), error;

	port->receive_mode = XR_MODE_GENERIC;
	error = receiver_tc_attach(a->state, a->nic);
	if (!error) {
		error = receiver_xdp_attach(a->state, a->nic, XDP_HOOK_GENERIC_BEFORE_TC);
		if (error)
			receiver_tc_restore(a->nic, held);
	} else if (held < 0) {
		error = receiver_xdp_attach(a->state, a->nic, XDP_HOOK_GENERIC);
	}
	if (error)
		port->receive_mode = before;
	if (held >= 0)
		close(held);
	return error;
}

/* Multicast is passed on once delivered, but must not be while a second taker may be behind. */
static int enter_xdp(const struct attachment *a, bool generic)
{
	struct xr_port *port = a->state->port;
	bool was_swapping = port->swapping;
	struct xdp_programs left;
	int error;

	port->swapping = a->found.ours && (generic || a->found.shared);
	error = generic ? enter_generic(a) : enter_native(a);
	receiver_xdp_survey(a->nic, &left);
	port->swapping = error && (was_swapping || left.ours > 1);
	return error;
}

static int refuse_new_program(const struct link *nic, int error)
{
	return fail(error,
		    "the kernel refused the new receive program for %s (%s), so the old one stays: "
		    "run with -v for its reasons",
		    nic->name, extack_or(error));
}

static int refuse_program(const struct link *nic, int error)
{
	return fail(
		error,
		"the kernel refused the receive program for %s (%s): run with -v for its reasons",
		nic->name, extack_or(error));
}

/* Beside another program it takes that one's mode, since a dispatcher has but one. */
static int attach_xdp(const struct attachment *a, enum xr_mode mode)
{
	const struct xdp_programs *found = &a->found;
	const struct link *nic = a->nic;
	bool generic = found->ours || found->foreign_id ? found->generic : mode == XR_MODE_GENERIC;
	int error = receiver_xdp_check_attach(nic);

	if (error)
		return error;
	error = enter_xdp(a, generic);
	if (!error)
		return 0;
	if (found->ours)
		return refuse_new_program(nic, error);
	if (found->foreign_id)
		return fail(error,
			    "cannot join %s (id %u) behind the XDP dispatcher of %s (%s): see "
			    "`xdp-loader status %s`, or run with -v",
			    found->foreign_name, found->foreign_id, nic->name, extack_or(error),
			    nic->name);
	if (generic)
		return refuse_program(nic, error);
	return fail(error,
		    "%s refuses native XDP (%s): leave out --mode native, or see `xroce doctor %s`",
		    nic->name, extack_or(error), quote(nic->name).text);
}

static bool try_native(const struct attachment *a, char why_not[REASON_SIZE])
{
	const struct xdp_programs *found = &a->found;
	int error;

	if (found->hidden) {
		snprintf(why_not, REASON_SIZE, "has an XDP dispatcher whose pins are out of sight");
		return false;
	}
	if (found->foreign_id && (!found->shared || found->generic)) {
		snprintf(why_not, REASON_SIZE, "has the XDP program %s (id %u)",
			 found->foreign_name, found->foreign_id);
		return false;
	}
	error = enter_xdp(a, false);
	snprintf(why_not, REASON_SIZE, "refuses native XDP (%s)", extack_or(error));
	return !error;
}

static int attach_best(const struct attachment *a)
{
	const struct link *nic = a->nic;
	char why_not[REASON_SIZE] = "";
	int error;

	if (!link_prefers_tc(a->netlink, nic) && try_native(a, why_not))
		return 0;
	error = enter_tc(a);
	if (!error && *why_not)
		notice("%s %s, so it receives in tc: see `xroce doctor %s`", nic->name, why_not,
		       quote(nic->name).text);
	if (!error)
		return 0;
	notice("%s cannot receive in tc (%s): run with -v for the kernel's reasons", nic->name,
	       extack_or(error));
	return attach_xdp(a, XR_MODE_GENERIC);
}

static int attach_first(const struct attachment *a)
{
	const struct xr_port *port = a->state->port;
	const char *cost;
	int error;

	if (port->config.mode == XR_MODE_TC) {
		error = enter_tc(a);
		return error ? refuse_program(a->nic, error) : 0;
	}
	error = port->config.mode == XR_MODE_AUTO ? attach_best(a)
						  : attach_xdp(a, port->config.mode);
	cost = receive_mode_cost(a->netlink, a->nic, port->receive_mode);
	if (!error && cost)
		notice("%s XDP on %s %s; --mode tc does not", mode_name(port->receive_mode),
		       a->nic->name, cost);
	return error;
}

/* Another hook would lose frames: a veth, for one, empties its ring when XDP leaves. */
static int replace_xdp(const struct attachment *a)
{
	const struct xr_port *port = a->state->port;
	const struct link *nic = a->nic;
	int error = attach_xdp(a, port->receive_mode);

	if (!error && port->config.mode == XR_MODE_AUTO &&
	    (a->found.generic ? receiver_tc_find(nic).id : link_prefers_tc(a->netlink, nic)))
		notice("%s keeps %s XDP, which %s: to receive in tc, run `xroce unload %s` and "
		       "load again, or restart its unit",
		       nic->name, mode_name(port->receive_mode),
		       receive_mode_cost(a->netlink, nic, port->receive_mode)
			       ?: "cannot take a train whole",
		       quote(nic->name).text);
	return error;
}

static int attach(struct attachment *a)
{
	enum xr_mode mode = a->state->port->receive_mode;
	int error;

	if (mode == XR_MODE_TC) {
		error = enter_tc(a);
		return error ? refuse_new_program(a->nic, error) : 0;
	}
	/* What a port finds before it has ever received is another's, which is gone. */
	if (mode == XR_MODE_AUTO) {
		receiver_xdp_detach(a->nic);
		receiver_tc_detach(a->nic);
	}
	receiver_xdp_survey(a->nic, &a->found);
	return mode != XR_MODE_AUTO && (a->found.ours || a->found.hidden) ? replace_xdp(a)
									  : attach_first(a);
}

/* libxdp 1.3 leaks descriptors of the programs it finds, which the service would keep alive. */
int receiver_attach(const struct port_state *state, struct nl_sock *netlink, const struct link *nic)
{
	struct attachment attachment = { .state = state, .netlink = netlink, .nic = nic };
	bool was_open[SCANNED_DESCRIPTORS];
	int error;

	for (int fd = 0; fd < SCANNED_DESCRIPTORS; fd++)
		was_open[fd] = fcntl(fd, F_GETFD) >= 0;
	error = attach(&attachment);
	for (int fd = 0; fd < SCANNED_DESCRIPTORS; fd++)
		if (!was_open[fd])
			close(fd);
	return error;
}

/* A dispatcher that is out of sight may hide our program, unless the port has none in XDP. */
static int check_detach(const struct link *nic, bool in_tc)
{
	struct xdp_programs found;

	receiver_xdp_survey(nic, &found);
	return in_tc && !found.ours ? 0 : receiver_xdp_check_detach(nic);
}

int receiver_check_detach(const struct xr_port *port, const struct link *nic)
{
	return check_detach(nic, port->header.version <= XR_MAPS_VERSION &&
					 port->receive_mode == XR_MODE_TC);
}

int receiver_detach(const struct link *nic)
{
	int error = receiver_xdp_detach(nic);

	if (error)
		return fail(error, "cannot detach from %s (%s): see `xdp-loader status %s`",
			    nic->name, extack_or(error), nic->name);
	error = receiver_tc_find(nic).id ? receiver_tc_detach(nic) : 0;
	if (error)
		return fail(error,
			    "cannot detach from the tc ingress of %s (%s): see `bpftool net`",
			    nic->name, extack_or(error));
	return 0;
}

int receiver_detach_strays(const struct link *nic)
{
	bool in_tc = receiver_tc_find(nic).id;
	struct xdp_programs found;

	receiver_xdp_survey(nic, &found);
	if (!in_tc && !found.ours && !found.hidden)
		return 0;
	return check_detach(nic, in_tc) ?: receiver_detach(nic) ?: 1;
}
