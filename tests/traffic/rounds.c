// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "rounds.h"

#include <poll.h>
#include <stdio.h>

#define CHAIN 14
#define SHIFTS 4096
#define GUARD 8
#define RECEIVE_ID (1ULL << 63)

/*
 * The region has the counter, a source that is the same at both ends, and then slots: for what
 * this end fetches, and two banks for what the peer brings, as that may be a round ahead.
 */
#define COUNTER 0
#define SOURCE sizeof(uint64_t)
#define FETCHED 2
#define BANKS 3

struct work {
	enum ibv_wr_opcode opcode;
	uint32_t length;
	size_t source;
	uint32_t random;
};

static size_t slot_at(const struct plan *plan, unsigned int bank, unsigned int index)
{
	const size_t stride = (plan->longest + 2 * GUARD) & ~(size_t)(GUARD - 1);

	return SOURCE + SHIFTS + stride * (1 + bank * CHAIN + index);
}

static uint64_t scramble(uint64_t value)
{
	value = (value + 1) * 0x9e3779b97f4a7c15;
	value = (value ^ value >> 29) * 0x9e3779b97f4a7c15;
	return value ^ value >> 32;
}

static unsigned int chain_of(const struct plan *plan)
{
	return *plan->operations ? CHAIN : 0;
}

/* The first round has the longest of all. Later ones favour the short, and the edges of packets. */
static struct work work_of(const struct plan *plan, uint64_t round, unsigned int index)
{
	static const enum ibv_wr_opcode opcodes[] = {
		['s'] = IBV_WR_SEND,
		['S'] = IBV_WR_SEND_WITH_IMM,
		['w'] = IBV_WR_RDMA_WRITE,
		['W'] = IBV_WR_RDMA_WRITE_WITH_IMM,
		['r'] = IBV_WR_RDMA_READ,
		['a'] = IBV_WR_ATOMIC_FETCH_AND_ADD,
		['c'] = IBV_WR_ATOMIC_CMP_AND_SWP,
	};
	const uint64_t bits = scramble((round * CHAIN + index) * 2 + plan->seed);
	const size_t kinds = strlen(plan->operations);
	const uint32_t random = bits >> 32;
	const uint32_t lengths[] = { random % 70, random % 5000,
				     (random % 9 + 1) * 1024 - 1 + bits / 4 % 3, random };
	struct work work = { opcodes[(int)plan->operations[index % kinds]],
			     lengths[bits % 4] % (plan->longest + 1), SOURCE + bits / 16 % SHIFTS,
			     random };

	if (!round && index < kinds)
		work.length = plan->longest;
	if (work.opcode > IBV_WR_RDMA_READ)
		work.length = sizeof(uint64_t);
	return work;
}

static bool takes_receive(const struct work *work)
{
	return work->opcode != IBV_WR_RDMA_WRITE && work->opcode < IBV_WR_RDMA_READ;
}

/* Half of the comparisons fail. */
static uint64_t counter_after(const struct work *work, uint64_t counter)
{
	if (work->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		return counter + scramble(work->random);
	return work->opcode == IBV_WR_ATOMIC_CMP_AND_SWP && work->random % 2 == 0
		       ? scramble(work->random)
		       : counter;
}

void rounds_open(struct rounds *rounds, struct ibv_context *context, enum ibv_qp_type type)
{
	struct connection *connection = &rounds->connection;
	struct plan *plan = &rounds->own;

	*connection = connection_open(context, type, slot_at(plan, BANKS, 0));
	for (size_t at = SOURCE; at < slot_at(plan, 0, 0); at++)
		connection->memory[at] = scramble(at) | 1;
	plan->address = (uintptr_t)connection->memory;
	plan->key = connection->key;
}

static void post_receives_for(struct rounds *rounds, uint64_t round)
{
	for (unsigned int i = 0; i < chain_of(&rounds->peers); i++) {
		const struct work work = work_of(&rounds->peers, round, i);

		if (takes_receive(&work))
			connection_post_receive(&rounds->connection, RECEIVE_ID | i,
						slot_at(&rounds->own, round % 2, i),
						rounds->own.longest + 1);
	}
	connection_post_receive(&rounds->connection, RECEIVE_ID | chain_of(&rounds->peers),
				slot_at(&rounds->own, FETCHED, 0), 1);
}

void rounds_post_receives(struct rounds *rounds)
{
	post_receives_for(rounds, 0);
}

static void describe(const struct rounds *rounds, unsigned int index, uint64_t *counter,
		     struct ibv_send_wr *wr)
{
	const struct work work = work_of(&rounds->own, rounds->number, index);
	const bool fetches = work.opcode >= IBV_WR_RDMA_READ;
	const struct plan *own = &rounds->own, *peers = &rounds->peers;

	*wr->sg_list = (struct ibv_sge){ own->address + (fetches ? slot_at(own, FETCHED, index)
								 : work.source),
					 work.length, rounds->connection.mr->lkey };
	wr->num_sge = !!work.length;
	wr->opcode = work.opcode;
	wr->imm_data = work.random;
	wr->wr.rdma.rkey = peers->key;
	wr->wr.rdma.remote_addr =
		peers->address +
		(fetches ? work.source : slot_at(peers, rounds->number % 2, index));
	if (work.opcode <= IBV_WR_RDMA_READ)
		return;
	wr->wr.atomic.remote_addr = peers->address + COUNTER;
	wr->wr.atomic.rkey = peers->key;
	wr->wr.atomic.swap = scramble(work.random);
	wr->wr.atomic.compare_add = work.opcode == IBV_WR_ATOMIC_CMP_AND_SWP
					    ? *counter + work.random % 2
					    : scramble(work.random);
	*counter = counter_after(&work, *counter);
}

static void post_chain(const struct rounds *rounds, bool is_last)
{
	const unsigned int count = chain_of(&rounds->own);
	uint64_t counter = rounds->peers_counter;
	struct ibv_send_wr chain[CHAIN + 1], *bad;
	struct ibv_sge sges[CHAIN];

	for (unsigned int i = 0; i < count; i++) {
		chain[i] = (struct ibv_send_wr){ .wr_id = i,
						 .next = &chain[i + 1],
						 .sg_list = &sges[i] };
		describe(rounds, i, &counter, &chain[i]);
	}
	chain[count] = (struct ibv_send_wr){ .wr_id = count,
					     .opcode = IBV_WR_SEND_WITH_IMM,
					     .imm_data = is_last };
	assert_ok(ibv_post_send(rounds->connection.qp, chain, &bad));
}

/* It sleeps, since both ends may share a CPU. */
static struct ibv_wc await_completion(const struct rounds *rounds)
{
	struct ibv_cq *cq = rounds->connection.qp->send_cq;
	struct pollfd fds[] = { { cq->channel->fd, POLLIN, 0 }, { rounds->socket, POLLRDHUP, 0 } };
	struct ibv_wc wc;
	void *unused;

	while (!ibv_poll_cq(cq, 1, &wc)) {
		assert_ok(ibv_req_notify_cq(cq, 0));
		if (ibv_poll_cq(cq, 1, &wc))
			break;
		if (poll(fds, ARRAY_SIZE(fds), -1) < 0)
			continue;
		if (!fds[0].revents) {
			puts("the peer has gone");
			exit(1);
		}
		assert_ok(ibv_get_cq_event(cq->channel, &cq, &unused));
		ibv_ack_cq_events(cq, 1);
	}
	return wc;
}

/* No byte of the source is zero, so clearing the slot shows whatever is missing the next time. */
static void check_slot(const struct rounds *rounds, const struct work *work, size_t at)
{
	static const uint8_t untouched[GUARD];
	uint8_t *memory = rounds->connection.memory;

	assert_ok(memcmp(memory + at, memory + work->source, work->length));
	assert_memory_equal(memory + at + work->length, untouched, GUARD);
	memset(memory + at, 0, work->length);
}

static void check_fetch(struct rounds *rounds, unsigned int index)
{
	const struct work work = work_of(&rounds->own, rounds->number, index);
	const size_t at = slot_at(&rounds->own, FETCHED, index);

	if (work.opcode == IBV_WR_RDMA_READ)
		check_slot(rounds, &work, at);
	if (work.opcode <= IBV_WR_RDMA_READ)
		return;
	assert_int_equal(*(uint64_t *)(rounds->connection.memory + at), rounds->peers_counter);
	rounds->peers_counter = counter_after(&work, rounds->peers_counter);
	memset(rounds->connection.memory + at, 0, work.length);
}

static void check_receive(const struct work *work, const struct ibv_wc *wc)
{
	assert_int_equal(wc->opcode, work->opcode == IBV_WR_RDMA_WRITE_WITH_IMM
					     ? IBV_WC_RECV_RDMA_WITH_IMM
					     : IBV_WC_RECV);
	assert_int_equal(wc->byte_len, work->length);
	assert_int_equal(!(wc->wc_flags & IBV_WC_WITH_IMM), work->opcode == IBV_WR_SEND);
	if (work->opcode != IBV_WR_SEND)
		assert_int_equal(wc->imm_data, work->random);
}

/* Receives are kept, since those of the next round may come before this one's sends complete. */
static void take_completion(struct rounds *rounds)
{
	const struct ibv_wc wc = await_completion(rounds);

	if (wc.status) {
		printf("failed: %s\n", ibv_wc_status_str(wc.status));
		exit(1);
	}
	if (wc.wr_id & RECEIVE_ID) {
		rounds->receives[rounds->received++ % CONNECTION_DEPTH] = wc;
		return;
	}
	assert_int_equal(wc.wr_id, rounds->completed++);
	if (wc.wr_id < chain_of(&rounds->own))
		check_fetch(rounds, wc.wr_id);
}

static const struct ibv_wc *await_receive(struct rounds *rounds, unsigned int index)
{
	const struct ibv_wc *wc = &rounds->receives[rounds->checked % CONNECTION_DEPTH];

	while (rounds->checked == rounds->received)
		take_completion(rounds);
	rounds->checked++;
	assert_int_equal(wc->wr_id, RECEIVE_ID | index);
	return wc;
}

/* Returns whether the peer calls the round its last. */
static bool check_peers_chain(struct rounds *rounds)
{
	const unsigned int count = chain_of(&rounds->peers);
	bool is_last;

	for (unsigned int i = 0; i < count; i++) {
		const struct work work = work_of(&rounds->peers, rounds->number, i);

		if (takes_receive(&work))
			check_receive(&work, await_receive(rounds, i));
	}
	is_last = await_receive(rounds, count)->imm_data;
	for (unsigned int i = 0; i < count; i++) {
		const struct work work = work_of(&rounds->peers, rounds->number, i);

		if (work.opcode < IBV_WR_RDMA_READ)
			check_slot(rounds, &work, slot_at(&rounds->own, rounds->number % 2, i));
		rounds->own_counter = counter_after(&work, rounds->own_counter);
	}
	return is_last;
}

bool rounds_play(struct rounds *rounds, bool is_last)
{
	post_receives_for(rounds, rounds->number + 1);
	rounds->completed = 0;
	post_chain(rounds, is_last);
	is_last |= check_peers_chain(rounds);
	while (rounds->completed <= chain_of(&rounds->own))
		take_completion(rounds);
	rounds->number++;
	return is_last;
}

void rounds_break_in(struct rounds *rounds)
{
	struct ibv_sge sge = { rounds->own.address + SOURCE, sizeof(uint64_t),
			       rounds->connection.mr->lkey };
	struct ibv_send_wr wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.wr.rdma = { rounds->peers.address + COUNTER, rounds->peers.key ^ 1 },
	}, *bad;
	struct ibv_wc wc;

	assert_ok(ibv_post_send(rounds->connection.qp, &wr, &bad));
	do
		wc = await_completion(rounds);
	while (wc.wr_id & RECEIVE_ID);
	assert_int_equal(wc.status, IBV_WC_REM_ACCESS_ERR);
}

void rounds_expect_flush(struct rounds *rounds)
{
	assert_int_equal(await_completion(rounds).status, IBV_WC_WR_FLUSH_ERR);
}

void rounds_check_counter(const struct rounds *rounds)
{
	assert_int_equal(*(uint64_t *)(rounds->connection.memory + COUNTER), rounds->own_counter);
}
