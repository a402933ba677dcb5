/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A context's table of memory regions. A key is an index above a random tag, under a random mask,
 * since peers must not guess one. Engines read the table under their own locks alone, so entries
 * never move, and one that is revoked may be freed only once every engine's lock has been released
 * since. The context's mutex covers changes.
 */
#ifndef XROCE_LIB_CORE_REGIONS_H
#define XROCE_LIB_CORE_REGIONS_H

#include <infiniband/verbs.h>

#include "core/limits.h"
#include "os/util.h"

#define KEY_INDEX_SHIFT 12
#define REGIONS_PER_CHUNK 512

struct region {
	_Atomic uint32_t key; /* 0 unless the rest is valid */
	uint16_t access;
	uint16_t tag;
	union {
		const struct ibv_pd *pd;
		uint32_t next_free; /* index plus one */
	};
	uint64_t iova;
	uint64_t length;
	uint8_t *memory;
};

struct regions {
	struct region *_Atomic chunks[MAX_MRS / REGIONS_PER_CHUNK];
	uint32_t mask;
	uint32_t used; /* indices that have ever been */
	uint32_t first_free; /* index plus one */
};

void regions_init(struct regions *regions);

/* Returns the key, or 0 when the table is full. */
uint32_t regions_add(struct regions *regions, const struct region *like);
void regions_revoke(struct regions *regions, uint32_t index);
void regions_free(struct regions *regions, uint32_t index);
void regions_destroy(struct regions *regions);

XR_INLINE uint32_t region_index(const struct regions *regions, uint32_t key)
{
	return ((key ^ regions->mask) >> KEY_INDEX_SHIFT) % MAX_MRS;
}

XR_INLINE struct region *region_at(const struct regions *regions, uint32_t index)
{
	struct region *chunk = regions->chunks[index / REGIONS_PER_CHUNK];

	return likely(chunk) ? &chunk[index % REGIONS_PER_CHUNK] : NULL;
}

/* The memory that an SGE names, or NULL if its key does not allow that. */
XR_INLINE uint8_t *sge_memory(const struct regions *regions, const struct ibv_pd *pd,
			      const struct ibv_sge *sge, uint32_t access)
{
	const struct region *region = region_at(regions, region_index(regions, sge->lkey));
	uint64_t offset;

	if (unlikely(!region || !sge->lkey || region->key != sge->lkey))
		return NULL;
	offset = sge->addr - region->iova;
	if (unlikely(region->pd != pd || (access & ~region->access) || offset > region->length ||
		     sge->length > region->length - offset))
		return NULL;
	return region->memory + offset;
}

#endif
