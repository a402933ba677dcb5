/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <netinet/ip.h>
#include <poll.h>

#include <bpf/libbpf.h>

#include "clock.h"
#include "log.h"
#include "net/rdma_device.h"
#include "service/ah.h"
#include "service/mad.h"
#include "service/strays.h"

/* After each, so that a flood from the network takes neither the lock nor a CPU for itself. */
#define REST_US 200
/* Its sender will ask again by then. Else a burst from silent addresses would last for minutes. */
#define STALE_MS (2 * XR_NEIGHBOUR_WAIT_MS)

struct reader {
	struct service *service;
	struct ring_buffer *ring;
	struct xr_stray stray;
};

static struct xr_mad answer_to(const struct xr_stray *stray)
{
	const bool request = stray->attribute == XR_CM_REQUEST;
	struct xr_mad mad = { .transaction = stray->transaction,
			      .attribute = htobe16(XR_CM_DISCONNECTED),
			      .sender_id = stray->receiver_id };

	mad.receiver_id = stray->sender_id;
	if (stray->attribute == XR_CM_DISCONNECT)
		return mad;
	mad.attribute = htobe16(XR_CM_REJECT);
	mad.reject.subject = request ? XR_ABOUT_REQUEST : XR_ABOUT_REPLY;
	mad.reject.reason = htobe16(request ? XR_REJECT_NO_LISTENER : XR_REJECT_UNKNOWN_ID);
	return mad;
}

/* Returns a handle, or a negative errno. */
static int way_back(struct service *service, const struct xr_stray *stray)
{
	struct xr_av av = {};

	xr_av_set_port(&av, XR_PORT_NUMBER);
	for (int index = 0; index < XR_MAX_GIDS; index++) {
		const struct xr_gid_entry *entry = &service->gids[index];

		if (entry->type != XR_GID_ROCE_V2 || entry->vlan != stray->vlan ||
		    !xr_gid_equal(&entry->gid, &stray->destination))
			continue;
		xr_av_set_grh(&av, &stray->source, 0, index, IPDEFTTL, 0);
		return ah_insert_own(service, &av);
	}
	return -ENODATA;
}

/* One at a time, so a flood from silent addresses has one neighbour a second solicited. */
static void answer(struct service *service, const struct xr_stray *stray)
{
	const __s64 deadline = clock_ns(CLOCK_MONOTONIC) + XR_NEIGHBOUR_WAIT_MS * NS_PER_MS;
	struct xr_mad mad = answer_to(stray);
	int ah;

	while ((ah = way_back(service, stray)) == -EINPROGRESS &&
	       service_wait(service, &service->neighbours_changed, deadline))
		;
	if (ah < 0)
		return;
	/* A frame can claim any source, also a group or this host. */
	if (service->state.ahs[ah].route == XR_ROUTE_WIRE)
		mad_send_at_once(service, ah, &mad);
	ah_remove(service, ah);
}

/* Stops after each, so that the ring buffer is never held while a successor may read it. */
static int take_one(void *context, void *record, size_t size __attribute__((unused)))
{
	memcpy(&((struct reader *)context)->stray, record, sizeof(struct xr_stray));
	return -EINTR;
}

static bool take_next(struct reader *reader)
{
	bool taken;

	pthread_rwlock_rdlock(&reader->service->in_progress);
	taken = ring_buffer__consume(reader->ring) == -EINTR;
	pthread_rwlock_unlock(&reader->service->in_progress);
	return taken;
}

static bool is_stale(const struct xr_stray *stray)
{
	return (__u32)(clock_ns(CLOCK_MONOTONIC) / NS_PER_MS) - stray->arrived_ms > STALE_MS;
}

/* XDP has passed the MAD on as well, and the kernel may have a listener. */
static bool kernel_answers(struct service *service, const struct xr_stray *stray)
{
	union xr_gid default_gid;

	pthread_mutex_lock(&service->lock);
	default_gid = service->gids[0].gid;
	pthread_mutex_unlock(&service->lock);
	return rdma_device_has(&default_gid) || rdma_device_has_address(&stray->destination);
}

static void *serve(void *argument)
{
	struct reader *reader = argument;
	struct service *service = reader->service;

	for (;; usleep(REST_US)) {
		poll(&(struct pollfd){ service->state.fd[XR_MAP_strays], POLLIN, 0 }, 1, -1);
		/* Reading sysfs can take long, and must not hold up a successor. */
		if (!take_next(reader) || is_stale(&reader->stray) ||
		    kernel_answers(service, &reader->stray))
			continue;
		pthread_rwlock_rdlock(&service->in_progress);
		pthread_mutex_lock(&service->lock);
		answer(service, &reader->stray);
		pthread_mutex_unlock(&service->lock);
		pthread_rwlock_unlock(&service->in_progress);
	}
	return NULL;
}

void strays_start(struct service *service)
{
	static struct reader reader;
	pthread_t thread;
	int error;

	if (!service->gsi_ring)
		return;
	reader.service = service;
	reader.ring = ring_buffer__new(service->state.fd[XR_MAP_strays], take_one, &reader, NULL);
	error = reader.ring
			? pthread_create(&thread, NULL, serve, &reader) ?: pthread_detach(thread)
			: errno;
	if (error)
		notice("requests for ports without a listener will go unanswered (%s): `xroce "
		       "upgrade` tries again",
		       strerror(error));
}
