// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The stream in chains of requests, which xroce sends as trains. Payloads are spoilt as soon as
 * their post returns: the verbs allow that only later, but xroce must have done with them.
 */
#include "traffic.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#define LIKE_CHAIN 32
#define LONGEST_CHAIN 64
#define LONG_RUN 16
#define BUFFER_SIZE ((size_t)LONGEST_CHAIN * SLOT_SIZE)

struct manner {
	const char *name;
	bool mixes; /* chains of any length, with long and short runs of sizes up to SIZE */
	bool unmaps;
	bool is_blind; /* waits for no credit, and does not end the stream */
};

static const struct manner manners[] = {
	{ .name = "chains" },
	{ "mixed", .mixes = true },
	{ "unmapped", .mixes = true, .unmaps = true },
	{ "blind", .is_blind = true },
};

struct stream {
	struct endpoint *endpoint;
	const struct manner *manner;
	struct send_request model;
	uint32_t size;
	uint64_t count;
};

const struct manner *find_manner(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(manners); i++)
		if (!strcmp(manners[i].name, name))
			return &manners[i];
	return NULL;
}

static struct ibv_mr *map_buffer(struct ibv_pd *pd)
{
	void *memory =
		mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr;

	assert_ptr_not_equal(memory, MAP_FAILED);
	mr = ibv_reg_mr(pd, memory, BUFFER_SIZE, 0);
	assert_non_null(mr);
	return mr;
}

static void fill_chain(struct stream *stream, struct send_request *chain, uint32_t length,
		       uint8_t *buffer, uint32_t lkey)
{
	struct message message = { .length = stream->size };
	uint32_t run = 0;

	for (uint32_t i = 0; i < length; i++, buffer += SLOT_SIZE) {
		if (stream->manner->mixes && stream->size && !run--) {
			message.length = 1 + lrand48() % stream->size;
			run = lrand48() % 3 ? lrand48() % 2 : LONG_RUN + lrand48() % LONG_RUN;
		}
		message.seed = stream->count;
		fill_payload(buffer, &message);
		chain[i].sge[0] = (struct ibv_sge){ (uintptr_t)buffer, message.length, lkey };
		chain[i].wr = stream->model.wr;
		chain[i].wr.sg_list = chain[i].sge;
		chain[i].wr.imm_data = stream->count++;
		chain[i].wr.send_flags = 0;
		chain[i].wr.next = i + 1 < length ? &chain[i + 1].wr : NULL;
	}
}

/* Most chains are not signalled, so that the next may find them still waiting. */
static void post_chain(struct stream *stream, uint32_t length, bool is_last)
{
	const bool signalled = is_last || stream->count % LONGEST_CHAIN + length >= LONGEST_CHAIN;
	struct endpoint *endpoint = stream->endpoint;
	struct ibv_mr *mr = stream->manner->unmaps ? map_buffer(endpoint->pd) : endpoint->mr;
	uint8_t *buffer = stream->manner->unmaps ? mr->addr : endpoint->slots[WINDOW];
	struct send_request chain[LONGEST_CHAIN];
	struct ibv_send_wr *bad;

	fill_chain(stream, chain, length, buffer, mr->lkey);
	chain[length - 1].wr.send_flags = signalled ? IBV_SEND_SIGNALED : 0;
	assert_ok(ibv_post_send(endpoint->qp, &chain[0].wr, &bad));
	if (stream->manner->unmaps)
		assert_ok(munmap(buffer, BUFFER_SIZE) || ibv_dereg_mr(mr));
	else
		memset(buffer, 0, (size_t)length * SLOT_SIZE);
	if (signalled)
		expect_completion(endpoint->send_cq, stream->model.wr.wr_id, IBV_WC_SUCCESS);
}

void send_chains(struct endpoint *endpoint, const struct manner *manner, struct message message,
		 uint64_t limit)
{
	struct stream stream = { endpoint, manner, .size = message.length };
	uint32_t credited = 0;
	uint64_t sent;

	srand48(strtol(getenv("SEED") ?: "1", NULL, 0));
	prepare_send(endpoint, &message, &stream.model);
	while (!stopping && stream.count < limit) {
		uint32_t length = manner->mixes ? 1 + lrand48() % LONGEST_CHAIN : LIKE_CHAIN;

		if (length > limit - stream.count)
			length = limit - stream.count;
		while (!manner->is_blind && (uint32_t)stream.count + length - credited >= WINDOW)
			credited = await_credit(endpoint);
		post_chain(&stream, length, stream.count + length == limit);
	}
	sent = stream.count;
	if (!manner->is_blind) {
		stream.size = 0;
		post_chain(&stream, 1, true);
		while (credited != (uint32_t)stream.count)
			credited = await_credit(endpoint);
	}
	printf("sent %" PRIu64 "\n", sent);
}
