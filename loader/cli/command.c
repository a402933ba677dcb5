/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <xroce/abi/transport.h>

#include "cli/command.h"
#include "log.h"
#include "net/namespace.h"

static const char *command_name;
static const char *namespace;
static bool verbose;

void command_set_name(const char *name)
{
	command_name = name;
}

bool command_has_namespace(void)
{
	return namespace;
}

void usage_error(const char *format, ...)
{
	char cause[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	fail(0, "%s; see `xroce %s%s--help`", cause, command_name ?: "", command_name ? " " : "");
	exit(EXIT_USAGE);
}

void take_only_argument(const char **into, const char *argument)
{
	if (*into)
		usage_error("unexpected argument '%s'", argument);
	*into = argument;
}

int require_root(const char *what)
{
	if (xr_root_uid(0))
		return fail(-EPERM,
			    "%s needs the host's root, and this is a user namespace; run it "
			    "outside, with sudo and --netns",
			    what);
	return geteuid() ? fail(-EPERM, "%s needs root; run it with sudo", what) : 0;
}

static error_t parse_shared(int key, char *argument, struct argp_state *state)
{
	if (key == 'n' && !*argument)
		usage_error("--netns is empty, as a stopped container's is");
	if (key == 'n')
	namespace = argument;
	else if (key == 'v') verbose = true;
	else if (key == 'h') argp_state_help(state, state->out_stream, ARGP_HELP_STD_HELP);
	else return ARGP_ERR_UNKNOWN;
	return 0;
}

const struct argp shared_argp = {
	.options =
		(const struct argp_option[]){
			{ "netns", 'n', "NAME|PID|PATH", 0,
			  "Act in that network namespace, such as a container's", -1 },
			{ "verbose", 'v', NULL, 0, "Show what libbpf and libxdp have to say", -1 },
			{ NULL, 'h', NULL, 0, "The same as --help", -1 },
			{ 0 },
		},
	.parser = parse_shared,
};

void parse_command(const struct argp *argp, unsigned int flags, int argc, char **argv, void *input)
{
	/* A parent without a parser hands its input to its first child. */
	const struct argp_child children[] = { { .argp = argp }, { .argp = &shared_argp }, { 0 } };
	const struct argp parent = { .children = children };

	argp_parse(&parent, argc, argv, flags, NULL, input);
	log_init(verbose);
	log_set_namespace(namespace);
	if (namespace && namespace_enter(namespace))
		exit(EXIT_FAILURE);
}
