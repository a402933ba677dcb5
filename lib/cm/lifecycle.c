// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm/connection.h"
#include "cm/lifecycle.h"
#include "cm/mailbox.h"
#include "cm/multicast.h"
#include "os/log.h"

static int set_ack_timeout(struct id *id, uint8_t timeout)
{
	if (id->space->wire != XR_TCP || timeout > XR_CM_LONGEST_TIMEOUT)
		return EINVAL;
	id->terms.ack_timeout = timeout;
	id->terms.has_ack_timeout = true;
	return 0;
}

int cm_set_option(struct id *id, int level, int name, const void *value, size_t length)
{
	LOCKED(&id->mutex);

	if (level != RDMA_OPTION_ID)
		return unsupported("setting an id's path");
	if (name == RDMA_OPTION_ID_TOS && length == sizeof(uint8_t))
		id->path.grh.traffic_class = *(const uint8_t *)value;
	else if (name == RDMA_OPTION_ID_AFONLY && length == sizeof(int) && id->state == ID_IDLE)
		id->ipv6_only = *(const int *)value;
	else if (name == RDMA_OPTION_ID_ACK_TIMEOUT && length == sizeof(uint8_t))
		return set_ack_timeout(id, *(const uint8_t *)value);
	else if (name == RDMA_OPTION_ID_REUSEADDR && length == sizeof(int))
		id->shares_port = *(const int *)value;
	else
		return EINVAL;
	return 0;
}

int cm_migrate(struct id *id, struct event_channel *channel)
{
	struct event_channel *to = channel ?: event_channel_open(id->host, NULL), *from;

	if (!to)
		return errno;
	{
		LOCKED(&id->mutex);

		from = id->synchronous ? id->source.channel : NULL;
		events_move(&id->source, to);
		id_set_synchronous(id, !channel);
		if (id->device || !id_has_twin(id))
			id->source.rdma->channel = &to->rdma;
	}
	events_await_acks(&id->source);
	if (from)
		event_channel_close(from);
	return 0;
}

/* Returns its state. */
static enum id_state stop_events(struct id *id, struct events *unseen)
{
	LOCKED(&id->mutex);

	id->destroyed = true;
	/* Its port is free from now on, unless a peer has yet to be told. */
	if (id->state < ID_ASKING)
		mailboxes_close(id);
	events_close(&id->source, unseen);
	return id->state;
}

static void end(struct id *id)
{
	LOCKED(&id->mutex);

	id->space->end(id);
	mailboxes_close(id);
	joins_end(id);
	id->source.rdma->channel = id->twin.channel;
	id->source.rdma->route.path_rec = NULL;
	if (id->synchronous)
		event_channel_close(id->source.channel);
}

/* The requests that the program has not seen go with their listener. */
static void silence(struct id *id)
{
	struct events unseen = TAILQ_HEAD_INITIALIZER(unseen);
	const bool listened = stop_events(id, &unseen) == ID_LISTENING;
	struct event *event, *next;

	for (event = TAILQ_FIRST(&unseen); event; event = next) {
		next = TAILQ_NEXT(event, link);
		if (event->source != &id->source)
			cm_destroy(id_of_event(event));
		free(event);
	}
	if (listened && id->space == &tcp_space)
		connections_lose_listener(id);
}

void cm_destroy(struct id *id)
{
	silence(id);
	events_await_acks(&id->source);
	end(id);
	id_remove(id);
}

void cm_destroy_channel(struct event_channel *channel)
{
	for (struct id *id = id_next(NULL); id; id = id_next(id)) {
		if (!events_go_to(&id->source, channel))
			continue;
		silence(id);
		end(id);
	}
	event_channel_close(channel);
}
