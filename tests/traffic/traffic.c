// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A numbered stream for tests that disturb a host under load. Both ends fail on a lost,
 * repeated, reordered or corrupt message.
 *
 *   traffic receive [IPV4-GROUP]                       prints "qpn N", then "received N"
 *   traffic send GID-INDEX ADDRESS QPN SIZE [COUNT]    prints "flowing", then "sent N"
 *   traffic MANNER GID-INDEX ADDRESS QPN SIZE [COUNT]  the same in chains: see chains.c
 *
 * With no COUNT the sender runs until SIGTERM. The immediate is a message's number, an empty
 * message ends the stream, and the receiver returns credit so that it always has a receive posted.
 */
#include "traffic.h"

#include <inttypes.h>
#include <stdio.h>

#define CREDIT_EVERY (WINDOW / 4)

volatile sig_atomic_t stopping;

static void stop(int signal_number)
{
	stopping = signal_number;
}

/* A send's buffer is free again once its credit has come, so only a few need completions. */
static void post_numbered(struct endpoint *endpoint, struct send_request *request, uint32_t number,
			  bool signalled)
{
	request->wr.imm_data = number;
	request->wr.send_flags = signalled ? IBV_SEND_SIGNALED : 0;
	assert_ok(try_post_send(endpoint, request));
	if (signalled)
		expect_completion(endpoint->send_cq, request->wr.wr_id, IBV_WC_SUCCESS);
}

static struct ibv_wc next_success(struct endpoint *endpoint)
{
	struct ibv_wc wc = next_completion(endpoint->recv_cq);

	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	return wc;
}

static void address_the_sender(struct endpoint *endpoint, struct ibv_wc *wc,
			       struct send_request *credit)
{
	struct message message = { .qpn = wc->src_qp, .qkey = QKEY, .with_immediate = true };
	uint8_t *grh = endpoint->slots[wc->wr_id];

	/* No GID matches a group, so its members reply from their IPv4 address. */
	if (ibv_init_ah_from_wc(endpoint->context, PORT, wc, (void *)grh, &message.route)) {
		message.route = (struct ibv_ah_attr){
			.is_global = true,
			.port_num = PORT,
			.grh = { .sgid_index = 1, .dgid = parse_gid("0.0.0.0"), .hop_limit = 64 },
		};
		memcpy(&message.route.grh.dgid.raw[12], &grh[GRH_SIZE - 8], 4);
	}
	prepare_send(endpoint, &message, credit);
}

static void attach(struct endpoint *endpoint, union ibv_gid group)
{
	assert_ok(ibv_attach_mcast(endpoint->qp, &group, 0));
}

static void receive_stream(struct endpoint *endpoint)
{
	struct send_request credit;
	uint8_t expected[SLOT_SIZE];
	uint64_t count = 0;

	printf("qpn %u\n", endpoint->qp->qp_num);
	for (bool ended = false; !ended;) {
		struct ibv_wc wc = next_success(endpoint);
		struct message message = { .length = wc.byte_len - GRH_SIZE, .seed = count };

		assert_int_equal(wc.imm_data, (uint32_t)count);
		fill_payload(expected, &message);
		assert_ok(memcmp(&endpoint->slots[wc.wr_id][GRH_SIZE], expected, message.length));
		if (!count)
			address_the_sender(endpoint, &wc, &credit);
		assert_ok(try_post_receive(endpoint, wc.wr_id, SLOT_SIZE));
		ended = !message.length;
		if (++count % CREDIT_EVERY == 0 || ended)
			post_numbered(endpoint, &credit, count, true);
	}
	printf("received %" PRIu64 "\n", count - 1);
}

uint32_t await_credit(struct endpoint *endpoint)
{
	struct ibv_wc wc = next_success(endpoint);
	static bool announced;

	assert_ok(try_post_receive(endpoint, wc.wr_id, GRH_SIZE));
	if (!announced)
		puts("flowing");
	announced = true;
	return wc.imm_data;
}

static void send_stream(struct endpoint *endpoint, struct message message, uint64_t limit)
{
	struct send_request request;
	uint32_t credited = 0;
	uint64_t count;

	prepare_send(endpoint, &message, &request);
	for (count = 0; message.length; count++) {
		int slot = WINDOW + count % WINDOW;

		while ((uint32_t)count - credited >= WINDOW)
			credited = await_credit(endpoint);
		if (stopping || count == limit)
			message.length = 0;
		message.seed = count;
		fill_payload(endpoint->slots[slot], &message);
		request.sge[0] = slot_sge(endpoint, slot, 0, message.length);
		post_numbered(endpoint, &request, count, count % CREDIT_EVERY == 0);
	}
	while (credited != (uint32_t)count)
		credited = await_credit(endpoint);
	printf("sent %" PRIu64 "\n", count - 1);
}

static struct message parse_destination(char **arguments)
{
	return (struct message){
		.route = { .is_global = true,
			   .port_num = PORT,
			   .grh = { .sgid_index = strtoul(arguments[0], NULL, 0),
				    .dgid = parse_gid(arguments[1]),
				    .hop_limit = 64 } },
		.qpn = strtoul(arguments[2], NULL, 0),
		.length = strtoul(arguments[3], NULL, 0),
		.qkey = QKEY,
		.with_immediate = true,
	};
}

int main(int argc, char **argv)
{
	bool receiving = (argc == 2 || argc == 3) && !strcmp(argv[1], "receive");
	const struct manner *manner = argc > 1 ? find_manner(argv[1]) : NULL;
	bool sending = (argc == 6 || argc == 7) && (manner || !strcmp(argv[1], "send"));
	struct ibv_context *context;
	struct endpoint *endpoint;

	if (!receiving && !sending) {
		fputs("usage: traffic receive [GROUP] | send|MANNER GID-INDEX ADDRESS QPN SIZE "
		      "[COUNT]\n",
		      stderr);
		return 2;
	}
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	setvbuf(stdout, NULL, _IONBF, 0);
	context = open_first_device();
	endpoint = endpoint_open(context, .depth = 2 * WINDOW);
	post_receives(endpoint, WINDOW);
	if (receiving) {
		if (argv[2])
			attach(endpoint, parse_gid(argv[2]));
		receive_stream(endpoint);
	} else {
		uint64_t limit = argv[6] ? strtoull(argv[6], NULL, 0) : UINT64_MAX;

		signal(SIGTERM, stop);
		if (manner)
			send_chains(endpoint, manner, parse_destination(&argv[2]), limit);
		else
			send_stream(endpoint, parse_destination(&argv[2]), limit);
	}
	/* With the service gone these may fail, which says nothing about the stream. */
	run_deferred();
	ibv_close_device(context);
	return 0;
}
