/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How much of the port each user holds, and may hold. */
#ifndef XROCE_LOADER_USER_H
#define XROCE_LOADER_USER_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <sys/types.h>

/* The ledger holds these numbers across an upgrade, so new ones go at the end. */
enum resource {
	CONNECTIONS,
	CONTEXTS,
	CLOSED_TAPS, /* that the kernel has yet to delete */
	QPS,
	AHS,
	GROUPS,
	CHANNELS,
	RING_BLOCKS,
	LANES,
	RESOURCE_COUNT
};

_Static_assert(CONTEXTS == 1 && CHANNELS == 6 && RING_BLOCKS == 7, "as release 0.1.0 has them");

struct user {
	LIST_ENTRY(user) list;
	uid_t uid;
	pthread_mutex_t reporting;
	unsigned int holds[RESOURCE_COUNT];
};

LIST_HEAD(user_list, user);

/* A subordinate ID gives its owner. */
struct user *user_get(struct user_list *users, uid_t uid);

/* Forgets a user who holds nothing. */
void user_put(struct user *user);

unsigned int user_quota(enum resource resource);

/* -ENOMEM past the quota. */
int user_charge(struct user *user, enum resource resource, unsigned int amount);

#endif
