// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <search.h>
#include <sys/epoll.h>

#include "cm/event.h"
#include "cm/lock.h"
#include "os/descriptor.h"
#include "os/log.h"

static pthread_cond_t acknowledged = PTHREAD_COND_INITIALIZER;
/* Trees, as each synchronous id has a channel and holds an event. */
static void *channel_names, *given;

static int compare_names(const void *a, const void *b)
{
	const struct channel_name *one = a, *other = b;

	return ORDER(one->rdma, other->rdma);
}

static int compare_addresses(const void *a, const void *b)
{
	return ORDER(a, b);
}

static int add_names(struct event_channel *channel)
{
	LOCKED(&cm_mutex);

	if (!tsearch(&channel->name, &channel_names, compare_names) ||
	    (channel->real && !tsearch(&channel->real_name, &channel_names, compare_names)))
		return ENOMEM;
	return 0;
}

void event_channel_close(struct event_channel *channel)
{
	LOCKED(&cm_mutex);

	tdelete(&channel->name, &channel_names, compare_names);
	tdelete(&channel->real_name, &channel_names, compare_names);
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
	*channel = (struct event_channel){ .real = real,
					   .flag.fd = -1,
					   .host = host,
					   .name = { &channel->rdma, channel },
					   .real_name = { real, channel } };
	TAILQ_INIT(&channel->queue);
	channel->rdma.fd = epoll_create1(EPOLL_CLOEXEC);
	error = channel->rdma.fd < 0 ? errno : flag_open(&channel->flag);
	error = error ?: watch(channel, channel->flag.fd) ?: real ? watch(channel, real->fd) : 0;
	error = error ?: add_names(channel);
	if (!error)
		return channel;
	event_channel_close(channel);
	return fail_null(error);
}

static struct event_channel *find(const void *rdma)
{
	struct channel_name **found =
		tfind(&(struct channel_name){ .rdma = rdma }, &channel_names, compare_names);

	return found ? (*found)->channel : NULL;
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

static void enqueue(struct event *event)
{
	struct event_source *owner = event->owner;

	TAILQ_INSERT_TAIL(&owner->channel->queue, event, link);
	TAILQ_INSERT_TAIL(&owner->queue, event, on_owner);
	owner->queued++;
	update_flag(owner->channel);
}

static void dequeue(struct event *event)
{
	struct event_source *owner = event->owner;

	TAILQ_REMOVE(&owner->channel->queue, event, link);
	TAILQ_REMOVE(&owner->queue, event, on_owner);
	owner->queued--;
	update_flag(owner->channel);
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
	enqueue(event);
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
	if (!tsearch(&event->rdma, &given, compare_addresses))
		return ENOMEM;
	dequeue(event);
	event->owner->given++;
	return 0;
}

bool event_acknowledge(const struct rdma_cm_event *rdma)
{
	LOCKED(&cm_mutex);
	struct event *event;

	if (!tdelete(rdma, &given, compare_addresses))
		return false;
	event = container_of(rdma, struct event, rdma);
	if (event->owner)
		event->owner->given--;
	free(event);
	pthread_cond_broadcast(&acknowledged);
	return true;
}

bool events_go_to(const struct event_source *owner, const struct event_channel *channel)
{
	LOCKED(&cm_mutex);

	return !owner->closed && owner->channel == channel;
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

	for (event = TAILQ_FIRST(&owner->queue); event; event = next) {
		next = TAILQ_NEXT(event, on_owner);
		if (cause && event->cause != cause)
			continue;
		dequeue(event);
		TAILQ_INSERT_TAIL(into, event, link);
	}
}

static void move(struct event_source *owner, struct event_channel *to)
{
	struct events moved = TAILQ_HEAD_INITIALIZER(moved);
	struct event *event, *next;

	extract(owner, NULL, &moved);
	owner->channel = to;
	for (event = TAILQ_FIRST(&moved); event; event = next) {
		next = TAILQ_NEXT(event, link);
		enqueue(event);
		if (event->source == owner)
			continue;
		move(event->source, to);
		event->source->rdma->channel = &to->rdma;
	}
}

void events_move(struct event_source *owner, struct event_channel *to)
{
	LOCKED(&cm_mutex);

	move(owner, to);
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
	extract(owner, NULL, unseen);
}

static void disown(const void *node, VISIT visit UNUSED, int depth UNUSED)
{
	struct event *event =
		container_of(*(struct rdma_cm_event *const *)node, struct event, rdma);

	if (event->owner)
		event->owner->given--;
	event->owner = NULL;
}

/* The threads that held events, or waited for them, did not come along. */
static void in_child(void)
{
	pthread_cond_init(&acknowledged, NULL);
	twalk(given, disown);
}

static __attribute__((constructor(FORK_ORDER_CM))) void watch_forks(void)
{
	pthread_atfork(NULL, NULL, in_child);
}
