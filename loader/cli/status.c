/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* xroce status and xroce qp: listings with no options of their own. */
#include <unistd.h>

#include "cli/listing.h"
#include "log.h"
#include "net/namespace.h"

static struct listing parse_listing(int argc, char **argv, const char *help)
{
	const struct argp argp = {
		.args_doc = DEVICE_ARGUMENT,
		.doc = help,
		.children = listing_children,
	};
	struct listing listing = { 0 };

	parse_command(&argp, 0, argc, argv, &listing);
	return listing;
}

/* Takes the reference to the rows, which may be NULL. So may the namespace, for the caller's. */
static void add_rows(json_t *all, json_t *rows, const char *namespace)
{
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		json_object_set_new(row, "netns", namespace ? json_string(namespace) : json_null());
	json_array_extend(all, rows);
	json_decref(rows);
}

/* The maps first: only where root has loaded a device is a socket worth asking. */
static bool add_namespace(const char *path, void *all)
{
	struct devices devices;
	int error;

	log_set_namespace(path);
	error = devices_scan(&devices);
	if (!error && devices.count)
		add_rows(all, listing_fetch(&(struct listing){ 0 }, XR_REPORT_STATUS), path);
	log_set_namespace(NULL);
	return error;
}

/* The host's own devices come first. That it has none is an error only if no namespace has any. */
static json_t *fetch_status(const struct listing *listing)
{
	json_t *all = json_array(), *others = json_array();
	struct devices own;

	if (!listing->device && !command_has_namespace() && !geteuid() &&
	    namespace_has_task("/proc/1") > 0)
		namespaces_visit(add_namespace, others);
	devices_list(&own);
	if ((own.count || !json_array_size(others)) && !devices_select(&own, listing->device))
		add_rows(all, devices_report(&own, XR_REPORT_STATUS), NULL);
	json_array_extend(all, others);
	json_decref(others);
	if (json_array_size(all))
		return all;
	json_decref(all);
	return NULL;
}

int do_status(int argc, char **argv)
{
	static const struct column columns[] = {
		{ .field = "device" },
		{ .field = "interface" },
		{ .field = "netns" },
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
	const struct listing listing =
		parse_listing(argc, argv,
			      "List the devices of this network namespace, and for the host's root "
			      "those of all others.\v"
			      "Examples:\n"
			      "  xroce status\n"
			      "  xroce status eth0 --json");

	return listing_print(&listing, fetch_status(&listing), columns);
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
	const struct listing listing = parse_listing(
		argc, argv,
		"List your queue pairs, or as root everyone's, with their counters and drops.\v"
		"Examples:\n"
		"  xroce qp\n"
		"  sudo xroce qp xroce0 --json");

	return listing_print(&listing, listing_fetch(&listing, XR_REPORT_QPS), columns);
}
