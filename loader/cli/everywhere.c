/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* xroce preload */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/preload.h"
#include "cli/preload_list.h"
#include "log.h"

static error_t parse_preload(int key, char *argument, struct argp_state *state)
{
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	if (strcmp(argument, "on") != 0 && strcmp(argument, "off") != 0)
		usage_error("'%s' is neither on nor off", argument);
	take_only_argument(state->input, argument);
	return 0;
}

static const struct argp preload_argp = {
	.parser = parse_preload,
	.args_doc = "[on|off]",
	.doc = "Give xroce's devices to every dynamically linked program that starts from now on, "
	       "without `xroce run`, by listing the library in " PRELOAD_LIST ". "
	       "With no argument, say which it is.\v"
	       "Examples:\n"
	       "  sudo xroce preload on\n"
	       "  xroce preload",
};

/* A sticky folder will not do: once /tmp has been emptied, anyone can make the path anew. */
static bool is_roots_alone(const struct stat *file)
{
	return !file->st_uid && !(file->st_mode & (S_IWGRP | S_IWOTH));
}

/* It will run as every user, root too. */
static int check_library(const char *library)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s", library);
	for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
		struct stat file;

		if (stat(path, &file) || !is_roots_alone(&file))
			return fail(-EPERM,
				    "others than root can change %s, and so could run code as "
				    "root; install xroce, and use the installed command",
				    path);
		if (!(file.st_mode & (S_ISDIR(file.st_mode) ? S_IXOTH : S_IROTH)))
			return fail(-EPERM,
				    "not every user can read %s; install xroce, and use the "
				    "installed command",
				    path);
	}
	return 0;
}

static int turn_on(void)
{
	char library[PATH_MAX] = "";

	return find_library(library) ?: check_library(library) ?: preload_list_set(library);
}

int do_preload(int argc, char **argv)
{
	const char *wanted = NULL;
	char library[PATH_MAX];
	int error = 0;

	parse_command(&preload_argp, 0, argc, argv, &wanted);
	if (command_has_namespace())
		usage_error("--netns does not reach a container's " PRELOAD_LIST
			    ", so run this inside it");
	/* A container's root will do, for its own programs. */
	if (wanted && geteuid())
		return fail(-EPERM, "changing " PRELOAD_LIST " needs root; run it with sudo");
	if (wanted)
		error = !strcmp(wanted, "on") ? turn_on() : preload_list_set(NULL);
	if (error)
		return error;
	if (preload_list_find(library))
		printf("on: %s\n", library);
	else
		puts("off");
	return 0;
}
