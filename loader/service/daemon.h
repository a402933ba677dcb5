/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The service as a process. Errors are said, and returned as negative errnos. */
#ifndef XROCE_LOADER_DAEMON_H
#define XROCE_LOADER_DAEMON_H

#include <stdbool.h>

/* Runs start() in a child, and returns when that has called daemon_ready() or has failed. */
int daemon_start(int (*start)(const void *argument), const void *argument);

/* Tells systemd, if it asked, that this process is the service now. */
void daemon_announce_pid(void);

/* Tells whoever waits that traffic can flow; a child of daemon_start() leaves the terminal. */
void daemon_ready(void);

/* What to print if SIGINT or SIGTERM ends the process. */
void daemon_set_last_words(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For the calling thread and those that it starts: keeps CAP_NET_ADMIN and CAP_BPF alone. */
int daemon_drop_privileges(void);

int daemon_check_privileges(void);

/* Loads, upgrades and unloads in one network namespace take turns. Returns a descriptor to close.
 */
int daemon_take_turn(void);

#endif
