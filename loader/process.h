/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Other processes. */
#ifndef XROCE_LOADER_PROCESS_H
#define XROCE_LOADER_PROCESS_H

#include <sys/types.h>

#define PROCESS_COMMAND_SIZE 16

/* Empty if it cannot be read. */
void process_command(pid_t pid, char command[PROCESS_COMMAND_SIZE]);

/* 0 if it cannot be read. */
pid_t process_parent(pid_t pid);

/* A pidfd, or -1 also if the command does not begin so: the id may have been reused. */
int process_open(pid_t pid, const char *prefix);
int process_signal(int process, int signal);

#endif
