/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A work request's buffers. Only polling or arming its own CQ may write to a UD receive's: regions
 * are not pinned, and programs unmap them before they tear their queues down. Whoever else takes a
 * message from the ring parks its bytes for that poll. Connections cannot wait, and use os/guard.h.
 */
#ifndef XROCE_LIB_CORE_SCATTER_H
#define XROCE_LIB_CORE_SCATTER_H

#include "core/regions.h"

struct scatter_list {
	const struct ibv_pd *pd;
	const struct ibv_sge *sges;
	uint32_t count;
};

/* Bytes for a scatter list, from some offset on. */
struct parked {
	struct scatter_list list;
	uint32_t offset;
	uint32_t length;
	uint8_t *bytes;
};

/* Whether the list's first bytes allow that access: IBV_WC_LOC_LEN_ERR or IBV_WC_LOC_PROT_ERR. */
enum ibv_wc_status scatter_check(const struct regions *regions, const struct scatter_list *list,
				 uint64_t length, uint32_t access);

/* Those bytes, if one buffer has them all and allows that access. */
XR_INLINE uint8_t *scatter_piece(const struct regions *regions, const struct scatter_list *list,
				 uint64_t offset, uint64_t length, uint32_t access)
{
	for (uint32_t i = 0; i < list->count; offset -= list->sges[i++].length) {
		if (offset < list->sges[i].length) {
			uint8_t *memory = sge_memory(regions, list->pd, &list->sges[i], access);

			return memory && length <= list->sges[i].length - offset ? memory + offset
										 : NULL;
		}
	}
	return NULL;
}

/* The list must be long enough. False if a region has been deregistered or unmapped. */
bool scatter(const struct regions *regions, const struct scatter_list *list, uint64_t offset,
	     const void *bytes, uint64_t length);

bool gather(const struct regions *regions, const struct scatter_list *list, uint64_t offset,
	    void *bytes, uint64_t length);

/* One allocation, with a copy of the list; the caller fills in the bytes. */
struct parked *parked_create(const struct scatter_list *list, uint32_t offset, uint32_t length);

/* Writes the bytes, and frees it. */
enum ibv_wc_status parked_deliver(const struct regions *regions, struct parked *parked);

#endif
