/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* xroce run */
#include <limits.h>

#include "cli/command.h"
#include "cli/device.h"
#include "log.h"

#define LIBRARY "libxroce-verbs.so"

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
	       "  xroce run -- ib_send_bw -d xroce0 -c UD -x 1 192.0.2.7",
};

/* Relative to the executable, so that a build tree and every prefix each use their own. */
static int find_library(char path[PATH_MAX])
{
	static const char *const places[] = { ".", "../lib/xroce" };
	char folder[PATH_MAX], candidate[2 * PATH_MAX];

	if (!realpath("/proc/self/exe", folder))
		return fail(-ENOENT, "cannot read /proc/self/exe: %m; mount /proc");
	*strrchr(folder, '/') = '\0';
	for (size_t i = 0; i < XR_ARRAY_SIZE(places); i++) {
		snprintf(candidate, sizeof(candidate), "%s/%s/" LIBRARY, folder, places[i]);
		if (realpath(candidate, path) && !access(path, R_OK))
			return 0;
	}
	return fail(-ENOENT, "cannot read " LIBRARY " in %s or %s/%s; build or install xroce again",
		    folder, folder, places[1]);
}

/* What the user has put there stays first, as a sanitizer's runtime must. */
static int append_to_variable(const char *name, const char *item)
{
	const char *old = getenv(name) ?: "";
	char *value;
	int failed;

	if (asprintf(&value, "%s%s%s", old, *old ? ":" : "", item) < 0)
		return fail(-ENOMEM, "cannot set %s: %m", name);
	failed = setenv(name, value, 1);
	free(value);
	return failed ? fail(-ENOMEM, "cannot set %s: %m", name) : 0;
}

static int preload(char *path)
{
	char *slash = strrchr(path, '/');

	if (strpbrk(path, ":;$"))
		return fail(-EINVAL, "%s cannot be preloaded; move it to a path without : ; or $",
			    path);
	if (!strchr(path, ' '))
		return append_to_variable("LD_PRELOAD", path);

	/* LD_PRELOAD is split at spaces, but the search path is not. */
	*slash = '\0';
	return append_to_variable("LD_LIBRARY_PATH", path)
		       ?: append_to_variable("LD_PRELOAD", slash + 1);
}

/* What Debian's stacks need in order to work here. A variable that is set already stays. */
static const struct {
	const char *name;
	const char *value;
} stack_settings[] = {
	/* UCX before 1.19 tells IPv4 from IPv6 by a quirk of Mellanox completions. */
	{ "UCX_UD_VERBS_ETH_DGID_CHECK", "n" },
	/* Debian turns Open MPI's UCX off, and Open MPI tries it on mlx devices only. */
	{ "OMPI_MCA_pml", "ucx,ob1" },
	{ "OMPI_MCA_pml_ucx_devices", "mlx*," XR_DEVICE_PREFIX "*" },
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
		int fd = device_connect(number);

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
	char library[PATH_MAX] = "";
	char **program = NULL;
	int error;

	parse_command(&run_argp, ARGP_IN_ORDER, argc, argv, &program);
	if (!program)
		usage_error("name the program to run");
	error = require_service() ?: find_library(library) ?: preload(library) ?: supply_settings();
	if (error)
		return error;
	execvp(program[0], program);
	exit(fail(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN,
		  "cannot run %s: %m; check its name and PATH", program[0]));
}
