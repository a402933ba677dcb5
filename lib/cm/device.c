// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <netinet/ip.h>

#include "cm/device.h"
#include "core/events.h"
#include "core/memory.h"
#include "os/descriptor.h"

#define FIRST_COMPLETIONS 256
/* At a time, so that a flood cannot keep the timers from running. */
#define MAD_BUDGET 256

static pthread_mutex_t devices_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct cm_device *devices[XR_MAX_DEVICES], *all_devices;

void id_set_device(struct id *id, struct cm_device *device)
{
	struct rdma_cm_id *rdma = id->source.rdma;

	id->device = device;
	rdma->channel = &id->source.channel->rdma;
	rdma->verbs = &device->context->verbs.context;
	rdma->pd = device->pd;
	rdma->port_num = id->path.port_num = XR_PORT_NUMBER;
	id->path.is_global = true;
	id->path.grh.hop_limit = IPDEFTTL;
}

struct mailbox *id_mailbox(const struct id *id, const struct cm_device *device)
{
	struct mailbox *mailbox;

	LIST_FOREACH(mailbox, &id->mailboxes, link)
		if (mailbox->device == device)
			break;
	return mailbox;
}

void id_set_timer(struct id *id, struct cm_device *device, uint64_t due, void (*run)(struct id *id))
{
	LOCKED(&cm_mutex);

	if (id->timer.link)
		deadline_remove(&id->timer);
	else
		id->references++;
	id->on_timer = run;
	deadline_add(&device->timers, &id->timer, due);
	if (!device->context->inherited && (!device->due || due < device->due))
		alarm_set(device->alarm, device->due = due);
}

/* The caller has another reference. */
void id_cancel_timer(struct id *id)
{
	LOCKED(&cm_mutex);

	if (!id->timer.link)
		return;
	deadline_remove(&id->timer);
	id->references--;
}

/* Gives an id that is due with its timer's reference, or sets the alarm for the first. */
static struct id *take_due_id(struct cm_device *device, void (**run)(struct id *id))
{
	LOCKED(&cm_mutex);
	struct deadline *first = device->timers;
	struct id *id;

	if (!first || first->due > now_ns()) {
		alarm_set(device->alarm, device->due = first ? first->due : 0);
		return NULL;
	}
	deadline_remove(first);
	id = container_of(first, struct id, timer);
	*run = id->on_timer;
	return id;
}

/* Returns whether any is left. */
static bool run_timers(struct cm_device *device)
{
	void (*run)(struct id * id);
	struct id *id;

	for (; (id = take_due_id(device, &run)); id_put(id)) {
		LOCKED(&id->mutex);

		run(id);
	}
	LOCKED(&cm_mutex);
	return device->due;
}

int mad_buffer_post(struct mad_buffer *buffer)
{
	struct ibv_sge sge = { (uintptr_t)&buffer->received, sizeof(buffer->received),
			       buffer->mailbox->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = (uintptr_t)buffer, .sg_list = &sge, .num_sge = 1 }, *bad;

	return ibv_post_recv(buffer->mailbox->qp, &wr, &bad);
}

struct delivery {
	struct id *id; /* with a reference; NULL if it is for nobody */
	struct received_mad received;
	struct ibv_wc wc;
};

static bool take_mad(struct cm_device *device, struct delivery *delivery)
{
	LOCKED(&device->polling);
	struct ibv_wc *wc = &delivery->wc;
	struct mad_buffer *buffer;

	delivery->id = NULL;
	if (ibv_poll_cq(&device->cq->ibv, 1, wc) != 1)
		return false;
	buffer = (struct mad_buffer *)(uintptr_t)wc->wr_id;
	if (wc->status || !buffer->mailbox->id)
		return true;
	delivery->received = buffer->received;
	mad_buffer_post(buffer);
	if (wc->src_qp != XR_GSI_QPN || wc->byte_len != sizeof(buffer->received))
		return true;
	LOCKED(&cm_mutex);
	delivery->id = buffer->mailbox->id;
	delivery->id->references++;
	return true;
}

/* Returns whether there may be more. */
static bool read_mads(struct cm_device *device)
{
	struct delivery delivery;
	struct ibv_cq *cq;
	void *unused;

	/* They are never acknowledged, as the CQ is never destroyed. */
	while (!get_cq_event(to_channel(device->channel), &cq, &unused))
		;
	req_notify_cq(&device->cq->ibv, 0);
	for (int budget = MAD_BUDGET; budget; budget--) {
		if (!take_mad(device, &delivery))
			return false;
		if (!delivery.id)
			continue;
		pthread_mutex_lock(&delivery.id->mutex);
		if (!delivery.id->destroyed)
			delivery.id->space->receive(delivery.id, device, &delivery.received,
						    &delivery.wc);
		pthread_mutex_unlock(&delivery.id->mutex);
		id_put(delivery.id);
	}
	return true;
}

static void announce_loss(struct cm_device *device)
{
	for (struct id *id = id_next(NULL); id; id = id_next(id)) {
		LOCKED(&id->mutex);
		const struct mailbox *mailbox = id_mailbox(id, device);

		if (id->device == device) {
			/* A reply's timer may be all that keeps its id, and ends it in good order.
			 */
			if (id->state != ID_ANSWERING)
				id_cancel_timer(id);
			if (!id->destroyed)
				event_raise(&id->source, RDMA_CM_EVENT_DEVICE_REMOVAL, 0);
		} else if (mailbox && !id->device) {
			mailbox->lose(id, device);
		}
	}
}

static void serve(void *argument)
{
	struct cm_device *device = argument;
	struct pollfd fds[] = { { device->alarm, POLLIN, 0 }, { device->channel->fd, POLLIN, 0 } };

	/* The program may have closed descriptors that are not its own. */
	while (!device->context->gone && alarm_exists(device->alarm)) {
		const bool more = read_mads(device);

		run_timers(device);
		poll(fds, XR_ARRAY_SIZE(fds), more ? 0 : -1);
	}
	if (device->context->gone)
		announce_loss(device);
	while (alarm_exists(device->alarm) && run_timers(device))
		poll(fds, 1, -1);
}

/* What an attempt that failed has made is kept for the next. */
static int start(struct cm_device *device)
{
	struct context *context = device->context;
	int error;

	device->pd = device->pd ?: pd_create(context);
	device->channel = device->channel ?: channel_create(context);
	if (!device->pd || !device->channel || fcntl(device->channel->fd, F_SETFL, O_NONBLOCK))
		return errno;
	if (!device->cq)
		device->cq = cq_create(context,
				       &(struct ibv_cq_init_attr_ex){ .cqe = FIRST_COMPLETIONS,
								      .channel = device->channel });
	if (device->cq && device->alarm < 0)
		device->alarm = alarm_open();
	if (!device->cq || device->alarm < 0)
		return errno;
	device->cq->internal = true;
	error = thread_start(&device->thread, "xroce-cm", serve, device);
	return error ?: pthread_detach(device->thread.id);
}

int cm_device_open(const struct cm_host *host, unsigned int number, struct cm_device **opened)
{
	LOCKED(&devices_mutex);
	struct cm_device *device = devices[number];

	if (!device || device->context->gone) {
		struct ibv_context *verbs;

		device = malloc(sizeof(*device));
		verbs = device ? host->open_device(number) : NULL;
		if (!verbs) {
			free(device);
			return errno;
		}
		*device = (struct cm_device){ .context = to_context(verbs),
					      .alarm = -1,
					      .polling = PTHREAD_MUTEX_INITIALIZER,
					      .older = all_devices };
		all_devices = devices[number] = device;
	}
	*opened = device;
	return device->thread.started ? 0 : start(device);
}

/* A holder may be a thread that the child lacks. */
static void in_child(void)
{
	pthread_mutex_init(&devices_mutex, NULL);
	for (struct cm_device *device = all_devices; device; device = device->older)
		pthread_mutex_init(&device->polling, NULL);
}

static __attribute__((constructor(FORK_ORDER_CM))) void watch_forks(void)
{
	pthread_atfork(NULL, NULL, in_child);
}
