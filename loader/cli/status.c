/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* xroce status and xroce qp: listings with no options of their own. */
#include "cli/listing.h"

static int list(int argc, char **argv, const char *help, enum xr_report report,
		const struct column *columns)
{
	const struct argp argp = {
		.args_doc = DEVICE_ARGUMENT,
		.doc = help,
		.children = listing_children,
	};
	struct listing listing = { 0 };

	parse_command(&argp, 0, argc, argv, &listing);
	return listing_print(&listing, listing_fetch(&listing, report), columns);
}

int do_status(int argc, char **argv)
{
	static const struct column columns[] = {
		{ .field = "device" },
		{ .field = "interface" },
		{ .field = "state" },
		{ .field = "mtu" },
		{ .field = "lid" },
		{ .field = "lmc" },
		{ .field = "receive_mode" },
		{ .field = "send_mode" },
		{ .field = "trains" },
		{ .field = "segmentation" },
		{ .field = "rate_mbps" },
		{ .field = "roce_v1", .hide_zeros = true },
		{ .field = "strict_vlans", .hide_zeros = true },
		{ .field = "answer_pings", .hide_zeros = true },
		{ .field = "group" },
		{ .field = "gid_source" },
		{ .field = "rdma_port" },
		{ .field = "qps" },
		{ .field = "service_pid" },
		{ .field = "send_mode_reason" },
		{ .field = "no_trains_reason" },
		{ 0 },
	};

	return list(argc, argv,
		    "List the devices of this network namespace.\v"
		    "Examples:\n"
		    "  xroce status\n"
		    "  xroce status eth0 --json",
		    XR_REPORT_STATUS, columns);
}

int do_qp(int argc, char **argv)
{
	static const struct column columns[] = {
		{ .field = "device" },
		{ .field = "qpn", .hex_digits = 6 },
		{ .field = "state" },
		{ .field = "qkey", .hex_digits = 8 },
		{ .field = "pkey", .hex_digits = 4 },
		{ .field = "tx_messages" },
		{ .field = "rx_messages" },
		{ .field = "uid" },
		{ .field = "pid" },
		{ .field = "command" },
		{ .field = "drops" },
		{ .field = "type" },
		{ .field = "peer" },
		{ .field = "peer_qpn", .hex_digits = 6 },
		{ .field = "psn", .hex_digits = 6 },
		{ .field = "answered_psn", .hex_digits = 6 },
		{ .field = "connection_events" },
		{ 0 },
	};

	return list(argc, argv,
		    "List your queue pairs, or as root everyone's, with their counters and drops.\v"
		    "Examples:\n"
		    "  xroce qp\n"
		    "  sudo xroce qp xroce0 --json",
		    XR_REPORT_QPS, columns);
}
