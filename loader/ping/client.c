/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The asking end: one ping at a time, timed from its post to the poll of its answer. */
#include <poll.h>
#include <stdio.h>

#include <xroce/abi/control.h>

#include "clock.h"
#include "interrupt.h"
#include "log.h"
#include "ping/endpoint.h"
#include "ping/ping.h"

#define HOP_LIMIT 64
#define TRIES_OF_A_SIZE 2 /* so that one lost packet does not pass for a limit */

_Static_assert(PING_TRAIN_LENGTH <= ENDPOINT_SENDS, "a train is one post");

struct client {
	const struct ping_plan *plan;
	struct endpoint endpoint;
	struct ibv_ah *ah;
	__u32 sequence;
	unsigned int sent, answered;
	__s64 least_ns, most_ns, total_ns;
};

static struct ibv_ah *create_ah(struct ibv_pd *pd, const struct ping_plan *plan)
{
	struct ibv_ah_attr route = {
		.grh = { .sgid_index = plan->sgid_index, .hop_limit = HOP_LIMIT },
		.dlid = plan->dlid,
		.is_global = !xr_gid_is_zero(&plan->dgid),
		.port_num = XR_PORT_NUMBER,
	};

	memcpy(&route.grh.dgid, &plan->dgid, sizeof(plan->dgid));
	return ibv_create_ah(pd, &route);
}

/* Anything else is late, or not an answer at all. */
static bool answers(const struct client *client, const struct ping_packet *packet,
		    const struct ibv_wc *completion, __u32 size)
{
	const struct ping_packet *request = &client->endpoint.outgoing;

	return completion->byte_len == sizeof(packet->grh) + size &&
	       packet->header.kind == __cpu_to_be32(PING_ANSWER) &&
	       packet->header.sequence == request->header.sequence &&
	       !memcmp(packet->payload, request->payload, size - sizeof(packet->header));
}

static void record_answer(struct client *client, __s64 round_trip_ns)
{
	if (!client->answered++ || round_trip_ns < client->least_ns)
		client->least_ns = round_trip_ns;
	client->most_ns = XR_MAX(client->most_ns, round_trip_ns);
	client->total_ns += round_trip_ns;
	printf("%u bytes from %s: seq=%u time=%.3f ms\n", client->plan->size, client->plan->address,
	       client->sent, (double)round_trip_ns / NS_PER_MS);
}

/* That many copies of one request, and all their answers, or -ETIMEDOUT. */
static int exchange(struct client *client, __u32 size, unsigned int copies)
{
	__s64 deadline_ns = clock_ns(CLOCK_MONOTONIC) + client->plan->timeout_ns;
	struct endpoint *endpoint = &client->endpoint;
	struct ping_packet packet;
	struct ibv_wc completion;
	int error;

	endpoint->outgoing.header.sequence = __cpu_to_be32(++client->sequence);
	error = endpoint_send(endpoint, client->ah, PING_QPN, size, copies);
	while (!error && copies) {
		error = endpoint_receive(endpoint, deadline_ns, &packet, &completion);
		copies -= !error && answers(client, &packet, &completion, size);
	}
	return error;
}

static int ping_once(struct client *client, __s64 start_ns)
{
	int error = exchange(client, client->plan->size, 1);

	client->sent++;
	if (!error)
		record_answer(client, clock_ns(CLOCK_MONOTONIC) - start_ns);
	else if (error == -ETIMEDOUT)
		printf("no answer from %s: seq=%u\n", client->plan->address, client->sent);
	fflush(stdout);
	return error == -ETIMEDOUT ? 0 : error;
}

static int ping_all(struct client *client)
{
	struct pollfd interrupt = { .fd = client->endpoint.stop_fd, .events = POLLIN };

	for (;;) {
		__s64 start_ns = clock_ns(CLOCK_MONOTONIC), rest_ns;
		int error = ping_once(client, start_ns);
		struct timespec rest;

		if (error || client->sent == client->plan->count)
			return error;
		rest_ns = start_ns + client->plan->interval_ns - clock_ns(CLOCK_MONOTONIC);
		rest = timespec_of(XR_MAX(rest_ns, 0));
		if (ppoll(&interrupt, 1, &rest, NULL) > 0)
			return -EINTR;
	}
}

static int try_size(struct client *client, __u32 size, unsigned int copies)
{
	int error = -ETIMEDOUT;

	for (int try = 0; error == -ETIMEDOUT && try < TRIES_OF_A_SIZE; try++)
		error = exchange(client, size, copies);
	return error;
}

/* By bisection, in whole words, to which payloads are padded. Returns it, or a negative errno. */
static int largest_size(struct client *client, __u32 limit)
{
	__u32 passes = PING_DEFAULT_SIZE, fails = xr_padded(limit);
	int error = try_size(client, passes, 1);

	if (error)
		return error;
	error = try_size(client, limit, 1);
	if (error != -ETIMEDOUT)
		return error ?: (int)limit;
	while (fails - passes > 4) {
		__u32 size = xr_padded((passes + fails) / 2);

		error = try_size(client, size, 1);
		if (error && error != -ETIMEDOUT)
			return error;
		*(error ? &fails : &passes) = size;
	}
	return (int)passes;
}

static int explain(const struct ping_plan *plan, int error)
{
	if (error == -EMSGSIZE)
		return fail(error, "%u bytes exceed the MTU of %s; see `xroce status`", plan->size,
			    plan->device);
	if (error == -EINTR)
		return error;
	if (error != -ETIMEDOUT)
		return fail(error, "cannot ping through %s: %s; see `xroce status`", plan->device,
			    strerror(-error));
	/* From here the causes look alike: a port that has not opted in says nothing. */
	return fail(error,
		    "%s did not answer; see `xroce stats` there. If no counter moves, the path "
		    "filters UDP port %d or xroce is not loaded; if rx_messages does, the way back "
		    "filters it; only no_qp means that it was loaded without --answer-pings",
		    plan->address, XR_UDP_PORT);
}

/* Fails if less than limit gets through. */
static int report_largest(struct client *client, __u32 limit)
{
	const struct ping_plan *plan = client->plan;
	int size = largest_size(client, limit);

	if (size < 0)
		return explain(plan, size);
	printf("messages of up to %d bytes get through to %s\n", size, plan->address);
	fflush(stdout);
	if ((__u32)size == limit)
		return 0;
	return fail(-EMSGSIZE,
		    "longer ones are lost: raise the MTU of each link on the way, and at the far "
		    "end, to %u, or send less",
		    limit + XR_HEADER_ALLOWANCE);
}

static int search_sizes(struct client *client)
{
	struct ibv_port_attr port;
	int error = -ibv_query_port(client->endpoint.context, XR_PORT_NUMBER, &port);

	return error ? explain(client->plan, error)
		     : report_largest(client, 128U << port.active_mtu);
}

/* One alone goes first, so that a path which carries nothing is not blamed on trains. */
static int try_train(struct client *client)
{
	const struct ping_plan *plan = client->plan;
	int error = try_size(client, plan->size, 1);

	if (error)
		return explain(plan, error);
	error = try_size(client, plan->size, PING_TRAIN_LENGTH);
	if (error != -ETIMEDOUT)
		return error ? explain(plan, error) : 0;
	return fail(error,
		    "%s answers one ping, but not all of a train; see `xroce stats` there, and "
		    "load %s with --trains off",
		    plan->address, plan->device);
}

static int time_pings(struct client *client)
{
	const struct ping_plan *plan = client->plan;
	int error = ping_all(client);

	if (error && error != -EINTR)
		return explain(plan, error);
	printf("%u sent, %u answered", client->sent, client->answered);
	if (client->answered)
		printf(", round trip min/avg/max %.3f/%.3f/%.3f ms",
		       (double)client->least_ns / NS_PER_MS,
		       (double)client->total_ns / client->answered / NS_PER_MS,
		       (double)client->most_ns / NS_PER_MS);
	putchar('\n');
	fflush(stdout);
	if (client->answered)
		return 0;
	if (plan->size <= PING_DEFAULT_SIZE)
		return explain(plan, -ETIMEDOUT);
	if (error)
		return fail(error, "%u bytes may be too long for the path: try --largest",
			    plan->size);
	return report_largest(client, plan->size)
		       ?: fail(-ETIMEDOUT, "the size was not the cause: look for loss on the path");
}

static void fill_request(struct ping_packet *request)
{
	request->header.kind = __cpu_to_be32(PING_REQUEST);
	for (size_t i = 0; i < sizeof(request->payload); i++)
		request->payload[i] = i;
}

int ping_send(const struct ping_plan *plan)
{
	struct client client = { .plan = plan };
	/* First, so that the library's threads block the signals too. */
	int interrupt = interrupt_descriptor();
	int error = endpoint_open(&client.endpoint, plan->device, interrupt);

	if (error)
		return fail(error, "cannot open %s: %s; see `xroce status`", plan->device,
			    strerror(-error));
	client.ah = create_ah(client.endpoint.pd, plan);
	if (client.ah) {
		fill_request(&client.endpoint.outgoing);
		if (plan->train)
			error = try_train(&client);
		else
			error = plan->largest ? search_sizes(&client) : time_pings(&client);
		ibv_destroy_ah(client.ah);
	} else {
		error = fail(-EHOSTUNREACH,
			     "cannot reach %s from GID %u of %s: %m; check the "
			     "address and the route",
			     plan->address, plan->sgid_index, plan->device);
	}
	endpoint_close(&client.endpoint);
	return error;
}
