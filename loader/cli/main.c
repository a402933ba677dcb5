/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The xroce command: finds the subcommand and turns its result into an exit status. */
#include <stdlib.h>
#include <string.h>

#include <xroce/wire/types.h>

#include "cli/command.h"
#include "log.h"

const char *argp_program_version = "xroce " XROCE_VERSION;

static int do_help(int argc, char **argv);

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "load", do_load, "Make an interface a RoCE device" },
	{ "unload", do_unload, "Remove a device and all that it attached" },
	{ "upgrade", do_upgrade, "Swap in this version under running programs" },
	{ "run", do_run, "Run a libibverbs program on xroce's devices" },
	{ "preload", do_preload, "Give every program the devices, without `xroce run`" },
	{ "status", do_status, "List the devices" },
	{ "stats", do_stats, "Show counters, and drops by reason" },
	{ "gid", do_gid, "List or search the GID tables" },
	{ "ah", do_ah, "List address handles" },
	{ "qp", do_qp, "List queue pairs" },
	{ "pkey", do_pkey, "List or change the P_Key tables" },
	{ "capture", do_capture, "Write a device's packets to a file for Wireshark" },
	{ "ping", do_ping, "Check the RoCE path to a peer" },
	{ "doctor", do_doctor, "Check an interface, and say what would mend it" },
	{ "help", do_help, "Show this, or a command's options" },
};

static const struct command *command;

static const struct command *command_named(const char *name)
{
	for (size_t i = 0; i < XR_ARRAY_SIZE(commands); i++)
		if (!strcmp(commands[i].name, name))
			return &commands[i];
	command_set_name(NULL);
	usage_error("there is no command '%s'", name);
}

static error_t parse_main(int key, char *argument, struct argp_state *state)
{
	int *position = state->input;

	if (key == ARGP_KEY_NO_ARGS)
		usage_error("name a command");
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	command = command_named(argument);
	*position = state->next - 1;
	state->next = state->argc;
	return 0;
}

/* Puts the commands after the line that introduces them. argp frees the result. */
static char *add_commands_to_help(int key, const char *text, void *input)
{
	char *help = NULL;
	size_t size;
	FILE *stream = key == ARGP_KEY_HELP_PRE_DOC ? open_memstream(&help, &size) : NULL;

	(void)input;
	if (!stream)
		return (char *)text;
	fputs(text, stream);
	for (size_t i = 0; i < XR_ARRAY_SIZE(commands); i++)
		fprintf(stream, "\n  %-9s %s", commands[i].name, commands[i].summary);
	fclose(stream);
	return help;
}

static const struct argp main_argp = {
	.parser = parse_main,
	.args_doc = "COMMAND [ARGUMENT...]",
	.doc = "RDMA over RoCE, in XDP, on an ordinary NIC.\n\n"
	       "Commands:\v"
	       "Examples:\n"
	       "  sudo xroce load eth0\n"
	       "  xroce run -- ibv_ud_pingpong -d xroce0 -g 1\n"
	       "  xroce help stats",
	.children = (const struct argp_child[]){ { .argp = &shared_argp }, { 0 } },
	.help_filter = add_commands_to_help,
};

static int run_command(int argc, char **argv)
{
	char name[32];

	/* argp takes the name for its messages from here. */
	snprintf(name, sizeof(name), "xroce %s", command->name);
	argv[0] = name;
	command_set_name(command->name);
	return command->run(argc, argv);
}

static error_t parse_help(int key, char *argument, struct argp_state *state)
{
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	/* A command's help covers its subcommands, as in `xroce help pkey add`. */
	if (!state->arg_num)
		*(const char **)state->input = argument;
	return 0;
}

static const struct argp help_argp = {
	.parser = parse_help,
	.args_doc = "[COMMAND]",
	.doc = "List the commands, or the options of one.\v"
	       "Examples:\n"
	       "  xroce help load",
};

static int do_help(int argc, char **argv)
{
	const char *topic = NULL;

	parse_command(&help_argp, 0, argc, argv, &topic);
	command = topic ? command_named(topic) : NULL;
	if (command)
		return run_command(2, (char *[]){ NULL, "--help", NULL });
	return -argp_parse(&main_argp, 2, (char *[]){ "xroce", "--help", NULL }, 0, NULL, NULL);
}

int main(int argc, char **argv)
{
	int position = 0, error;

	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&main_argp, argc, argv, ARGP_IN_ORDER, NULL, &position);
	if (!command)
		return EXIT_USAGE;
	error = run_command(argc - position, argv + position);
	if (!error && (fflush(stdout) || ferror(stdout)))
		error = fail(-EIO, "cannot write the output: %m");
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
