// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <sys/mman.h>

#include "lane/lane.h"
#include "os/clock.h"
#include "os/descriptor.h"

/* The tap goes first: whoever closes it last waits for the kernel, which the service should. */
static void disconnect(struct lane *lane)
{
	batch_clear(&lane->batch);
	tap_set_train_fd(&lane->tap, -1);
	close_if_open(&lane->tap.link_fd);
	close_if_open(&lane->tap.fd);
	connection_close(&lane->connection);
	close_if_open(&lane->timer.fd);
	hints_close(&lane->hints);
	ring_unmap(&lane->ring);
}

void lane_close(struct lane *lane)
{
	disconnect(lane);
	if (lane->tap.shared != MAP_FAILED)
		munmap(lane->tap.shared, sizeof(*lane->tap.shared));
}

int lane_open(struct lane *lane, unsigned int device, const struct lane *first,
	      const struct batch_ops *ops)
{
	struct xr_descriptors passed;
	int error;

	connection_init(&lane->connection, device);
	error = connection_open(&lane->connection, first ? &first->connection : NULL, &passed);
	if (error)
		return error;
	batch_init(&lane->batch, &lane->tap, &lane->timer, ops);
	lane->hints.fd = lane->tap.train_fd = -1;
	lane->tap.fd = passed.fd[XR_FD_TAP];
	lane->tap.link_fd = passed.fd[XR_FD_LINK];
	lane->tap.shared = mmap(NULL, sizeof(*lane->tap.shared), PROT_READ | PROT_WRITE, MAP_SHARED,
				passed.fd[XR_FD_SEND_RING], 0);
	close(passed.fd[XR_FD_SEND_RING]);
	lane->timer.fd = alarm_open();
	if (lane->tap.shared != MAP_FAILED && lane->timer.fd >= 0) {
		lane->tap.shared->reads_trains = true;
		lane->tap.shared->mapped_at = (uintptr_t)lane->tap.shared;
		return 0;
	}
	error = errno;
	lane_close(lane);
	return error;
}

void lane_disown(struct lane *lane)
{
	/* It is the parent's to take back. */
	lane->batch.owes_ack = false;
	disconnect(lane);
	connection_init(&lane->connection, lane->connection.device);
	lane->connection.given_up = true;
	lane->tap.shared = mmap(lane->tap.shared, sizeof(*lane->tap.shared), PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}
