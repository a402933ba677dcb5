/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* xroce pkey */
#include <stdint.h>
#include <stdlib.h>

#include "cli/listing.h"
#include "cli/parse.h"
#include "log.h"
#include "port/device.h"

struct pkey_options {
	struct listing listing;
	enum xr_operation operation; /* XR_REPORT to list */
	__u16 key;
};

static const struct column columns[] = {
	{ .field = "device" },
	{ .field = "index" },
	{ .field = "pkey", .hex_digits = 4 },
	{ .field = "membership" },
	{ 0 },
};

/* Keys are spoken of as four hexadecimal digits, often with no 0x, as in ib0.8001. */
static __u16 parse_key(const char *text)
{
	__u16 key = parse_number("the P_Key", text, 1, UINT16_MAX);
	unsigned long as_hexadecimal = strtoul(text, NULL, 16);

	if (!(key & XR_PKEY_PARTITION))
		usage_error("%s names no partition: its low 15 bits are 0", text);
	if (as_hexadecimal == key || strlen(text) != 4)
		return key;
	if (as_hexadecimal & ~XR_PKEY_PARTITION)
		usage_error("the P_Key %s is ambiguous: write 0x%s, or 0x%04x if it is decimal",
			    text, text, key);
	notice("%s is taken as decimal, so the P_Key is 0x%04x", text, key);
	return key;
}

static error_t parse_pkey(int key, char *argument, struct argp_state *state)
{
	struct pkey_options *options = state->input;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &options->listing;
		return 0;
	}
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	if (!state->arg_num && !strcmp(argument, "add")) {
		options->operation = XR_ADD_PKEY;
	} else if (!state->arg_num && !strcmp(argument, "del")) {
		options->operation = XR_DELETE_PKEY;
	} else if (options->operation != XR_REPORT && !options->key) {
		options->key = parse_key(argument);
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp pkey_argp = {
	.parser = parse_pkey,
	.args_doc = DEVICE_ARGUMENT "\nadd KEY " DEVICE_ARGUMENT "\ndel KEY " DEVICE_ARGUMENT,
	.doc = "List the P_Key tables, or as root change one. "
	       "Bit 0x8000 of a key makes the port a full member of the partition.\v"
	       "Examples:\n"
	       "  xroce pkey\n"
	       "  sudo xroce pkey add 0x8012 eth0",
	.children = listing_children,
};

static int change_table(const struct pkey_options *options)
{
	struct xr_call call = { .operation = options->operation, .arguments.number = options->key };
	struct device device;
	int error = require_root("changing a P_Key table");

	if (!error)
		error = device_find(options->listing.device, &device);
	if (error)
		return error;
	error = device_call(device.number, &call);
	if (error == -ENOSPC)
		return fail(error, "the table of %s is full, at %d keys; `xroce pkey del` one",
			    device.name, XR_MAX_PKEYS);
	if (error == -ENOENT)
		return fail(error, "%s has no P_Key 0x%04x; see `xroce pkey`", device.name,
			    options->key);
	return error ? device_unreachable(&device, error) : 0;
}

int do_pkey(int argc, char **argv)
{
	struct pkey_options options = { .operation = XR_REPORT };
	const struct listing *listing = &options.listing;

	parse_command(&pkey_argp, 0, argc, argv, &options);
	if (options.operation == XR_REPORT)
		return listing_print(listing, listing_fetch(listing, XR_REPORT_PKEYS), columns);
	if (!options.key)
		usage_error("name the P_Key");
	return change_table(&options);
}
