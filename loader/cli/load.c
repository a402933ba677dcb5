/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* xroce load, unload and upgrade */
#include <grp.h>

#include "cli/command.h"
#include "cli/parse.h"
#include "port/device.h"
#include "port/receive_mode.h"
#include "service/load.h"
#include "service/unload.h"

enum {
	OPTION_MODE = FIRST_LONG_OPTION,
	OPTION_TRAINS,
	OPTION_FOREGROUND,
	OPTION_ROCE_V1,
	OPTION_STRICT_VLANS,
	OPTION_GROUP,
	OPTION_RATE,
	OPTION_ANSWER_PINGS,
	OPTION_INFINIBAND,
	OPTION_LID,
	OPTION_LMC,
};

static enum xr_mode parse_mode(const char *text)
{
	for (enum xr_mode mode = XR_MODE_AUTO; mode <= XR_MODE_TC; mode++)
		if (!strcmp(text, mode_name(mode)))
			return mode;
	usage_error("--mode must be native, tc, generic or auto, not '%s'", text);
}

static enum xr_trains parse_trains(const char *text)
{
	if (!strcmp(text, "on"))
		return XR_TRAINS_ON;
	if (!strcmp(text, "off"))
		return XR_TRAINS_OFF;
	if (!strcmp(text, "auto"))
		return XR_TRAINS_AUTO;
	usage_error("--trains must be on, off or auto, not '%s'", text);
}

static gid_t parse_group(const char *text)
{
	const struct group *group = getgrnam(text);

	if (group)
		return group->gr_gid;
	if (text[strspn(text, "0123456789")])
		usage_error("there is no group '%s'; make it with groupadd", text);
	return parse_number("--group", text, 0, XR_ANY_GROUP - 1);
}

static error_t parse_load(int key, char *argument, struct argp_state *state)
{
	struct load_request *request = state->input;
	struct xr_port_config *config = &request->config;

	switch (key) {
	case OPTION_MODE:
		config->mode = parse_mode(argument);
		request->named |= LOAD_MODE;
		break;
	case OPTION_TRAINS:
		config->trains = parse_trains(argument);
		request->named |= LOAD_TRAINS;
		break;
	case OPTION_RATE:
		config->rate_mbps = parse_rate("--rate", argument);
		request->named |= LOAD_RATE;
		break;
	case OPTION_GROUP:
		config->group = parse_group(argument);
		request->named |= LOAD_GROUP;
		break;
	case OPTION_ROCE_V1:
		config->roce_v1 = true;
		request->named |= LOAD_ROCE_V1;
		break;
	case OPTION_STRICT_VLANS:
		config->strict_vlans = true;
		request->named |= LOAD_STRICT_VLANS;
		break;
	case OPTION_ANSWER_PINGS:
		config->answer_pings = true;
		request->named |= LOAD_ANSWER_PINGS;
		break;
	case OPTION_FOREGROUND:
		request->foreground = true;
		break;
	case OPTION_INFINIBAND:
		config->infiniband = true;
		break;
	case OPTION_LID:
		config->lid = parse_number("--lid", argument, 1, XR_MULTICAST_LID_BASE - 1);
		break;
	case OPTION_LMC:
		config->lmc = parse_number("--lmc", argument, 0, XR_MAX_LMC);
		break;
	case ARGP_KEY_ARG:
		take_only_argument(&request->interface, argument);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_option load_options[] = {
	{ "foreground", OPTION_FOREGROUND, NULL, 0, "Stay, as the device's service", 0 },
	{ "group", OPTION_GROUP, "GROUP", 0, "Let only root and this group use the device", 0 },
	{ "answer-pings", OPTION_ANSWER_PINGS, NULL, 0, "Answer `xroce ping`", 0 },
	{ .doc = "On an interface:" },
	{ "mode", OPTION_MODE, "MODE", 0,
	  "Receive in native XDP, in tc ingress or in generic XDP: native, tc, generic or auto "
	  "(the default)",
	  0 },
	{ "trains", OPTION_TRAINS, "WHEN", 0,
	  "Hand runs of messages to the NIC to cut into frames: on, off, or where that is faster "
	  "(auto, the default)",
	  0 },
	{ "rate", OPTION_RATE, "RATE", 0,
	  "Pace senders to RATE, such as 25G or 500Mbit, to the link's speed (link, the default), "
	  "or not at all (none)",
	  0 },
	{ "roce-v1", OPTION_ROCE_V1, NULL, 0, "Add RoCE v1 GIDs after those of v2", 0 },
	{ "strict-vlans", OPTION_STRICT_VLANS, NULL, 0,
	  "If the NIC hides VLAN tags from XDP, take no frame for a VLAN's address", 0 },
	{ .doc = "Without one:" },
	{ "infiniband", OPTION_INFINIBAND, NULL, 0, "Make a host-local InfiniBand port", 0 },
	{ "lid", OPTION_LID, "LID", 0, "Its base LID", 0 },
	{ "lmc", OPTION_LMC, "BITS", 0, "How many low bits of its LIDs are path bits (0)", 0 },
	{ 0 },
};

static const struct argp load_argp = {
	.options = load_options,
	.parser = parse_load,
	.args_doc = "IFACE\n--infiniband --lid LID",
	.doc = "Make an interface a RoCE device, and return once traffic can flow. "
	       "Loading twice is harmless, and adopts a port whose service has died.\v"
	       "Examples:\n"
	       "  sudo xroce load eth0\n"
	       "  sudo xroce load eth0 --group rdma --rate 10G --answer-pings\n"
	       "  sudo xroce load eth0 --netns 4242\n"
	       "  sudo xroce load --infiniband --lid 8 --lmc 2",
};

static void check_request(const struct load_request *request)
{
	const struct xr_port_config *config = &request->config;

	if (!config->infiniband) {
		if (config->lid || config->lmc)
			usage_error("--lid and --lmc need --infiniband");
		if (!request->interface)
			usage_error("name the interface to load");
		return;
	}
	if (request->interface || request->named & ~(LOAD_GROUP | LOAD_ANSWER_PINGS))
		usage_error("an InfiniBand port has no interface, and takes no option for one");
	if (!config->lid)
		usage_error("--infiniband needs --lid");
	if (config->lid & xr_lmc_mask(config->lmc))
		usage_error("with --lmc %u, --lid must be a multiple of %u", config->lmc,
			    1U << config->lmc);
}

int do_load(int argc, char **argv)
{
	struct load_request request = {
		.config = { .rate_mbps = XR_RATE_OF_LINK, .group = XR_ANY_GROUP },
	};

	parse_command(&load_argp, 0, argc, argv, &request);
	check_request(&request);
	request.config.ends_with_namespace = command_has_namespace();
	return require_root("loading a device") ?: port_load(&request);
}

struct target {
	const char *name;
	bool force;
};

static error_t parse_target(int key, char *argument, struct argp_state *state)
{
	struct target *target = state->input;

	if (key == 'f')
		target->force = true;
	else if (key == ARGP_KEY_ARG)
		take_only_argument(&target->name, argument);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option unload_options[] = {
	{ "force", 'f', NULL, 0,
	  "Even under running programs, which get a fatal event, or with a stopped service", 0 },
	{ 0 },
};

static const struct argp unload_argp = {
	.options = unload_options,
	.parser = parse_target,
	.args_doc = "IFACE|DEVICE",
	.doc = "Remove a device, its BPF programs and its service.\v"
	       "Examples:\n"
	       "  sudo xroce unload eth0\n"
	       "  sudo xroce unload xroce1 --force",
};

int do_unload(int argc, char **argv)
{
	struct target target = { 0 };

	parse_command(&unload_argp, 0, argc, argv, &target);
	if (!target.name)
		usage_error("name the interface or device to unload");
	return require_root("unloading a device") ?: port_unload(target.name, target.force);
}

static const struct argp upgrade_argp = {
	.parser = parse_target,
	.args_doc = "[IFACE|DEVICE]",
	.doc = "Replace the BPF programs and the service of a device, or of all, with this "
	       "executable's. Running programs lose nothing.\v"
	       "Examples:\n"
	       "  sudo xroce upgrade\n"
	       "  sudo ./build/xroce upgrade xroce0",
};

int do_upgrade(int argc, char **argv)
{
	struct target target = { 0 };
	struct devices devices = { 0 };
	int error;

	parse_command(&upgrade_argp, 0, argc, argv, &target);
	error = require_root("upgrading a device") ?: devices_scan(&devices) ?: devices_select(&devices, target.name);
	if (error)
		return error;
	/* A device that cannot be upgraded has been named, and does not hold back the others. */
	for (unsigned int i = 0; i < devices.count; i++)
		error = port_upgrade(devices.at[i].name) ?: error;
	return error;
}
