/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Verbs contexts: opening, taking over from an earlier service, and reclaiming. */
#ifndef XROCE_LOADER_CONTEXT_H
#define XROCE_LOADER_CONTEXT_H

#include "service/request.h"

operation_t context_open, context_open_lane, context_resume;

/* Takes an index, and chooses the ifindex of its tap. Returns the index, or -ENOMEM. */
int context_reserve(struct service *service);

/* Once its tap and send ring exist: from now on XDP answers its doorbell. */
struct xr_context_claim context_publish(struct service *service, __u32 number, uid_t uid,
					pid_t pid);

/* Without the lock, for the connection that holds it: sends an ACK that its program still owed. */
void context_ring_last(const struct service *service, __u32 number);

/* Lets go of the lock meanwhile. */
void context_close(struct service *service, __u32 number);

/* Takes over programs' contexts, and moves their taps to our program. Needs CAP_SYS_ADMIN. */
void contexts_adopt(struct service *service);

enum orphans {
	NO_ORPHANS,
	LIVE_ORPHANS,
	ORPHAN_REAPED, /* and more may be dead */
};

/* An orphan has no connection whose end would tell. One a call, as each takes a grace period. */
enum orphans contexts_reap_orphan(struct service *service);

#endif
