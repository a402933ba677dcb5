/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* xroce ping: finds the way to the address; loader/ping/ does the rest. */
#include <limits.h>
#include <netdb.h>

#include <xroce/abi/ping.h>
#include <xroce/wire/sockaddr.h>

#include "cli/listing.h"
#include "cli/parse.h"
#include "cli/preload.h"
#include "clock.h"
#include "log.h"
#include "ping/ping.h"
#include "port/device.h"
#include "report/value.h"

#define ANY_INDEX (-1)

enum {
	OPTION_ANSWER = FIRST_LONG_OPTION,
	OPTION_LARGEST,
	OPTION_TRAIN,
};

struct ping_options {
	struct ping_plan plan;
	struct listing listing;
	int sgid_index;
	const char *answer_as_group;

	/* Where the host's routes would send from; zero if they do not say. */
	struct xr_ip_address source;
};

static error_t parse_ping(int key, char *argument, struct argp_state *state)
{
	struct ping_options *options = state->input;
	struct ping_plan *plan = &options->plan;

	if (key == 'c')
		plan->count = parse_number("--count", argument, 1, UINT_MAX);
	else if (key == 'i')
		plan->interval_ns = parse_duration_ns("--interval", argument);
	else if (key == 'W')
		plan->timeout_ns = parse_duration_ns("--timeout", argument);
	else if (key == 's')
		plan->size = parse_number("--size", argument, sizeof(struct ping_header),
					  XR_MAX_PAYLOAD);
	else if (key == 'd')
		options->listing.device = argument;
	else if (key == 'g')
		options->sgid_index = parse_number("--gid-index", argument, 0, XR_MAX_GIDS - 1);
	else if (key == OPTION_LARGEST)
		plan->largest = true;
	else if (key == OPTION_TRAIN)
		plan->train = true;
	else if (key == OPTION_ANSWER)
		options->answer_as_group = argument;
	else if (key == ARGP_KEY_ARG)
		take_only_argument(&plan->address, argument);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option option_list[] = {
	{ "count", 'c', "N", 0, "Stop after N pings", 0 },
	{ "interval", 'i', "SECONDS", 0, "Between pings (1)", 0 },
	{ "timeout", 'W', "SECONDS", 0, "To wait for each answer (1)", 0 },
	{ "size", 's', "BYTES", 0, "Of the payload, up to the MTU (64)", 0 },
	{ "largest", OPTION_LARGEST, NULL, 0, "Find the largest size that gets through", 0 },
	{ "train", OPTION_TRAIN, NULL, 0, "Find out whether a train gets through", 0 },
	{ "device", 'd', "IFACE|DEVICE", 0, "Send from this device", 0 },
	{ "gid-index", 'g', "INDEX", 0, "Send from this GID, not the route's source", 0 },
	{ "answer", OPTION_ANSWER, "GROUP", OPTION_HIDDEN, "Be the responder of the named device",
	  0 },
	{ 0 },
};

static const struct argp ping_argp = {
	.options = option_list,
	.parser = parse_ping,
	.args_doc = "ADDRESS|HOST|LID",
	.doc = "Time UD messages to a device that was loaded with --answer-pings, and back.\v"
	       "Examples:\n"
	       "  xroce ping 192.0.2.7\n"
	       "  xroce ping --largest 192.0.2.7\n"
	       "  xroce ping --train -s 1024 192.0.2.7\n"
	       "  xroce ping -c 3 -s 1024 fe80::1%eth0",
};

static int resolve(struct ping_options *options)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_DGRAM };
	struct ping_plan *plan = &options->plan;
	const char *text = plan->address;
	struct xr_ip_address destination;
	struct addrinfo *found;
	char host[NI_MAXHOST];
	int error;

	if (!text[strspn(text, "0123456789")] || !strncasecmp(text, "0x", 2)) {
		plan->dlid = parse_number("the LID", text, 1, XR_MULTICAST_LID_BASE - 1);
		return 0;
	}
	without_brackets(text, host, sizeof(host));
	error = getaddrinfo(host, NULL, &hints, &found);
	if (error)
		return fail(-ENOENT, "cannot resolve '%s': %s; give an IP address", text,
			    gai_strerror(error));
	xr_ip_from_sockaddr(&destination, found->ai_addr);
	freeaddrinfo(found);
	xr_ip_source_for(&destination, &options->source);
	plan->dgid = destination.gid;
	if (xr_gid_is_multicast(&plan->dgid) || xr_gid_is_zero(&plan->dgid))
		usage_error("%s is not the address of one host", text);
	return 0;
}

static bool can_be_source(const json_t *row, const struct ping_options *options)
{
	const union xr_gid *destination = &options->plan.dgid;
	const char *type = row_text(row, "type");
	union xr_gid gid;

	if (options->plan.dlid)
		return !strcmp(type, gid_type_name(XR_GID_INFINIBAND));
	if (options->source.scope && row_number(row, "ifindex") != options->source.scope)
		return false;
	if (options->sgid_index != ANY_INDEX)
		return row_number(row, "index") == options->sgid_index;
	if (strcmp(type, gid_type_name(XR_GID_ROCE_V2)) || !read_gid(row_text(row, "gid"), &gid))
		return false;
	if (xr_gid_is_link_local(destination))
		return xr_gid_is_link_local(&gid);
	return xr_gid_equal(&gid, &options->source.gid);
}

static json_int_t trains_sent(const char *device)
{
	json_t *rows = listing_fetch(&(struct listing){ .device = device }, XR_REPORT_STATS);
	json_int_t count = row_number(json_array_get(rows, 0), "tx_trains");

	json_decref(rows);
	return count;
}

static bool is_own_address(const json_t *gids, const struct ping_plan *plan)
{
	const json_t *row;
	union xr_gid gid;

	for (size_t i = 0; (row = json_array_get(gids, i)); i++)
		if (!strcmp(row_text(row, "device"), plan->device) &&
		    read_gid(row_text(row, "gid"), &gid) && xr_gid_equal(&gid, &plan->dgid))
			return true;
	return false;
}

static int require_trains(const char *device)
{
	json_t *rows = listing_fetch(&(struct listing){ .device = device }, XR_REPORT_STATUS);
	const json_t *status = json_array_get(rows, 0);
	int error = 0;

	if (!json_is_true(json_object_get(status, "trains")))
		error = fail(-EOPNOTSUPP, "%s sends no trains; `xroce status` says why", device);
	json_decref(rows);
	return error;
}

/* Verbs do not say how a chain has left, so the port's status and counter must. */
static int prove_train(const struct ping_plan *plan, const json_t *gids, const json_t *source)
{
	const json_int_t before = trains_sent(plan->device);
	int error;

	if (strcmp(row_text(source, "type"), gid_type_name(XR_GID_ROCE_V2)) != 0 ||
	    is_own_address(gids, plan))
		return fail(-EOPNOTSUPP, "trains go only to other ports, over RoCE v2");
	error = require_trains(plan->device) ?: ping_send(plan);
	if (error)
		return error;
	if (trains_sent(plan->device) == before)
		return fail(-EIO,
			    "the pings were answered, but left one by one; see `xroce status`");
	printf("a train of %d messages of %u bytes gets through to %s\n", PING_TRAIN_LENGTH,
	       plan->size, plan->address);
	return 0;
}

static int ping(struct ping_options *options)
{
	json_t *rows = listing_fetch(&options->listing, XR_REPORT_GIDS), *row = NULL;
	int error;

	if (!rows)
		return -ENODEV;
	for (size_t i = 0; (row = json_array_get(rows, i)) && !can_be_source(row, options); i++)
		;
	options->plan.device = row_text(row, "device");
	options->plan.sgid_index = row_number(row, "index");
	if (row && options->plan.train)
		error = prove_train(&options->plan, rows, row);
	else if (row)
		error = ping_send(&options->plan);
	else
		error = fail(-ENETUNREACH,
			     "no GID of a loaded device leads to %s; compare "
			     "`ip route` with `xroce gid`",
			     options->plan.address);
	json_decref(rows);
	return error;
}

int do_ping(int argc, char **argv)
{
	struct ping_options options = {
		.plan = { .size = PING_DEFAULT_SIZE,
			  .interval_ns = NS_PER_SECOND,
			  .timeout_ns = NS_PER_SECOND },
		.sgid_index = ANY_INDEX,
	};

	parse_command(&ping_argp, 0, argc, argv, &options);
	if (!options.plan.address)
		usage_error("name the address to ping");
	if (options.plan.train && options.plan.largest)
		usage_error("give --train or --largest, not both");
	if (!verbs_are_preloaded())
		return restart_with_verbs("ping", argc, argv);
	if (options.answer_as_group)
		return ping_answer(options.plan.address,
				   parse_number("--answer", options.answer_as_group, 0, UINT_MAX));
	return resolve(&options) ?: ping(&options);
}
