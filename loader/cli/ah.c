/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* xroce ah */
#include <string.h>

#include "cli/listing.h"
#include "cli/parse.h"

struct ah_options {
	struct listing listing;
	bool filtered;
	struct xr_av destination;
};

static const struct column columns[] = {
	{ .field = "device" },
	{ .field = "handle" },
	{ .field = "dgid" },
	{ .field = "dmac" },
	{ .field = "dlid", .hide_zeros = true },
	{ .field = "path_bits", .hide_zeros = true },
	{ .field = "route" },
	{ .field = "sgid_index" },
	{ .field = "sl" },
	{ .field = "hop_limit" },
	{ .field = "traffic_class", .hex_digits = 2, .hide_zeros = true },
	{ .field = "flow_label", .hex_digits = 5, .hide_zeros = true },
	{ .field = "static_rate", .hide_zeros = true },
	{ .field = "rdma_port" },
	{ .field = "hw_slot" },
	{ .field = "pid" },
	{ .field = "command" },
	{ 0 },
};

static struct xr_av parse_destination(const char *text)
{
	struct xr_av av = { 0 };

	if (strpbrk(text, ".:")) {
		union xr_gid gid = parse_gid("--to", text);

		xr_av_set_grh(&av, &gid, 0, 0, 0, 0);
	} else {
		xr_av_set_dlid(&av, parse_number("the LID of --to", text, 0, XR_PERMISSIVE_LID));
	}
	return av;
}

static error_t parse_ah(int key, char *argument, struct argp_state *state)
{
	struct ah_options *options = state->input;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &options->listing;
	} else if (key == 't') {
		options->destination = parse_destination(argument);
		options->filtered = true;
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_option option_list[] = {
	{ "to", 't', "GID|LID", 0,
	  "Only handles with this destination: a GID for those with a GRH, else a LID", 0 },
	{ 0 },
};

static const struct argp ah_argp = {
	.options = option_list,
	.parser = parse_ah,
	.args_doc = DEVICE_ARGUMENT,
	.doc = "List your address handles, or as root everyone's, as they were created.\v"
	       "Examples:\n"
	       "  xroce ah\n"
	       "  xroce ah --to 192.0.2.7 --json",
	.children = listing_children,
};

static struct xr_av destination_of(const json_t *row)
{
	struct xr_av av = { 0 };
	union xr_gid gid;

	xr_av_set_dlid(&av, row_number(row, "dlid"));
	if (read_gid(row_text(row, "dgid"), &gid))
		xr_av_set_grh(&av, &gid, 0, 0, 0, 0);
	return av;
}

/* Takes the reference to the rows. */
static json_t *with_destination(json_t *rows, const struct xr_av *wanted)
{
	json_t *kept = json_array(), *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		struct xr_av destination = destination_of(row);

		if (xr_av_same_destination(&destination, wanted))
			json_array_append(kept, row);
	}
	json_decref(rows);
	return kept;
}

/* Every service lists the handles on RDMA devices. Takes the reference to the rows. */
static json_t *without_repeats(json_t *rows)
{
	json_t *kept = json_array(), *seen = json_object(), *row;
	char key[128];
	size_t i;

	json_array_foreach(rows, i, row) {
		snprintf(key, sizeof(key), "%lld %s", row_number(row, "handle"),
			 row_text(row, "device"));
		if (!json_object_get(seen, key))
			json_array_append(kept, row);
		json_object_set(seen, key, row);
	}
	json_decref(seen);
	json_decref(rows);
	return kept;
}

int do_ah(int argc, char **argv)
{
	struct ah_options options = { 0 };
	json_t *rows;

	parse_command(&ah_argp, 0, argc, argv, &options);
	rows = listing_fetch(&options.listing, XR_REPORT_AHS);
	if (rows)
		rows = without_repeats(rows);
	if (rows && options.filtered)
		rows = with_destination(rows, &options.destination);
	return listing_print(&options.listing, rows, columns);
}
