// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * librdmacm's calls that create, bind and destroy an id. The TCP and UDP port spaces on xroce's
 * devices are ours; all else is left to the real librdmacm, by way of the id's twin.
 */
#include "api/rdma_channel.h"
#include "cm/bind.h"
#include "cm/lifecycle.h"
#include "cm/resolve.h"

static int create_real(struct rdma_event_channel *given, struct rdma_cm_id **rdma, void *context,
		       enum rdma_port_space space)
{
	struct event_channel *channel = event_channel_find(given);

	if (channel && !channel->real)
		return ENODEV;
	given = channel ? channel->real : given;
	return REAL_WITH_CHANNEL(rdma_create_id, given, rdma, context, space) ? errno : 0;
}

int rdma_create_id(struct rdma_event_channel *given, struct rdma_cm_id **rdma, void *context,
		   enum rdma_port_space space)
{
	struct event_channel *channel = event_channel_find(given);
	struct rdma_cm_id *twin = NULL;
	struct id *id;
	int error;
	NO_CANCEL;

	if (!our_space(space) || (given && !channel))
		return fail_negative(explain_absence(create_real(given, rdma, context, space)));
	if (create_real(given, &twin, context, space))
		twin = NULL;
	id = id_new(&cm_host, our_space(space), channel, context, twin);
	if (id) {
		*rdma = id->source.rdma;
		return 0;
	}
	error = errno;
	if (twin)
		REAL(rdma_destroy_id)(twin);
	return fail_negative(error);
}

/* Its twin, if it has one, lives on. */
static void release(struct id *id)
{
	NO_CANCEL;

	drop_last_event(id->source.rdma);
	cm_destroy(id);
}

int rdma_destroy_id(struct rdma_cm_id *rdma)
{
	OUR_ID_OR_REAL(rdma_destroy_id, rdma);
	const bool twin = id_has_twin(id);
	NO_CANCEL;

	release(id);
	return twin ? REAL(rdma_destroy_id)(rdma) : 0;
}

static int migrate_real(struct rdma_cm_id *rdma, struct rdma_event_channel *given)
{
	struct event_channel *channel = event_channel_find(given);

	if (channel && !channel->real)
		return ENODEV;
	given = channel ? channel->real : given;
	return REAL_WITH_CHANNEL(rdma_migrate_id, rdma, given) ? errno : 0;
}

static int migrate_twin(struct id *id, struct rdma_event_channel *given)
{
	struct rdma_cm_id *rdma = id->source.rdma;
	struct rdma_event_channel *shown = rdma->channel;
	int error;

	rdma->channel = id->twin.channel;
	error = migrate_real(rdma, given);
	id->twin.channel = rdma->channel;
	if (error)
		rdma->channel = shown;
	return error;
}

int rdma_migrate_id(struct rdma_cm_id *rdma, struct rdma_event_channel *given)
{
	struct event_channel *channel = event_channel_find(given);
	struct id *id = id_find(rdma);
	NO_CANCEL;

	if (!id)
		return fail_negative(migrate_real(rdma, given));
	if (given ? !channel : id->synchronous)
		return fail_negative(EINVAL);
	drop_last_event(rdma);
	return fail_negative((id_has_twin(id) ? migrate_twin(id, given) : 0)
				     ?: cm_migrate(id, channel));
}

int rdma_set_option(struct rdma_cm_id *rdma, int level, int name, void *value, size_t length)
{
	OUR_ID_OR_REAL(rdma_set_option, rdma, level, name, value, length);
	NO_CANCEL;

	if (id_has_twin(id) && !id->device &&
	    REAL(rdma_set_option)(rdma, level, name, value, length))
		return -1;
	return fail_negative(cm_set_option(id, level, name, value, length));
}

static bool is_for_twin(const struct id *id, int error)
{
	return id_has_twin(id) && !id->device && (error == ENODEV || error == EAFNOSUPPORT);
}

/* Keeps the kernel from giving the port to another. It fails where it has no device. */
static void bind_twin(struct id *id)
{
	struct rdma_cm_id *rdma = id->source.rdma;
	const struct rdma_cm_id shown = *rdma;
	struct sockaddr_storage address = shown.route.addr.src_storage;

	rdma->channel = id->twin.channel;
	id->twin.is_bound = !REAL(rdma_bind_addr)(rdma, (struct sockaddr *)&address);
	*rdma = shown;
}

int rdma_bind_addr(struct rdma_cm_id *rdma, struct sockaddr *address)
{
	OUR_ID_OR_REAL(rdma_bind_addr, rdma, address);
	NO_CANCEL;
	int error = cm_bind(id, address);

	if (is_for_twin(id, error)) {
		release(id);
		return REAL(rdma_bind_addr)(rdma, address);
	}
	if (!error && id_has_twin(id))
		bind_twin(id);
	return fail_negative(error);
}

static bool is_idle(struct id *id)
{
	LOCKED(&id->mutex);

	return id->state == ID_IDLE;
}

int rdma_resolve_addr(struct rdma_cm_id *rdma, struct sockaddr *from, struct sockaddr *to,
		      int timeout_ms)
{
	struct id *id = id_find(rdma);
	int error;

	if (id && is_idle(id) && from && from->sa_family) {
		if (rdma_bind_addr(rdma, from))
			return -1;
		from = NULL;
		id = id_find(rdma);
	}
	if (!id)
		return REAL(rdma_resolve_addr)(rdma, from, to, timeout_ms);
	error = UNCANCELLED(cm_resolve_address(id, to, timeout_ms, id_has_twin(id)));
	if (!is_for_twin(id, error))
		return conclude(id, error);
	release(id);
	return REAL(rdma_resolve_addr)(rdma, NULL, to, timeout_ms);
}

int rdma_resolve_route(struct rdma_cm_id *rdma, int timeout_ms)
{
	OUR_ID_OR_REAL(rdma_resolve_route, rdma, timeout_ms);

	return conclude(id, UNCANCELLED(cm_resolve_route(id)));
}

int rdma_listen(struct rdma_cm_id *rdma, int backlog)
{
	struct sockaddr_in any = { .sin_family = AF_INET };
	struct id *id = id_find(rdma);
	NO_CANCEL;

	if (id && is_idle(id)) {
		if (rdma_bind_addr(rdma, (struct sockaddr *)&any))
			return -1;
		id = id_find(rdma);
	}
	if (!id)
		return REAL(rdma_listen)(rdma, backlog);
	/* "Any address" includes the real devices', whose requests use the same channel. */
	if (id->twin.is_bound && !id->device && !id->synchronous &&
	    REAL(rdma_listen)(rdma, backlog))
		return -1;
	return fail_negative(cm_listen(id, backlog));
}
