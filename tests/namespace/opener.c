// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finds its verbs as NCCL does: opener LIBIBVERBS LIBRDMACM. Linked against neither. */
#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include <rdma/rdma_cma.h>

#define VERB(function) ((typeof(&(function)))dlvsym(verbs, #function, "IBVERBS_1.1"))
#define CM(function) ((typeof(&(function)))dlsym(rdmacm, #function))

static const char *file_of(const void *function)
{
	Dl_info info;

	assert(dladdr(function, &info));
	return basename(info.dli_fname);
}

int main(int argc, char **argv)
{
	void *verbs = dlopen(argv[1], RTLD_NOW), *rdmacm = dlopen(argv[2], RTLD_NOW);
	struct ibv_context *context;
	struct ibv_device **list;
	int count;

	assert(argc == 3 && verbs && rdmacm);
	list = VERB(ibv_get_device_list)(&count);
	assert(count == 1);
	context = VERB(ibv_open_device)(list[0]);
	assert(context && !VERB(ibv_dealloc_pd)(VERB(ibv_alloc_pd)(context)));
	printf("verbs: %s\n", VERB(ibv_get_device_name)(list[0]));
	printf("rdmacm: %s\n", CM(rdma_get_devices)(NULL)[0]->device->name);

	printf("old version: %s\n", file_of(dlvsym(verbs, "ibv_alloc_pd", "IBVERBS_1.0")));
	printf("next: %s\n", file_of(dlsym(RTLD_NEXT, "ibv_alloc_pd")));
	assert(!dlerror());
	assert(!dlvsym(verbs, "ibv_alloc_pd", "IBVERBS_0.9") && dlerror());
	assert(!dlsym(dlopen("libm.so.6", RTLD_NOW), "ibv_alloc_pd") && dlerror());
	return 0;
}
