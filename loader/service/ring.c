/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <sys/mman.h>

#include <bpf/bpf.h>

#include <xroce/abi/ring.h>

#include "service/ledger.h"
#include "service/ring.h"
#include "service/service.h"
#include "service/user.h"

#define CAPTURE_BYTES (16 << 20)

static int create_array(const char *name, __u32 value_size, __u32 count, __u32 flags)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE | flags);

	return bpf_map_create(BPF_MAP_TYPE_ARRAY, name, sizeof(__u32), value_size, count, &options);
}

/* Returns inner, or closes it and returns an errno. Passes an errno in inner through. */
static int install(struct service *service, enum xr_map outer, const void *key, int inner)
{
	int error = inner < 0 ? 0 : bpf_map_update_elem(service->state.fd[outer], key, &inner, 0);

	if (error)
		close(inner);
	return error ?: inner;
}

int send_ring_create(struct service *service, __u32 context, uid_t uid, enum resource resource)
{
	int ring = create_array("xr_send_ring", sizeof(struct xr_send_ring), 1, 0);

	ring = ledger_charge(service->ledger, ring, uid, resource, 1);
	return install(service, XR_MAP_send_rings, &context, ring);
}

static int create_recv_ring(__u32 blocks)
{
	int fd = create_array("xr_recv_ring", sizeof(struct xr_block), blocks, BPF_F_INNER_MAP);
	struct xr_block *first;

	if (fd < 0)
		return fd;
	first = mmap(NULL, offsetof(struct xr_block, slots), PROT_WRITE, MAP_SHARED, fd, 0);
	if (first == MAP_FAILED) {
		close(fd);
		return -ENOMEM;
	}
	first->blocks = blocks;
	munmap(first, offsetof(struct xr_block, slots));
	return fd;
}

int ring_grow(struct service *service, struct client *client, struct exchange *exchange)
{
	struct xr_context *record = &service->state.contexts[client->context];
	__u32 blocks = exchange->arguments.number, more = blocks - record->ring_blocks;
	struct user *user = service->contexts[client->context].user;
	int ring;

	/* The same size again is a retry of a request whose reply was lost. */
	if (!blocks || blocks < record->ring_blocks || blocks > XR_CONTEXT_RING_BLOCKS ||
	    (blocks & (blocks - 1)))
		return -EINVAL;
	if (user_charge(user, RING_BLOCKS, more))
		return -ENOMEM;
	pthread_mutex_unlock(&service->lock);
	ring = ledger_charge(service->ledger, create_recv_ring(blocks), user->uid, RING_BLOCKS,
			     blocks);
	ring = install(service, XR_MAP_recv_rings, &client->context, ring);
	pthread_mutex_lock(&service->lock);
	if (ring < 0) {
		user->holds[RING_BLOCKS] -= more;
		return ring;
	}
	record->ring_blocks = blocks;
	pass(exchange, ring);
	return 0;
}

static int create_ring_buffer(const char *name, __u32 bytes)
{
	return bpf_map_create(BPF_MAP_TYPE_RINGBUF, name, 0, 0, bytes, NULL);
}

/* Looks first: on Linux 6.1 deleting even an empty entry costs a grace period. */
static void remove_entry(struct service *service, enum xr_map outer, const void *key)
{
	__u32 inner_id;

	if (!bpf_map_lookup_elem(service->state.fd[outer], key, &inner_id))
		bpf_map_delete_elem(service->state.fd[outer], key);
}

int channel_create(struct service *service, struct client *client, struct exchange *exchange)
{
	struct context *context = &service->contexts[client->context];
	struct xr_channel_key key = { .context = client->context };
	int fd;

	if (user_charge(context->user, CHANNELS, 1))
		return -ENOMEM;
	key.channel = bitmap_take(context->channels, XR_USER_CHANNELS);
	pthread_mutex_unlock(&service->lock);
	fd = create_ring_buffer("xr_channel", getpagesize());
	fd = ledger_charge(service->ledger, fd, context->user->uid, CHANNELS, 1);
	fd = install(service, XR_MAP_channels, &key, fd);
	pthread_mutex_lock(&service->lock);
	if (fd < 0) {
		bitmap_clear(context->channels, key.channel);
		context->user->holds[CHANNELS]--;
		return fd == -E2BIG ? -ENOMEM : fd;
	}
	exchange->result.number = key.channel;
	pass(exchange, fd);
	return 0;
}

int channel_destroy(struct service *service, struct client *client, struct exchange *exchange)
{
	struct xr_channel_key key = { client->context, exchange->arguments.number };
	struct context *context = &service->contexts[client->context];

	if (key.channel >= XR_USER_CHANNELS || !bitmap_test(context->channels, key.channel))
		return -EINVAL;
	bitmap_clear(context->channels, key.channel);
	context->user->holds[CHANNELS]--;
	pthread_mutex_unlock(&service->lock);
	remove_entry(service, XR_MAP_channels, &key);
	pthread_mutex_lock(&service->lock);
	return 0;
}

/* Runs without the lock. */
void rings_remove(struct service *service, __u32 context)
{
	remove_entry(service, XR_MAP_send_rings, &context);
	remove_entry(service, XR_MAP_recv_rings, &context);
	FOR_EACH_BIT(channel, service->contexts[context].channels)
		remove_entry(service, XR_MAP_channels,
			     &(struct xr_channel_key){ context, channel });
}

/* Also removes what the last service had half made or half removed. */
void rings_adopt(struct service *service)
{
	int channels = service->state.fd[XR_MAP_channels];
	struct xr_channel_key key, *after = NULL;
	__u32 zero = 0;

	for (; !bpf_map_get_next_key(channels, after, &key); after = &key) {
		struct context *context = &service->contexts[key.context];

		bitmap_set(context->channels, key.channel);
		if (context->user)
			context->user->holds[CHANNELS]++;
	}
	/* On Linux 6.1 even a lookup that finds nothing waits for a grace period. */
	for (__u32 context = 1; context <= service->state.port->last_context; context++)
		if (!service->contexts[context].user)
			rings_remove(service, context);
	service->state.port->capturing = false;
	remove_entry(service, XR_MAP_capture, &zero);
}

int capture_start(struct service *service, struct client *client, struct exchange *exchange)
{
	__u32 zero = 0;
	int fd;

	if (service->capture_taken)
		return -EBUSY;
	service->capture_taken = true;
	pthread_mutex_unlock(&service->lock);
	fd = create_ring_buffer("xr_captured", CAPTURE_BYTES);
	fd = install(service, XR_MAP_capture, &zero, fd);
	pthread_mutex_lock(&service->lock);
	service->capture_taken = client->capturing = service->state.port->capturing = fd >= 0;
	if (fd < 0)
		return fd;
	pass(exchange, fd);
	return 0;
}

/* Holds the lock throughout, so that the next capture waits instead of being refused. */
void capture_stop(struct service *service)
{
	__u32 zero = 0;

	service->capture_taken = service->state.port->capturing = false;
	remove_entry(service, XR_MAP_capture, &zero);
}
