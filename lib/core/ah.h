/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Address handles, and the address of a reply. */
#ifndef XROCE_LIB_CORE_AH_H
#define XROCE_LIB_CORE_AH_H

#include "core/engine.h"

struct ah {
	struct ibv_ah ibv; /* the handle is the service's number */
	struct route route;
	atomic_bool destroying; /* sends that were held back for it stay so */
	uint32_t picoseconds_per_byte; /* 0 without a static rate */
	_Atomic uint64_t free_at;
};

DEFINE_CAST(ah, ibv_ah)

/* Does not wait for the neighbour: EINPROGRESS. mbps is the static rate, or 0. */
struct ibv_ah *ah_try_create(struct ibv_pd *pd, const struct ibv_ah_attr *attr, int mbps);

/* When to try again, for a lookup that began that long ago. */
uint64_t ah_retry_interval(uint64_t waited);

/* Waits, and holds nothing meanwhile. */
struct ibv_ah *ah_create(struct ibv_pd *pd, const struct ibv_ah_attr *attr, int mbps);
int ah_destroy(struct ah *ah);

/* Whether its static rate lets a packet go. If not, sets the timer for when it will. */
bool ah_is_free(const struct ah *ah, struct timer *timer, uint64_t now);
void ah_charge(struct ah *ah, uint32_t payload, uint64_t now);

/* Also gives the GID entry at which the message arrived, if it had a GRH. */
int ah_reply_address(struct context *context, const struct ibv_wc *wc, const struct ibv_grh *grh,
		     struct ibv_ah_attr *attr, struct xr_gid_entry *local);

#endif
