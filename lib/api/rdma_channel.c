// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>

#include "api/device.h"
#include "api/rdma_channel.h"
#include "cm/connection.h"
#include "cm/lifecycle.h"
#include "cm/sidr.h"
#include "core/context.h"
#include "os/descriptor.h"
#include "os/log.h"

__thread bool wants_real_channel;

/*
 * Programs expect an id's context to be one that rdma_get_devices() lists, and keeping the list
 * keeps that open. But librdmacm never opens a device anew that was loaded again.
 */
static struct ibv_context *open_device(unsigned int number)
{
	static struct ibv_context **volatile lists[XR_MAX_DEVICES];
	struct ibv_device *device = device_by_number(number);
	struct ibv_context **list = lists[number] ? NULL : REAL(rdma_get_devices)(NULL);

	for (size_t i = 0; list && list[i]; i++) {
		if (list[i]->device == device && !to_context(list[i])->gone) {
			lists[number] = list;
			return list[i];
		}
	}
	if (list)
		REAL(rdma_free_devices)(list);
	return ibv_open_device(device);
}

static const char *event_name(enum rdma_cm_event_type type)
{
	return REAL(rdma_event_str)(type);
}

const struct cm_host cm_host = { open_device, event_name };

const struct port_space *our_space(int number)
{
	return number == RDMA_PS_TCP ? &tcp_space : number == RDMA_PS_UDP ? &udp_space : NULL;
}

int explain_absence(int error)
{
	if (error != ENODEV && error != ENOENT)
		return error;
	return unsupported("librdmacm's port spaces other than TCP and UDP");
}

struct rdma_event_channel *rdma_create_event_channel(void)
{
	NO_CANCEL;
	struct rdma_event_channel *real = REAL(rdma_create_event_channel)();
	struct event_channel *channel;
	int error;

	if (wants_real_channel)
		return real;
	if (real)
		fcntl(real->fd, F_SETFL, O_NONBLOCK);
	channel = event_channel_open(&cm_host, real);
	if (channel)
		return &channel->rdma;
	error = errno;
	if (real)
		REAL(rdma_destroy_event_channel)(real);
	return fail_null(error);
}

void rdma_destroy_event_channel(struct rdma_event_channel *rdma)
{
	NO_CANCEL;
	struct event_channel *channel = event_channel_find(rdma);
	struct rdma_event_channel *real = channel ? channel->real : rdma;

	if (channel)
		cm_destroy_channel(channel);
	if (real)
		REAL(rdma_destroy_event_channel)(real);
}

static int take_event(const struct event_channel *channel, struct rdma_event_channel *real,
		      struct rdma_cm_event **taken)
{
	NO_CANCEL;
	struct event *event;
	int error = event_take(channel, &event);

	if (error == EAGAIN && real)
		return REAL(rdma_get_cm_event)(real, taken) ? errno : 0;
	if (error)
		return error;
	if (event->on_taken)
		event->on_taken(event);
	*taken = &event->rdma;
	return 0;
}

int rdma_get_cm_event(struct rdma_event_channel *rdma, struct rdma_cm_event **event)
{
	const struct event_channel *channel = event ? event_channel_find(rdma) : NULL;
	struct rdma_event_channel *real;
	struct pollfd readable;
	int error;

	if (!channel)
		return REAL(rdma_get_cm_event)(rdma, event);
	/* Programs destroy a channel under the thread that sleeps on it. */
	readable = (struct pollfd){ channel->rdma.fd, POLLIN, 0 };
	real = channel->real;
	while ((error = take_event(channel, real, event)) == EAGAIN) {
		error = check_may_sleep(readable.fd) ?: sleep_on(&readable, 1);
		if (error)
			break;
	}
	return fail_negative(error);
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
	return event_acknowledge(event) ? 0 : REAL(rdma_ack_cm_event)(event);
}

void drop_last_event(struct rdma_cm_id *rdma)
{
	if (rdma->event)
		rdma_ack_cm_event(rdma->event);
	rdma->event = NULL;
}

int conclude(struct id *id, int error)
{
	struct rdma_cm_id *rdma = id->source.rdma;

	if (error || !id->synchronous)
		return fail_negative(error);
	drop_last_event(rdma);
	if (rdma_get_cm_event(&id->source.channel->rdma, &rdma->event))
		return -1;
	if (rdma->event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		return fail_negative(ENODEV);
	if (rdma->event->event == RDMA_CM_EVENT_REJECTED)
		return fail_negative(ECONNREFUSED);
	return fail_negative(abs(rdma->event->status));
}
