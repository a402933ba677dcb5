// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <sys/epoll.h>

#include "cm/event.h"
#include "cm/lock.h"
#include "os/descriptor.h"
#include "os/log.h"

static pthread_cond_t acknowledged = PTHREAD_COND_INITIALIZER;
static LIST_HEAD(, event_channel) channels;
static struct events given = TAILQ_HEAD_INITIALIZER(given);

static void channel_free(struct event_channel *channel)
{
	close_if_open(&channel->flag.fd);
	close_if_open(&channel->rdma.fd);
	free(channel);
}

static int watch(struct event_channel *channel, int fd)
{
	struct epoll_event readable = { .events = EPOLLIN };

	return epoll_ctl(channel->rdma.fd, EPOLL_CTL_ADD, fd, &readable) ? errno : 0;
}

struct event_channel *event_channel_open(const struct cm_host *host,
					 struct rdma_event_channel *real)
{
	struct event_channel *channel = malloc(sizeof(*channel));
	int error;

	if (!channel)
		return NULL;
	*channel = (struct event_channel){ .real = real, .flag.fd = -1, .host = host };
	TAILQ_INIT(&channel->queue);
	channel->rdma.fd = epoll_create1(EPOLL_CLOEXEC);
	error = channel->rdma.fd < 0 ? errno : flag_open(&channel->flag);
	error = error ?: watch(channel, channel->flag.fd) ?: real ? watch(channel, real->fd) : 0;
	if (error) {
		channel_free(channel);
		return fail_null(error);
	}
	LOCKED(&cm_mutex);
	LIST_INSERT_HEAD(&channels, channel, link);
	return channel;
}

void event_channel_close(struct event_channel *channel)
{
	LOCKED(&cm_mutex);

	LIST_REMOVE(channel, link);
	channel_free(channel);
}

static struct event_channel *find(const void *rdma)
{
	struct event_channel *channel;

	LIST_FOREACH(channel, &channels, link)
		if (rdma == &channel->rdma || (rdma && rdma == channel->real))
			break;
	return channel;
}

struct event_channel *event_channel_find(const struct rdma_event_channel *rdma)
{
	LOCKED(&cm_mutex);

	return find(rdma);
}

static void update_flag(struct event_channel *channel)
{
	flag_set(&channel->flag, !TAILQ_EMPTY(&channel->queue));
}

struct event *event_new(struct event_source *source, enum rdma_cm_event_type type, int status)
{
	struct event *event = calloc(1, sizeof(*event));

	if (!event)
		return NULL;
	event->rdma = (struct rdma_cm_event){ .id = source->rdma, .event = type, .status = status };
	event->source = event->owner = source;
	return event;
}

/* Every kind of parameter begins with these two. */
void event_give_data(struct event *event, const void *data, size_t length)
{
	event->rdma.param.conn.private_data = memcpy(event->private_data, data, length);
	event->rdma.param.conn.private_data_len = length;
}

void event_post(struct event *event)
{
	LOCKED(&cm_mutex);
	struct event_channel *channel = event->owner->channel;

	if (event->owner->closed) {
		free(event);
		return;
	}
	debug("%s, status %d", channel->host->event_name(event->rdma.event), event->rdma.status);
	TAILQ_INSERT_TAIL(&channel->queue, event, link);
	event->owner->queued++;
	update_flag(channel);
}

int event_raise(struct event_source *source, enum rdma_cm_event_type type, int status)
{
	struct event *event = event_new(source, type, status);

	if (!event)
		return ENOMEM;
	event_post(event);
	return 0;
}

int event_take(const struct event_channel *wanted, struct event **taken)
{
	LOCKED(&cm_mutex);
	struct event_channel *channel = find(wanted);
	struct event *event = *taken = channel ? TAILQ_FIRST(&channel->queue) : NULL;

	if (!event)
		return channel ? EAGAIN : EBADF;
	TAILQ_REMOVE(&channel->queue, event, link);
	TAILQ_INSERT_TAIL(&given, event, link);
	event->owner->queued--;
	event->owner->given++;
	update_flag(channel);
	return 0;
}

bool event_acknowledge(const struct rdma_cm_event *rdma)
{
	LOCKED(&cm_mutex);
	struct event *event;

	TAILQ_FOREACH(event, &given, link)
		if (&event->rdma == rdma)
			break;
	if (!event)
		return false;
	TAILQ_REMOVE(&given, event, link);
	if (event->owner)
		event->owner->given--;
	free(event);
	pthread_cond_broadcast(&acknowledged);
	return true;
}

unsigned int events_queued(const struct event_source *owner)
{
	LOCKED(&cm_mutex);

	return owner->queued;
}

void events_await_acks(const struct event_source *owner)
{
	LOCKED(&cm_mutex);

	while (owner->given)
		pthread_cond_wait(&acknowledged, &cm_mutex);
}

/* Those of one cause, or with NULL all. */
static void extract(struct event_source *owner, const void *cause, struct events *into)
{
	struct event *event, *next;

	for (event = TAILQ_FIRST(&owner->channel->queue); event && owner->queued; event = next) {
		next = TAILQ_NEXT(event, link);
		if (event->owner != owner || (cause && event->cause != cause))
			continue;
		TAILQ_REMOVE(&owner->channel->queue, event, link);
		TAILQ_INSERT_TAIL(into, event, link);
		owner->queued--;
	}
	update_flag(owner->channel);
}

void events_move(struct event_source *owner, struct event_channel *to)
{
	struct events moved = TAILQ_HEAD_INITIALIZER(moved);
	LOCKED(&cm_mutex);
	struct event *event;

	extract(owner, NULL, &moved);
	TAILQ_FOREACH(event, &moved, link) {
		owner->queued++;
		if (event->source == owner)
			continue;
		event->source->channel = to;
		event->source->rdma->channel = &to->rdma;
	}
	TAILQ_CONCAT(&to->queue, &moved, link);
	owner->channel = to;
	update_flag(to);
}

void events_withdraw(struct event_source *owner, const void *cause)
{
	struct events withdrawn = TAILQ_HEAD_INITIALIZER(withdrawn);
	LOCKED(&cm_mutex);
	struct event *event, *next;

	extract(owner, cause, &withdrawn);
	for (event = TAILQ_FIRST(&withdrawn); event; event = next) {
		next = TAILQ_NEXT(event, link);
		free(event);
	}
}

void events_close(struct event_source *owner, struct events *unseen)
{
	LOCKED(&cm_mutex);

	owner->closed = true;
	if (owner->queued)
		extract(owner, NULL, unseen);
}

/* The threads that held events, or waited for them, did not come along. */
static void in_child(void)
{
	struct event *event;

	pthread_cond_init(&acknowledged, NULL);
	TAILQ_FOREACH(event, &given, link) {
		if (event->owner)
			event->owner->given--;
		event->owner = NULL;
	}
}

static __attribute__((constructor(FORK_ORDER_CM))) void watch_forks(void)
{
	pthread_atfork(NULL, NULL, in_child);
}
