/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Checks of the hook that xroce receives in, and of the programs that share it. */
#include "doctor/doctor.h"
#include "port/receive_mode.h"
#include "port/receiver_tc.h"
#include "port/receiver_xdp.h"
#include "quote.h"

static void check_mode(struct examination *exam, const struct link *nic, bool loaded)
{
	const char *cost = receive_mode_cost(exam->netlink, nic, exam->mode);

	if (!cost) {
		finding(exam, "receive_mode", RESULT_OK, "%s %s %s", nic->name,
			loaded ? "receives in" : "would choose",
			exam->mode == XR_MODE_TC ? "tc ingress" : "native XDP");
		return;
	}
	finding(exam, "receive_mode", RESULT_WARN, "%s XDP on %s %s", mode_name(exam->mode),
		nic->name, cost);
	remedy(exam, "xroce unload %s && xroce load %s # with its options, but for --mode",
	       quote(nic->name).text, quote(nic->name).text);
}

static void check_xdp_programs(struct examination *exam, const struct link *nic, bool loaded)
{
	/* Without a device, `load` has tc to fall back on. */
	enum result blocked = loaded ? RESULT_FAIL : RESULT_WARN;
	struct xdp_programs found;

	receiver_xdp_survey(nic, &found);
	if (!found.foreign_id && !found.hidden) {
		finding(exam, "programs", RESULT_OK, "no other XDP program is attached");
	} else if (exam->mode == XR_MODE_TC) {
		finding(exam, "programs", RESULT_OK, "%s runs in XDP, and tc gets what it passes",
			found.hidden ? "libxdp's dispatcher" : found.foreign_name);
	} else if (found.hidden) {
		finding(exam, "programs", blocked, "cannot list the XDP programs of %s", nic->name);
		remedy(exam, "xdp-loader status %s", quote(nic->name).text);
	} else if (found.shared) {
		finding(exam, "programs", RESULT_OK,
			"%s (id %u) shares through libxdp's dispatcher", found.foreign_name,
			found.foreign_id);
	} else {
		finding(exam, "programs", blocked, "%s (id %u) is attached and cannot share XDP",
			found.foreign_name, found.foreign_id);
		remedy(exam, "ip link set %s %s off # or attach it with xdp-loader",
		       quote(nic->name).text, found.generic ? "xdpgeneric" : "xdp");
	}
}

static void check_tc_program(struct examination *exam, const struct link *nic)
{
	struct tc_place place = receiver_tc_find(nic);
	bool alone = exam->mode == XR_MODE_TC;

	if (!place.id) {
		finding(exam, "tc", alone ? RESULT_FAIL : RESULT_WARN,
			"xroce's tc program is missing from %s, so %s", nic->name,
			alone ? "nothing arrives" : "trains and multicast may be lost");
		remedy(exam, "xroce upgrade %s", quote(nic->name).text);
	} else if (*place.first) {
		finding(exam, "tc", RESULT_WARN,
			"%s runs before xroce's, and keeps from it all that it does not hand on "
			"with TC_ACT_UNSPEC",
			place.first);
	} else {
		finding(exam, "tc", RESULT_OK, "xroce's program (id %u) runs first", place.id);
	}
}

void examine_receiving(struct examination *exam, const struct link *nic, const json_t *status)
{
	check_mode(exam, nic, status);
	check_xdp_programs(exam, nic, status);
	if (status && exam->mode != XR_MODE_NATIVE)
		check_tc_program(exam, nic);
}
