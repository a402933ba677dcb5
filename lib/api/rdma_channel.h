/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* librdmacm's event channels. Each carries our events and a real channel's behind one descriptor.
 */
#ifndef XROCE_LIB_API_RDMA_CHANNEL_H
#define XROCE_LIB_API_RDMA_CHANNEL_H

#include "api/real.h"
#include "cm/id.h"

extern const struct cm_host cm_host;

/* NULL for one that is left to the real librdmacm. */
const struct port_space *our_space(int number);

/* Set around a call in which librdmacm may make a channel for itself. */
extern __thread bool wants_real_channel;

#define REAL_WITH_CHANNEL(function, ...)                                                           \
	({                                                                                         \
		const bool before = wants_real_channel;                                            \
		int status;                                                                        \
                                                                                                   \
		wants_real_channel = true;                                                         \
		status = REAL(function)(__VA_ARGS__);                                              \
		wants_real_channel = before;                                                       \
		status;                                                                            \
	})

/* Declares id, or returns what the real function makes of an id that is not ours. */
#define OUR_ID_OR_REAL(function, rdma, ...)                                                        \
	struct id *id = id_find(rdma);                                                             \
	if (!id)                                                                                   \
	return REAL(function)(rdma, ##__VA_ARGS__)

/* The value of a call that is made whole or not at all. */
#define UNCANCELLED(call)                                                                          \
	({                                                                                         \
		NO_CANCEL;                                                                         \
                                                                                                   \
		call;                                                                              \
	})

/* The one that a synchronous id still holds. */
void drop_last_event(struct rdma_cm_id *rdma);

/* Ends a call that leads to an event, which a synchronous id waits for. Returns 0 or -1. */
int conclude(struct id *id, int error);

/* For the error of a real call that found no rdma_cm in the kernel. */
int explain_absence(int error);

#endif
