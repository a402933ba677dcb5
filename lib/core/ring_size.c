// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "core/progress.h"
#include "core/ring_size.h"

/* Beyond this a context's further QPs share its lanes, and leave their user's quota to others. */
#define CONTEXT_BLOCKS (XR_USER_RING_BLOCKS / 4)

/*
 * Room for what as many QPs of a peer's lane can have in flight. They share that lane's window, and
 * each may always send one packet; those that began while others were idle have more than their
 * share.
 */
static uint64_t messages_for_connections(uint32_t count, uint32_t mtu)
{
	const uint64_t windows = count ? 2 + __builtin_ctz(power_of_two_above(count + 1) / 2) : 0;

	return windows * QP_WINDOW_BYTES / (mtu + XR_CACHE_LINE) + count / 2 * 2;
}

static uint32_t blocks_wanted(struct engine *engine, uint32_t more_messages)
{
	ENGINE_LOCKED(engine);
	LOCKED(&engine->context->mutex);
	const uint32_t mtu = engine->context->port.mtu;

	return ring_blocks_for(engine->ring_messages + more_messages +
				       messages_for_connections(engine->connections, mtu),
			       mtu);
}

/* Leaves the old one in *ring. */
static void exchange_ring(struct engine *engine, struct ring *ring)
{
	ENGINE_LOCKED(engine);
	struct ring old;

	engine_drain(engine);
	old = engine->lane.ring;
	engine->lane.ring = *ring;
	*ring = old;
	/* Hints for the new ring may have been taken while it was out of sight. */
	engine_drain(engine);
}

/* A smaller ring only drops sooner when left unpolled, so if the service has none, any will do. */
static int grow(struct engine *engine, uint32_t more_messages, typeof(connection_call) *ask)
{
	const uint32_t wanted = blocks_wanted(engine, more_messages);
	uint32_t blocks = XR_MAX(wanted, engine->blocks_in_doubt);
	int error = 0;

	for (; blocks > engine->lane.ring.blocks; blocks /= 2) {
		struct ring ring;

		if (ring_reserve(&ring, blocks))
			return ENOMEM;
		error = ring_obtain(&ring, &engine->lane.connection, ask);
		if (!error)
			exchange_ring(engine, &ring);
		ring_unmap(&ring);
		engine->blocks_in_doubt = error == ECONNRESET ? blocks : 0;
		if (engine->blocks_in_doubt)
			engine_queue_work(engine, WORK_GROW_RING);
		if (error != ENOMEM)
			break;
	}
	if (error != ENOTRECOVERABLE)
		return engine->lane.ring.memory ? 0 : error;
	engine_queue_work(engine, WORK_LOSE_PORT);
	return EIO;
}

int ring_prepare(struct engine *engine, uint32_t messages)
{
	uint32_t blocks = blocks_wanted(engine, messages);

	if (engine->lane.ring.memory)
		return 0;
	FOR_EACH_ENGINE(each, engine->context, all_engines(engine->context))
		blocks += each->lane.ring.blocks;
	return blocks > CONTEXT_BLOCKS ? ENOMEM : grow(engine, messages, connection_call);
}

int ring_make_room(struct engine *engine, struct receive_queue *queue)
{
	const uint32_t more = !queue || queue->has_ring_space ? 0 : queue->max_wr;
	int error = grow(engine, more, connection_call);
	ENGINE_LOCKED(engine);

	if (error || !queue)
		return error;
	engine->ring_messages += more;
	queue->has_ring_space = true;
	return 0;
}

void ring_catch_up(struct engine *engine)
{
	grow(engine, 0, connection_call_once);
}
