// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <sys/ioctl.h>

#include "lane/tap.h"
#include "os/descriptor.h"

static void heed_answer(struct tap *tap)
{
	const struct xr_doorbell_answer *answer = &tap->shared->answer;

	tap->generic = answer->generic;
	tap->trains = answer->offers & XR_OFFERS_TRAINS && tap->train_fd >= 0;
	tap->references = answer->offers & XR_OFFERS_REFERENCES;
	tap->bundles = answer->offers & XR_OFFERS_BUNDLES;
}

void tap_set_train_fd(struct tap *tap, int fd)
{
	if (tap->train_fd >= 0)
		syscall(SYS_close, tap->train_fd);
	tap->train_fd = fd;
	tap->trains = fd >= 0;
}

bool tap_ring(struct tap *tap, struct xr_doorbell doorbell, size_t length)
{
	struct xr_doorbell_answer *answer = &tap->shared->answer;

	*answer = (struct xr_doorbell_answer){ 0 };
	tap->doorbell = doorbell;
	tap->doorbell.version = XR_RING_VERSION;
	if (unlikely(write_uncancelled(tap->fd, tap->frame, length) < 0))
		return errno == ENOMEM || errno == ENOBUFS || errno == EAGAIN || errno == EINTR;
	if (likely(answer->heard && doorbell.operation != XR_DOORBELL_COUNT_DROP &&
		   doorbell.operation != XR_DOORBELL_COUNT_EVENT))
		heed_answer(tap);
	return answer->heard;
}

bool tap_is_heard(struct tap *tap)
{
	const struct xr_doorbell empty = { .operation = XR_DOORBELL_SEND };

	return tap_ring(tap, empty, sizeof(empty));
}

void tap_count_drop(struct tap *tap, uint32_t qpn, enum xr_drop drop)
{
	const struct xr_doorbell report = { .operation = XR_DOORBELL_COUNT_DROP,
					    .qpn = qpn,
					    .drop = drop };

	tap_ring(tap, report, sizeof(report));
}

void tap_count_events(struct tap *tap, uint32_t qpn, enum xr_event event, uint32_t count)
{
	struct xr_doorbell report = { .operation = XR_DOORBELL_COUNT_EVENT,
				      .qpn = qpn,
				      .event = event };

	for (; count; count -= report.events) {
		report.events = XR_MIN(count, UINT16_MAX);
		tap_ring(tap, report, sizeof(report));
	}
}

void tap_set_blocking(struct tap *tap, bool blocks)
{
	int nonblocking = !blocks;

	if (unlikely(tap->blocks != blocks) && !ioctl(tap->fd, FIONBIO, &nonblocking))
		tap->blocks = blocks;
}
