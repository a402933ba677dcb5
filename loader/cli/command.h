/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The commands. Each takes the arguments from its own name on, and returns 0 or a negative errno.
 */
#ifndef XROCE_LOADER_COMMAND_H
#define XROCE_LOADER_COMMAND_H

#include <argp.h>
#include <stdbool.h>

#define EXIT_USAGE 2

/* Keys of options that have no short form start here. */
#define FIRST_LONG_OPTION 0x100

/* The options that all commands share. */
extern const struct argp shared_argp;

/* Whose help a usage error points to; NULL for that of xroce itself. */
void command_set_name(const char *name);

/*
 * Parses a command's arguments, with the options that all commands share, and enters the namespace
 * of --netns. Exits if either fails.
 */
void parse_command(const struct argp *argp, unsigned int flags, int argc, char **argv, void *input);

bool command_has_namespace(void);

void usage_error(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));

/* Stores the argument, of which there may be only one. */
void take_only_argument(const char **into, const char *argument);

/* Fails with a line that says what it is that needs the host's root. */
int require_root(const char *what);

int do_load(int argc, char **argv);
int do_unload(int argc, char **argv);
int do_upgrade(int argc, char **argv);
int do_run(int argc, char **argv);
int do_preload(int argc, char **argv);
int do_status(int argc, char **argv);
int do_stats(int argc, char **argv);
int do_gid(int argc, char **argv);
int do_ah(int argc, char **argv);
int do_qp(int argc, char **argv);
int do_pkey(int argc, char **argv);
int do_capture(int argc, char **argv);
int do_ping(int argc, char **argv);
int do_doctor(int argc, char **argv);

#endif
