// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <sys/mman.h>

#include "core/engine.h"
#include "core/memory.h"
#include "os/log.h"

#define NEEDS_LOCAL_WRITE (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define CHECKED_ACCESS (IBV_ACCESS_LOCAL_WRITE | NEEDS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ)
#define KNOWN_ACCESS                                                                               \
	(CHECKED_ACCESS | IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED | IBV_ACCESS_HUGETLB |        \
	 IBV_ACCESS_OPTIONAL_RANGE)

struct ibv_pd *pd_create(struct context *context)
{
	LOCKED(&context->mutex);
	struct pd *pd = context->pd_count < MAX_PDS ? calloc(1, sizeof(*pd)) : NULL;

	if (!pd)
		return fail_null(ENOMEM);
	pd->ibv = (struct ibv_pd){ &context->verbs.context, context->pd_count++ };
	return &pd->ibv;
}

int pd_destroy(struct ibv_pd *pd)
{
	struct context *context = to_context(pd->context);
	LOCKED(&context->mutex);

	if (to_pd(pd)->users)
		return EBUSY;
	context->pd_count--;
	free(pd);
	return 0;
}

/* Faulting the pages in finds a bad range now, as pinning would, and not in a later copy. */
static int check_memory(void *address, size_t length, unsigned int access)
{
	size_t lead = (uintptr_t)address % getpagesize();
	int advice = access & IBV_ACCESS_LOCAL_WRITE ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;

	if (access & IBV_ACCESS_ON_DEMAND)
		return unsupported("on-demand paging");
	if (access & ~KNOWN_ACCESS ||
	    (access & NEEDS_LOCAL_WRITE && !(access & IBV_ACCESS_LOCAL_WRITE)))
		return EINVAL;
	if ((uintptr_t)address + length < length)
		return EINVAL;
	return length && madvise((char *)address - lead, lead + length, advice) ? EFAULT : 0;
}

struct ibv_mr *mr_create(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
			 unsigned int access)
{
	struct context *context = to_context(pd->context);
	const struct region region = {
		.access = access & CHECKED_ACCESS,
		.pd = pd,
		.iova = access & IBV_ACCESS_ZERO_BASED ? 0 : iova,
		.length = length,
		.memory = address,
	};
	struct ibv_mr *mr;
	uint32_t key;

	if (fail(check_memory(address, length, access)))
		return NULL;
	mr = malloc(sizeof(*mr));
	LOCKED(&context->mutex);
	key = mr ? regions_add(&context->regions, &region) : 0;
	if (!key) {
		free(mr);
		return fail_null(ENOMEM);
	}
	to_pd(pd)->users++;
	*mr = (struct ibv_mr){
		pd->context, pd, address, length, region_index(&context->regions, key), key, key
	};
	return mr;
}

void mr_destroy(struct ibv_mr *mr)
{
	struct context *context = to_context(mr->context);

	regions_revoke(&context->regions, mr->handle);
	/* Waits out the copies that are under way. */
	FOR_EACH_ENGINE(engine, context, all_engines(context)) {
		ENGINE_LOCKED(engine);
	}
	LOCKED(&context->mutex);
	regions_free(&context->regions, mr->handle);
	to_pd(mr->pd)->users--;
	free(mr);
}
