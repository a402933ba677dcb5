/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Putting xroce's verbs library before libibverbs. These print why they fail. */
#ifndef XROCE_LOADER_PRELOAD_H
#define XROCE_LOADER_PRELOAD_H

#include <limits.h>
#include <stdbool.h>

#define VERBS_LIBRARY "libxroce-verbs.so"

int find_library(char path[PATH_MAX]);

/* For the programs that this process executes. */
int preload_verbs(void);

bool verbs_are_preloaded(void);

/* Executes this command again with the library; argv is the command's own. */
int restart_with_verbs(const char *command, int argc, char **argv);

#endif
