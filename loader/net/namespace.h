/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Network namespaces. Entering one needs CAP_SYS_ADMIN, and moves the calling thread alone. */
#ifndef XROCE_LOADER_NAMESPACE_H
#define XROCE_LOADER_NAMESPACE_H

#include <stdbool.h>
#include <stdio.h>

#define OWN_NAMESPACE "/proc/thread-self/ns/net"

/* By a name of `ip netns`, a process id or a path. Says why it fails, and returns an errno. */
int namespace_enter(const char *name);

/* Called in the namespace that the path stands for, which is one word of a shell. */
typedef bool namespace_visitor(const char *path, void *argument);

/* Visits each other namespace that has a name or a process, until the visitor returns true. */
bool namespaces_visit(namespace_visitor *visit, void *argument);

/* Whether the process or thread with this folder of /proc is in ours: 1, 0 or a negative errno. */
int namespace_has_task(const char *task);

/* Whether a mountinfo file has ours, as `ip netns` and container engines mount it. The same. */
int namespace_is_mounted(FILE *mounts);

#endif
