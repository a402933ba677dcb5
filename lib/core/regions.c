// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/regions.h"
#include "os/random.h"

#define TAGS (1U << KEY_INDEX_SHIFT)

void regions_init(struct regions *regions)
{
	regions->mask = random_word() << KEY_INDEX_SHIFT;
}

static int take_index(struct regions *regions)
{
	const uint32_t chunk = regions->used / REGIONS_PER_CHUNK;

	if (regions->first_free) {
		uint32_t index = regions->first_free - 1;

		regions->first_free = region_at(regions, index)->next_free;
		return index;
	}
	if (regions->used == MAX_MRS)
		return -1;
	if (!regions->chunks[chunk])
		regions->chunks[chunk] = calloc(REGIONS_PER_CHUNK, sizeof(struct region));
	return regions->chunks[chunk] ? (int)regions->used++ : -1;
}

uint32_t regions_add(struct regions *regions, const struct region *like)
{
	int index = take_index(regions);
	struct region *region;

	if (index < 0)
		return 0;
	region = region_at(regions, index);
	region->access = like->access;
	/* Neither 0 nor the last. */
	region->tag = (region->tag + random_word() % (TAGS - 2)) % (TAGS - 1) + 1;
	region->pd = like->pd;
	region->iova = like->iova;
	region->length = like->length;
	region->memory = like->memory;
	region->key = ((uint32_t)index << KEY_INDEX_SHIFT | region->tag) ^ regions->mask;
	return region->key;
}

void regions_revoke(struct regions *regions, uint32_t index)
{
	region_at(regions, index)->key = 0;
}

void regions_free(struct regions *regions, uint32_t index)
{
	region_at(regions, index)->next_free = regions->first_free;
	regions->first_free = index + 1;
}

void regions_destroy(struct regions *regions)
{
	for (size_t chunk = 0; chunk < XR_ARRAY_SIZE(regions->chunks); chunk++)
		free(regions->chunks[chunk]);
}
