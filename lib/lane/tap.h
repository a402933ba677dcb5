/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A lane's way to XDP: the memory that they share, and the tap that is its doorbell. */
#ifndef XROCE_LIB_LANE_TAP_H
#define XROCE_LIB_LANE_TAP_H

#include <xroce/abi/counters.h>
#include <xroce/abi/ring.h>

#include "os/util.h"

struct tap {
	struct xr_send_ring *shared;
	int fd;
	int link_fd;
	int train_fd; /* -1 for none */
	bool blocks;
	bool trains; /* it has a train tap, and the port runs them */
	bool references; /* XDP reads local payloads from the program's memory */
	bool bundles;
	bool sent_natively; /* clones, which a train could pass */
	bool by_hop; /* it has sent a train, which a direct clone could pass */
	bool generic; /* the port's frames must take the generic path */
	union {
		struct xr_doorbell doorbell;
		uint8_t frame[XR_LONGEST_PACKET + XR_HEADER_ALLOWANCE];
	};
};

/* False if the port is gone. A write that fails for want of memory merely achieves nothing. */
bool tap_ring(struct tap *tap, struct xr_doorbell doorbell, size_t length);

/* Closes the one that it had. */
void tap_set_train_fd(struct tap *tap, int fd);

/* XDP outlives a service that died, but not a port that was unloaded. */
bool tap_is_heard(struct tap *tap);

/* Of a message that XDP delivered and the library refused. */
void tap_count_drop(struct tap *tap, uint32_t qpn, enum xr_drop drop);

void tap_count_events(struct tap *tap, uint32_t qpn, enum xr_event event, uint32_t count);

/* A blocking descriptor is what sends a tap's frames down the generic path. */
void tap_set_blocking(struct tap *tap, bool blocks);

XR_INLINE uint8_t *tap_payload(const struct tap *tap, uint32_t line)
{
	return &tap->shared->payload[(size_t)line * XR_CACHE_LINE];
}

/* Its pad, and what a local receiver sees of its last line. It may run into the next payload's. */
XR_INLINE void tap_end_payload(const struct tap *tap, const struct xr_request *request)
{
	memset(tap_payload(tap, request->payload_line) + request->length, 0, XR_CACHE_LINE);
}

#endif
