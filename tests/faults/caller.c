// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Connections by librdmacm that come and go. The listener gives each a region, which it fills from
 * the seed in the request. The caller reads that, writes over it and reads it back.
 */
#include <arpa/inet.h>
#include <poll.h>
#include <sys/mman.h>

#include <rdma/rdma_verbs.h>

#include "program.h"

#define CM_PORT 7500
#define LONGEST 200000
#define PATIENCE_MS (1000 * PATIENCE_SECONDS)

/* Private data: the request has the first two, and the reply all. */
struct terms {
	uint32_t seed, length;
	uint64_t address;
	uint32_t key;
};

static uint8_t byte_at(uint32_t seed, uint32_t offset)
{
	return (seed + offset) * 2654435761U >> 24;
}

static void fill(uint8_t *bytes, uint32_t length, uint32_t seed)
{
	for (uint32_t i = 0; i < length; i++)
		bytes[i] = byte_at(seed, i);
}

static void expect_filled(const uint8_t *bytes, uint32_t length, uint32_t seed)
{
	uint32_t right = 0;

	while (right < length && bytes[right] == byte_at(seed, right))
		right++;
	assert_int_equal(right, length);
}

/* Gives the id a QP, and a region as its context. Mapped, so that the heap is the library's alone.
 */
static struct ibv_mr *equip(struct rdma_cm_id *id, uint32_t length)
{
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1 },
					 .qp_type = IBV_QPT_RC,
					 .sq_sig_all = 1 };
	void *memory =
		mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ok(rdma_create_qp(id, NULL, &attr));
	id->context = ibv_reg_mr(id->pd, memory, length,
				 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
					 IBV_ACCESS_REMOTE_READ);
	assert_non_null(id->context);
	return id->context;
}

static void release(struct rdma_cm_id *id)
{
	const struct ibv_mr region = *(struct ibv_mr *)id->context;

	rdma_destroy_qp(id);
	assert_ok(ibv_dereg_mr(id->context));
	assert_ok(munmap(region.addr, region.length));
	assert_ok(rdma_destroy_id(id));
}

static struct rdma_conn_param offer(const struct terms *terms)
{
	return (struct rdma_conn_param){ terms, sizeof(*terms), .responder_resources = 1,
					 .initiator_depth = 1, .retry_count = 7 };
}

/* False if the caller has gone already. */
static bool accept_call(struct rdma_cm_id *id, struct terms terms)
{
	const struct ibv_mr *region = equip(id, terms.length);
	struct rdma_conn_param parameters = offer(&terms);

	fill(region->addr, terms.length, terms.seed);
	terms.address = (uintptr_t)region->addr;
	terms.key = region->rkey;
	return !rdma_accept(id, &parameters);
}

/* After its cue, it ends only once every connection has. */
static void listen_for_calls(char **arguments)
{
	struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htons(CM_PORT) };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	unsigned long requests = 0, ended = 0;
	struct rdma_cm_id *listener;

	(void)arguments;
	assert_ok(rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
	assert_ok(rdma_bind_addr(listener, (struct sockaddr *)&any));
	assert_ok(rdma_listen(listener, 0));
	puts("listening");
	for (bool cued = false; !cued || ended < requests; cued |= was_cued()) {
		struct rdma_cm_event *event, copy;
		struct terms terms;
		bool goes_on;

		if (poll(&(struct pollfd){ channel->fd, POLLIN, 0 }, 1, 100) < 1)
			continue;
		assert_ok(rdma_get_cm_event(channel, &event));
		copy = *event;
		goes_on = copy.event == RDMA_CM_EVENT_ESTABLISHED;
		if (copy.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
			memcpy(&terms, event->param.conn.private_data, sizeof(terms));
			goes_on = accept_call(copy.id, terms);
			requests++;
		}
		assert_ok(rdma_ack_cm_event(event));
		if (goes_on)
			continue;
		release(copy.id);
		ended++;
	}
	printf("%lu connections\n", ended);
}

static void transfer(struct rdma_cm_id *id, const struct terms *terms, typeof(rdma_post_read) *post)
{
	struct ibv_mr *region = id->context;
	struct ibv_wc wc;

	assert_ok(
		post(id, NULL, region->addr, terms->length, region, 0, terms->address, terms->key));
	assert_int_equal(rdma_get_send_comp(id, &wc), 1);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
}

static void call(const char *address)
{
	struct sockaddr_in peer = { AF_INET, htons(CM_PORT), .sin_addr = { inet_addr(address) } };
	struct terms terms = { .seed = mrand48(), .length = 1 + random_below(LONGEST) };
	struct rdma_conn_param parameters = offer(&terms);
	struct rdma_cm_id *id;
	uint8_t *bytes;

	assert_ok(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
	assert_ok(rdma_resolve_addr(id, NULL, (struct sockaddr *)&peer, PATIENCE_MS));
	assert_ok(rdma_resolve_route(id, PATIENCE_MS));
	bytes = equip(id, terms.length)->addr;
	assert_ok(rdma_connect(id, &parameters));
	memcpy(&terms, id->event->param.conn.private_data, sizeof(terms));

	transfer(id, &terms, rdma_post_read);
	expect_filled(bytes, terms.length, terms.seed);
	fill(bytes, terms.length, ~terms.seed);
	transfer(id, &terms, rdma_post_write);
	memset(bytes, 0, terms.length);
	transfer(id, &terms, rdma_post_read);
	expect_filled(bytes, terms.length, ~terms.seed);
	if (one_in(2))
		assert_ok(rdma_disconnect(id));
	release(id);
}

/* The last call is its own, so that one at least is seen to its end. */
static void massacre(char **arguments)
{
	kill_children(number(arguments[1]), call, arguments[0]);
	call(arguments[0]);
}

const struct mode modes[] = {
	{ "listen", listen_for_calls, 0, NULL },
	{ "massacre", massacre, 2, "IPV4-ADDRESS COUNT" },
	{ 0 },
};
