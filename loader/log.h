/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Messages for the operator: on stderr, or in syslog once the service has detached. */
#ifndef XROCE_LOADER_LOG_H
#define XROCE_LOADER_LOG_H

#include <stdbool.h>

/* With verbose, what libbpf and libxdp have to say is shown too. */
void log_init(bool verbose);
void log_to_syslog(void);

/* Lines then name the network namespace, since their remedies are for it. NULL for the caller's. */
void log_set_namespace(const char *name);

void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints one line, which names the cause and the remedy, and returns error. */
int fail(int error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
