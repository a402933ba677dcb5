/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Doorbell taps. They live in a network namespace of their own, where nothing routes, names or
 * configures them. Errors are negative errnos.
 */
#ifndef XROCE_LOADER_TAP_H
#define XROCE_LOADER_TAP_H

#include <stdbool.h>

#include <linux/types.h>

/* The ifindexes below those of contexts' taps. */
enum {
	PROBE_IFINDEX = 2,
	HOP_ENTRY_IFINDEX
};

struct tap {
	int ifindex;
	int fd; /* -1 for a tap that an earlier service made */
	int link; /* of its XDP program */
};

/* Starts the thread that lives in that namespace; it calls settled() once it is there. */
int taps_start(int (*settled)(void));

struct nl_sock;
typedef int tap_job_t(struct nl_sock *netlink, void *argument);

/* Has that thread do a job, with a socket of that namespace, and returns its result. */
int taps_run(tap_job_t *job, void *argument);

int tap_create(struct tap *tap, int ifindex, int program);

/* One that takes a virtio-net header. It has no link, and keeps its programs to its end. */
int tap_create_for_trains(struct tap *tap, int ifindex, int xdp, int tc);

/* Whoever else holds the tap, it rings no more. */
void tap_destroy(struct tap *tap);

/* True until the last holder of a tap has closed it. Needs only tap->link. */
bool tap_exists(const struct tap *tap);

/* The id by which a later service opens tap->link. */
__u32 tap_link_id(const struct tap *tap);

/*
 * These find a port's taps by the map that their program holds, and so read no layout. They need
 * CAP_SYS_ADMIN.
 */
bool taps_exist(__u32 port_map_id);
void taps_destroy(__u32 port_map_id);

#endif
