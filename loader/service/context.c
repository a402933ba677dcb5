/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <stdlib.h>

#include <bpf/bpf.h>

#include <xroce/abi/ring.h>

#include "process.h"
#include "random.h"
#include "service/ah.h"
#include "service/cm.h"
#include "service/context.h"
#include "service/group.h"
#include "service/qp.h"
#include "service/ring.h"
#include "service/service.h"
#include "service/user.h"

/* Lanes only make a program faster, so they are granted only while a port is this empty. */
#define LANES_UP_TO (XR_PORT_CONTEXTS / 4)

static enum resource resource_of(__u32 parent_tap)
{
	return parent_tap ? LANES : CONTEXTS;
}

/* Passes the program's end. The service never blocks on its own. */
static int open_events(struct context *context, struct exchange *exchange)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair))
		return -errno;
	shutdown(pair[0], SHUT_RD);
	context->events = pair[0];
	pass(exchange, pair[1]);
	return 0;
}

/* Runs without the lock, and passes enum xr_context_descriptor. */
static int assemble(struct service *service, __u32 number, uid_t uid, struct exchange *exchange)
{
	struct context *context = &service->contexts[number];
	int error = open_events(context, exchange);
	int ring =
		error ?: send_ring_create(service, number, uid, resource_of(context->parent_tap));

	if (ring < 0)
		return ring;
	pass(exchange, ring);
	error = tap_create(&context->tap, context->tap.ifindex, service->sender.doorbell_program);
	return error ?: pass_copy(exchange, context->tap.fd) ?: pass_copy(exchange, context->tap.link);
}

/* Lets go of the lock meanwhile. The user pays for indices in the maps until they are free. */
static void dismantle(struct service *service, __u32 number, struct user *user)
{
	struct context *context = &service->contexts[number];
	struct tap tap = context->tap, train_tap = context->train_tap;

	if (context->events >= 0)
		close(context->events);
	pthread_mutex_unlock(&service->lock);
	rings_remove(service, number);
	pthread_mutex_lock(&service->lock);
	FOR_EACH_BIT(channel, context->channels)
		user->holds[CHANNELS]--;
	user->holds[resource_of(context->parent_tap)]--;
	user->holds[CLOSED_TAPS]++;
	bitmap_clear(service->context_indices, number);
	pthread_mutex_unlock(&service->lock);
	tap_destroy(&tap);
	if (train_tap.ifindex)
		tap_destroy(&train_tap);
	pthread_mutex_lock(&service->lock);
	user->holds[CLOSED_TAPS]--;
	user_put(user);
	pthread_cond_broadcast(&service->tap_deleted);
}

int context_reserve(struct service *service)
{
	const __u32 rounds = XR_TRAIN_TAP_BIT / XR_PORT_CONTEXTS - 1;
	int number = bitmap_take(service->context_indices, XR_PORT_CONTEXTS);
	struct xr_port *port = service->state.port;

	if (number < 0)
		return number;
	service->contexts[number] =
		(struct context){ .tap = { .fd = -1, .link = -1 }, .events = -1 };
	/* It names the context, and is new each time: old taps may still be held. */
	service->contexts[number].tap.ifindex =
		(int)((1 + port->taps_made++ % rounds) * XR_PORT_CONTEXTS + number);
	port->last_context = XR_MAX(port->last_context, (__u32)number);
	return number;
}

struct xr_context_claim context_publish(struct service *service, __u32 number, uid_t uid, pid_t pid)
{
	struct xr_context_claim claim = { .context = number, .ring_version = XR_RING_VERSION };
	struct xr_context *record = &service->state.contexts[number];
	const struct context *context = &service->contexts[number];

	*record = (struct xr_context){
		.link_id = tap_link_id(&context->tap),
		.uid = uid,
		.pid = pid,
		.ring_version = XR_RING_VERSION,
		.control_version =
			context->parent_tap ? XR_LANE_CONTROL_VERSION : XR_CONTROL_VERSION,
	};
	process_command(pid, record->command);
	random_fill(record->secret, sizeof(record->secret));
	memcpy(claim.secret, record->secret, sizeof(claim.secret));
	if (context->parent_tap)
		service->state.lanes[number] =
			(struct xr_lane){ context->tap.ifindex, context->parent_tap };
	__atomic_store_n(&record->tap_ifindex, context->tap.ifindex, __ATOMIC_RELEASE);
	return claim;
}

/* Lets go of the lock meanwhile. */
static int create(struct service *service, struct client *client, struct user *user,
		  __u32 parent_tap, struct exchange *exchange)
{
	int number, error;

	if (user_charge(user, resource_of(parent_tap), 1))
		return -ENOMEM;
	number = context_reserve(service);
	if (number < 0) {
		user->holds[resource_of(parent_tap)]--;
		return number;
	}
	service->contexts[number].parent_tap = parent_tap;

	pthread_mutex_unlock(&service->lock);
	error = assemble(service, number, user->uid, exchange);
	pthread_mutex_lock(&service->lock);
	if (error) {
		dismantle(service, number, user);
		return error;
	}
	service->contexts[number].user = user;
	client->context = number;
	exchange->result.claim =
		context_publish(service, number, client->peer.uid, client->peer.pid);
	return 0;
}

static bool may_open(const struct service *service, const struct client *client)
{
	gid_t wanted = service->state.port->config.group, *groups;
	socklen_t size = 0;
	bool member = false;

	if (wanted == XR_ANY_GROUP || client->peer.uid == 0 || client->peer.gid == wanted)
		return true;
	getsockopt(client->socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
	groups = size ? malloc(size) : NULL;
	if (groups && !getsockopt(client->socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size))
		for (size_t i = 0; i < size / sizeof(*groups); i++)
			member |= groups[i] == wanted;
	free(groups);
	return member;
}

static int check_open(const struct client *client, const struct xr_context_claim *claim)
{
	if (client->context)
		return -EISCONN;
	return claim->ring_version == XR_RING_VERSION ? 0 : -EPROTONOSUPPORT;
}

/* Making a tap is quicker than deleting one, so opening and closing in a loop must slow down. */
static bool has_too_many_closed_taps(const struct user *user)
{
	return user->holds[CLOSED_TAPS] >= user_quota(CLOSED_TAPS);
}

int context_open(struct service *service, struct client *client, struct exchange *exchange)
{
	int error = check_open(client, &exchange->arguments.claim);

	if (error)
		return error;
	if (!may_open(service, client))
		return -EACCES;
	while (has_too_many_closed_taps(client->user))
		service_wait(service, &service->tap_deleted, INT64_MAX);
	return create(service, client, client->user, 0, exchange);
}

/* The index of the live context that has this secret, or 0. */
static __u32 claimed(const struct service *service, const struct xr_context_claim *claim)
{
	__u32 number = claim->context % XR_PORT_CONTEXTS;
	__u8 difference = 0;

	for (size_t i = 0; i < sizeof(claim->secret); i++)
		difference |= claim->secret[i] ^ service->state.contexts[number].secret[i];
	return !difference && service->contexts[number].user ? number : 0;
}

static bool has_room_for_lane(const struct service *service, __u32 parent_tap)
{
	unsigned int taken = 0, lanes = 1;

	FOR_EACH_BIT(number, service->context_indices) {
		taken++;
		lanes += service->contexts[number].parent_tap == parent_tap;
	}
	return taken < LANES_UP_TO && lanes < XR_CONTEXT_LANES;
}

/* A lane belongs to its parent's user, whoever the program has become since. */
int context_open_lane(struct service *service, struct client *client, struct exchange *exchange)
{
	__u32 number = claimed(service, &exchange->arguments.claim);
	__u32 tap = service->state.contexts[number].tap_ifindex;
	const struct context *parent = &service->contexts[number];
	int error = check_open(client, &exchange->arguments.claim);

	if (error)
		return error;
	if (!number)
		return -ENOENT;
	if (parent->parent_tap)
		return -EINVAL;
	if (!has_room_for_lane(service, tap) || has_too_many_closed_taps(parent->user))
		return -ENOMEM;
	return create(service, client, parent->user, tap, exchange);
}

int context_resume(struct service *service, struct client *client, struct exchange *exchange)
{
	__u32 number = claimed(service, &exchange->arguments.claim);
	struct context *context = &service->contexts[number];
	int error;

	if (client->context)
		return -EISCONN;
	if (!number || context->events >= 0)
		return -ENOENT;
	error = open_events(context, exchange);
	if (!error)
		client->context = number;
	return error;
}

/* The program shares the tap's flags, so this goes by its length to take the generic path. */
void context_ring_last(const struct service *service, __u32 number)
{
	const union {
		struct xr_doorbell doorbell;
		__u8 bytes[XR_MAX_PAYLOAD];
	} frame = { { .version = XR_RING_VERSION, .operation = XR_DOORBELL_LAST } };
	const int tap = service->contexts[number].tap.fd;

	if (tap >= 0 &&
	    service->state.contexts[number].control_version == XR_CONNECTED_CONTROL_VERSION)
		(void)!write(tap, &frame, sizeof(frame));
}

void context_close(struct service *service, __u32 number)
{
	struct xr_context *record = &service->state.contexts[number];
	struct context *context = &service->contexts[number];
	struct user *user = context->user;

	cm_release(service, number);
	groups_release(service, number);
	qps_release(service, number);
	ahs_release(service, number);
	user->holds[RING_BLOCKS] -= record->ring_blocks;
	context->user = NULL;
	XR_WRITE_ONCE(record->tap_ifindex, 0);
	*record = (struct xr_context){};
	dismantle(service, number, user);
}

void contexts_adopt(struct service *service)
{
	bitmap_set(service->context_indices, 0);
	for (__u32 number = 1; number < XR_PORT_CONTEXTS; number++) {
		struct xr_context *record = &service->state.contexts[number];
		struct context *context = &service->contexts[number];

		if (!state_has_program(&service->state, number)) {
			record->tap_ifindex = 0;
			continue;
		}
		bitmap_set(service->context_indices, number);
		*context = (struct context){
			.user = user_get(&service->users, record->uid),
			.parent_tap = state_parent_tap(&service->state, number),
			.tap = { .fd = -1, .link = bpf_link_get_fd_by_id(record->link_id) },
			.events = -1,
		};
		context->user->holds[resource_of(context->parent_tap)]++;
		context->user->holds[RING_BLOCKS] += record->ring_blocks;
		/* A tap that cannot be moved is gone, or must go: it is reaped with the orphans. */
		if (bpf_link_update(context->tap.link, service->sender.doorbell_program, NULL))
			tap_destroy(&context->tap);
	}
	rings_adopt(service);
	qps_adopt(service);
	ahs_adopt(service);
	groups_adopt(service);
}

enum orphans contexts_reap_orphan(struct service *service)
{
	enum orphans found = NO_ORPHANS;

	FOR_EACH_BIT(number, service->context_indices) {
		const struct context *context = &service->contexts[number];

		if (!context->user || context->events >= 0)
			continue;
		if (!tap_exists(&context->tap)) {
			context_close(service, number);
			return ORPHAN_REAPED;
		}
		found = LIVE_ORPHANS;
	}
	return found;
}
