/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Event channels, and the events between being raised and being acknowledged. */
#ifndef XROCE_LIB_CM_EVENT_H
#define XROCE_LIB_CM_EVENT_H

#include <sys/queue.h>

#include <xroce/abi/control.h>

#include "cm/host.h"
#include "os/flag.h"

/* For the trees of <search.h>, by numbers or addresses. */
#define ORDER(a, b) (((uintptr_t)(a) > (uintptr_t)(b)) - ((uintptr_t)(a) < (uintptr_t)(b)))

TAILQ_HEAD(events, event);

/* An id as its channel knows it. cm_mutex covers it. */
struct event_source {
	struct rdma_cm_id *rdma;
	struct event_channel *channel;
	struct events queue; /* these three are of the events that it owns */
	unsigned int queued;
	unsigned int given;
	bool closed; /* its events are discarded */
};

struct event {
	struct rdma_cm_event rdma;
	struct event_source *source;
	struct event_source *owner; /* waits for the acknowledgement: a request's listener */
	const void *cause; /* by which it can be withdrawn */
	/* On the thread that takes it, as librdmacm does with a QP: nobody destroys that meanwhile.
	 */
	void (*on_taken)(struct event *event);
	TAILQ_ENTRY(event) link;
	TAILQ_ENTRY(event) on_owner;
	uint8_t private_data[sizeof(((struct xr_cm_reply *)0)->private_data)];
};

struct event_channel {
	struct rdma_event_channel rdma; /* the descriptor is an epoll of the next two */
	struct rdma_event_channel *real; /* NULL on a kernel without rdma_cm */
	struct flag flag;
	const struct cm_host *host;
	struct events queue;
	struct channel_name {
		const struct rdma_event_channel *rdma;
		struct event_channel *channel;
	} name, real_name;
};

/* The real channel stays the caller's to destroy. NULL with errno set. */
struct event_channel *event_channel_open(const struct cm_host *host,
					 struct rdma_event_channel *real);
void event_channel_close(struct event_channel *channel);

/* A real id points at the real channel, so a program may name ours by that too. */
struct event_channel *event_channel_find(const struct rdma_event_channel *rdma);

/* For the caller to fill in and post. NULL without memory. */
struct event *event_new(struct event_source *source, enum rdma_cm_event_type type, int status);
void event_give_data(struct event *event, const void *data, size_t length);
void event_post(struct event *event);

/* For one that has nothing to fill in. */
int event_raise(struct event_source *source, enum rdma_cm_event_type type, int status);

/* EAGAIN if there is none, EBADF if the channel has been destroyed. */
int event_take(const struct event_channel *wanted, struct event **taken);

/* False if it is not one of ours. */
bool event_acknowledge(const struct rdma_cm_event *rdma);

bool events_go_to(const struct event_source *owner, const struct event_channel *channel);
unsigned int events_queued(const struct event_source *owner);
void events_await_acks(const struct event_source *owner);

/* Requests that the program has yet to see go with their listener. */
void events_move(struct event_source *owner, struct event_channel *to);
void events_withdraw(struct event_source *owner, const void *cause);

/* Nothing more is queued for it. What was is the caller's to free. */
void events_close(struct event_source *owner, struct events *unseen);

#endif
