// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/scatter.h"
#include "os/guard.h"

enum ibv_wc_status scatter_check(const struct regions *regions, const struct scatter_list *list,
				 uint64_t length, uint32_t access)
{
	enum ibv_wc_status status = IBV_WC_SUCCESS;
	uint64_t room = 0;

	for (uint32_t i = 0; i < list->count && room < length; room += list->sges[i++].length)
		if (list->sges[i].length && !sge_memory(regions, list->pd, &list->sges[i], access))
			status = IBV_WC_LOC_PROT_ERR;
	return room < length ? IBV_WC_LOC_LEN_ERR : status;
}

static bool copy(const struct regions *regions, const struct scatter_list *list, uint64_t offset,
		 uint8_t *bytes, uint64_t length, bool to_list)
{
	for (const struct ibv_sge *sge = list->sges; length; sge++) {
		uint8_t *memory;
		uint64_t part;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		memory = sge_memory(regions, list->pd, sge, to_list ? IBV_ACCESS_LOCAL_WRITE : 0);
		part = XR_MIN(length, sge->length - offset);
		if (!memory || !(to_list ? guarded_copy(memory + offset, bytes, part)
					 : guarded_copy(bytes, memory + offset, part)))
			return false;
		bytes += part;
		length -= part;
		offset = 0;
	}
	return true;
}

bool scatter(const struct regions *regions, const struct scatter_list *list, uint64_t offset,
	     const void *bytes, uint64_t length)
{
	return copy(regions, list, offset, (uint8_t *)bytes, length, true);
}

bool gather(const struct regions *regions, const struct scatter_list *list, uint64_t offset,
	    void *bytes, uint64_t length)
{
	return copy(regions, list, offset, bytes, length, false);
}

struct parked *parked_create(const struct scatter_list *list, uint32_t offset, uint32_t length)
{
	const size_t list_size = list->count * sizeof(*list->sges);
	struct parked *parked = malloc(sizeof(*parked) + list_size + length);

	if (!parked)
		return NULL;
	*parked = (struct parked){ *list, offset, length, (uint8_t *)(parked + 1) + list_size };
	parked->list.sges = memcpy(parked + 1, list->sges, list_size);
	return parked;
}

enum ibv_wc_status parked_deliver(const struct regions *regions, struct parked *parked)
{
	bool written =
		scatter(regions, &parked->list, parked->offset, parked->bytes, parked->length);

	free(parked);
	return written ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR;
}
