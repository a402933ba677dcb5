// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "network.h"
#include "rc/completer.h"

#define PICK(...)                                                                                  \
	((const uint32_t[]){ __VA_ARGS__ })[below(XR_ARRAY_SIZE(((int[]){ __VA_ARGS__ })))]
#define LONGEST_BURST 40
#define LONGEST_STEP (200 * MICROSECOND)
/* Bad luck must not use up the retries: only a fault in the nodes may. */
#define RETRIES_BEFORE_MERCY 5

void network_start(struct network *network, enum xr_service service)
{
	const struct ibv_qp_attr attributes = {
		.path_mtu = IBV_MTU_256 + below(5),
		.sq_psn = one_in(2) ? XR_24_BITS - below(300) : random_bits(24),
		.qp_access_flags = REMOTE_ACCESS,
		.max_rd_atomic = PICK(0, 1, 2, 16, MAX_READS),
		.max_dest_rd_atomic = MAX_READS,
		.min_rnr_timer = 1 + below(18),
		.timeout = 12 + below(4),
		.retry_cnt = 7,
		.rnr_retry = RNR_FOREVER,
	};

	nodes_connect(&network->nodes[0], &network->nodes[1], service, &attributes);
	network->nodes[0].bundle = network->nodes[1].bundle = PICK(1, 1, 3, 1000);
	network->weather = (struct weather){
		.loss = PICK(0, 0, 4, 10, 50, 500),
		.duplication = PICK(0, 0, 5, 100),
		.reordering = PICK(0, 0, 5, 100),
		.marks = PICK(0, 0, 2, 100),
		.delay = PICK(1, 20, 300, 3000) * MICROSECOND,
		.detour = PICK(10, 500, 5000) * MICROSECOND,
	};
	network->now = SECOND;
	network->on_loss = NULL;
	TAILQ_INIT(&network->frames);
}

static struct frame *take_first(struct network *network)
{
	struct frame *frame = TAILQ_FIRST(&network->frames);

	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow the list's links. */
	TAILQ_REMOVE(&network->frames, frame, on_network);
	return frame;
}

void network_free(struct network *network)
{
	while (!TAILQ_EMPTY(&network->frames))
		free(take_first(network));
	node_free(&network->nodes[0]);
	node_free(&network->nodes[1]);
}

static void launch(struct network *network, struct frame *frame, bool takes_detour)
{
	struct frame *before = TAILQ_LAST(&network->frames, frames);

	frame->is_marked = one_in(network->weather.marks);
	frame->arrives_at = network->now + network->weather.delay +
			    (takes_detour ? below(network->weather.detour) : 0);
	while (before && before->arrives_at > frame->arrives_at)
		before = TAILQ_PREV(before, frames, on_network);
	if (before)
		TAILQ_INSERT_AFTER(&network->frames, before, frame, on_network);
	else
		TAILQ_INSERT_HEAD(&network->frames, frame, on_network);
}

static void carry(struct network *network, struct frame *frame)
{
	const struct weather *weather = &network->weather;
	const bool has_mercy =
		XR_MAX(network->nodes[0].endpoint.requester.retries,
		       network->nodes[1].endpoint.requester.retries) >= RETRIES_BEFORE_MERCY;

	if (one_in(weather->duplication))
		launch(network, frame_copy(frame, frame->length), true);
	if (has_mercy || !one_in(weather->loss)) {
		launch(network, frame, !has_mercy && one_in(weather->reordering));
		return;
	}
	if (network->on_loss)
		network->on_loss(frame);
	free(frame);
}

/* Returns when it next has something to do. */
static uint64_t give_turn(struct network *network, struct node *node)
{
	completer_expire(&node->endpoint, network->now);
	for (uint32_t left = 1 + below(LONGEST_BURST); left; left--) {
		struct frame *frame = node_transmit(node, network->now);

		if (!frame)
			return completer_deadline(&node->endpoint) ?: UINT64_MAX;
		carry(network, frame);
	}
	return network->now + MICROSECOND;
}

/* With nothing lost, a timer that has to run out would hide a stall. */
static void expect_no_stall(const struct network *network)
{
	const struct weather *weather = &network->weather;

	if (weather->loss || weather->duplication || weather->reordering)
		return;
	for (const struct node *node = network->nodes; node < network->nodes + 2; node++)
		assert_int_equal(completer_deadline(&node->endpoint),
				 node->endpoint.requester.rnr_until);
}

bool network_step(struct network *network)
{
	uint64_t next = give_turn(network, &network->nodes[0]);
	const uint64_t other = give_turn(network, &network->nodes[1]);

	next = XR_MIN(next, other);
	if (!TAILQ_EMPTY(&network->frames))
		next = XR_MIN(next, TAILQ_FIRST(&network->frames)->arrives_at);
	else
		expect_no_stall(network);
	if (next == UINT64_MAX)
		return false;
	/* A thread that comes late finds several frames. */
	network->now = XR_MAX(next, network->now) + (one_in(8) ? below(LONGEST_STEP) : 0);
	while (!TAILQ_EMPTY(&network->frames) &&
	       TAILQ_FIRST(&network->frames)->arrives_at <= network->now) {
		struct frame *frame = take_first(network);

		node_receive(frame->to, frame, network->now);
		free(frame);
	}
	return true;
}
