/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <sys/mman.h>

#include <xroce/abi/ring.h>

#include "log.h"
#include "service/context.h"
#include "service/gsi.h"
#include "service/ring.h"
#include "service/service.h"

static int open_tap(struct service *service, struct tap *tap)
{
	int error = tap_create(tap, tap->ifindex, service->sender.doorbell_program),
	    nonblocking = 0;

	/* A blocking tap takes the generic path, which reaches every kind of link. */
	return error ?: ioctl(tap->fd, FIONBIO, &nonblocking) ? -errno : 0;
}

static int map_send_ring(struct service *service, __u32 context)
{
	int fd = send_ring_create(service, context, 0, CONTEXTS);
	void *ring;

	if (fd < 0)
		return fd;
	ring = mmap(NULL, sizeof(*service->gsi_ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (ring == MAP_FAILED)
		return -ENOMEM;
	service->gsi_ring = ring;
	return 0;
}

void gsi_start(struct service *service)
{
	int context = context_reserve(service);
	int error = XR_MIN(context, 0) ?: open_tap(service, &service->contexts[context].tap) ?: map_send_ring(service, context);

	if (error) {
		notice("cannot make QP 1 (%s), which the connection manager needs: `xroce upgrade` "
		       "tries again",
		       strerror(-error));
		return;
	}
	/* The QP first: it is what tells a successor that the context is no program's. */
	service->state.qps[XR_GSI_QPN] = (struct xr_qp){
		.qpn = XR_GSI_QPN,
		.context = context,
		.state = XR_QP_RTS,
		.qkey = XR_GSI_QKEY,
		.pkey = service->state.port->pkeys[0],
	};
	context_publish(service, context, 0, getpid());
	/* Release 0.1.0 must not take the port over: it would add its XDP to a live tc program. */
	if (service->state.port->receive_mode != XR_MODE_NATIVE)
		service->state.contexts[context].control_version = XR_LANE_CONTROL_VERSION;
}
