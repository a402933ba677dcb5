/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* xroce run */
#include <stdlib.h>

#include "cli/command.h"
#include "cli/preload.h"
#include "cli/program.h"
#include "log.h"
#include "port/device.h"

/* As a shell has them. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static error_t parse_run(int key, char *argument, struct argp_state *state)
{
	char ***program = state->input;

	(void)argument;
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	*program = &state->argv[state->next - 1];
	state->next = state->argc;
	return 0;
}

static const struct argp run_argp = {
	.parser = parse_run,
	.args_doc = "[--] PROGRAM [ARGUMENT...]",
	.doc = "Run a libibverbs program, as any user, with xroce's library preloaded. "
	       "The exit status is the program's.\v"
	       "Examples:\n"
	       "  xroce run ibv_devinfo\n"
	       "  xroce run -- ib_write_bw -d xroce0 -x 1 192.0.2.7",
};

/* What Debian's stacks need in order to work here. A variable that is set already stays. */
static const struct {
	const char *name;
	const char *value;
} stack_settings[] = {
	/* UCX before 1.19 tells IPv4 from IPv6 by a quirk of Mellanox completions. */
	{ "UCX_UD_VERBS_ETH_DGID_CHECK", "n" },
	/* Debian turns Open MPI's UCX off. Of a list, Open MPI would try only the first. */
	{ "OMPI_MCA_pml", "" },
	{ "OMPI_MCA_osc", "^pt2pt" },
	/* It prefers UCX by the name of a device's kernel driver, and xroce has none. */
	{ "OMPI_MCA_pml_ucx_devices", "any" },
};

static int supply_settings(void)
{
	for (size_t i = 0; i < XR_ARRAY_SIZE(stack_settings); i++)
		if (setenv(stack_settings[i].name, stack_settings[i].value, 0))
			return fail(-ENOMEM, "cannot set %s: %m", stack_settings[i].name);
	return 0;
}

static int require_service(void)
{
	struct devices devices;
	int error;

	/* The usual case, without a search of the maps. */
	for (unsigned int number = 0; number < XR_MAX_DEVICES; number++) {
		struct ucred service;
		int fd = xr_connect(number, &service);

		if (fd >= 0)
			return close(fd);
	}
	error = devices_find(NULL, &devices);
	if (error || !devices.at[0].service_error)
		return error;
	return device_unreachable(&devices.at[0], devices.at[0].service_error);
}

int do_run(int argc, char **argv)
{
	char **program = NULL;
	int error;

	parse_command(&run_argp, ARGP_IN_ORDER, argc, argv, &program);
	if (!program)
		usage_error("name the program to run");
	error = require_service() ?: preload_verbs() ?: supply_settings();
	if (error)
		return error;
	program_warn_if_unreached(program[0]);
	execvp(program[0], program);
	exit(fail(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN,
		  "cannot run %s: %m; check its name and PATH", program[0]));
}
