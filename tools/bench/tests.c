// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The measuring loops, which are the same for every transport. */
#include <stdlib.h>
#include <unistd.h>

#include "bench.h"

/* The clock is read once in so many calls of the transport. */
#define CALLS_PER_ROUND 64
#define DRAIN_NS (10 * NS_PER_MS)
#define ECHO_TIMEOUT_NS (100 * NS_PER_MS)
#define MAX_SAMPLES (1 << 22)
/* A lone post leaves at once; the last of a burst is the one that a library may hold back. */
#define BURST 5
#define BURST_GAP_NS NS_PER_MS

/* These run on from the warm-up, so that a straggler from it is not taken for a new message. */
static __thread uint64_t last_sent;
static struct tally tally;

static uint32_t samples[MAX_SAMPLES];
static size_t sample_count;

static void add_sample(uint64_t ns)
{
	if (sample_count < MAX_SAMPLES)
		samples[sample_count++] = ns < UINT32_MAX ? ns : UINT32_MAX;
}

static int compare_samples(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

static json_int_t permille(size_t rank)
{
	return samples[(sample_count - 1) * rank / 1000];
}

static void report_samples(json_t *result)
{
	if (!sample_count)
		return;
	qsort(samples, sample_count, sizeof(*samples), compare_samples);
	json_object_update_new(result,
			       json_pack("{sI sI sI sI sI}", "samples", (json_int_t)sample_count,
					 "p50_ns", permille(500), "p99_ns", permille(990),
					 "p999_ns", permille(999), "max_ns", permille(1000)));
	sample_count = 0;
}

static uint64_t deadline_of(const struct setup *setup)
{
	return now_ns() + (uint64_t)(setup->seconds * NS_PER_S);
}

static void report_sent(json_t *result, uint64_t count)
{
	json_object_set_new(result, "sent", json_integer(count));
}

/* Calls @step until the client has spoken and nothing more arrives. */
static inline void serve(const struct setup *setup, int control, json_t *result,
			 void (*step)(const struct transport *))
{
	uint64_t start = now_ns(), last_arrival = start, seen = 0;
	bool client_done = false;

	tally = (struct tally){ .setup = setup, .newest = tally.newest };
	for (;;) {
		for (int i = 0; i < CALLS_PER_ROUND; i++)
			step(setup->transport);
		if (tally.delivered != seen) {
			seen = tally.delivered;
			last_arrival = now_ns();
		} else if (client_done) {
			break;
		} else if (now_ns() - last_arrival > DRAIN_NS) {
			/* One more round follows: the silence may have been our own preemption. */
			client_done = control_readable(control);
		}
	}
	json_object_update_new(result, json_pack("{sI sI sI sf}", "delivered",
						 (json_int_t)tally.delivered, "out_of_order",
						 (json_int_t)tally.out_of_order, "wrong_size",
						 (json_int_t)tally.wrong_size, "receive_seconds",
						 (double)(last_arrival - start) / NS_PER_S));
}

static void stream_client(const struct setup *setup, json_t *result)
{
	void (*send_batch)(uint64_t) = setup->transport->send;
	uint64_t deadline = deadline_of(setup), next = last_sent + 1, batch = setup->batch;

	do {
		for (int i = 0; i < CALLS_PER_ROUND; i++, next += batch)
			send_batch(next);
	} while (now_ns() < deadline);
	report_sent(result, next - 1 - last_sent);
	last_sent = next - 1;
}

static void count_step(const struct transport *transport)
{
	transport->receive(&tally);
}

static void stream_server(const struct setup *setup, int control, json_t *result)
{
	serve(setup, control, result, count_step);
}

static bool await_echo(const struct transport *transport, uint64_t sent_at)
{
	for (unsigned int polls = 1; tally.newest != last_sent; polls++) {
		if (polls % CALLS_PER_ROUND == 0 && now_ns() - sent_at > ECHO_TIMEOUT_NS)
			return false;
		transport->receive(&tally);
	}
	return true;
}

/* Latency is half of a round trip. */
static void pingpong_client(const struct setup *setup, json_t *result)
{
	uint64_t deadline = deadline_of(setup), first = last_sent, sent_at = now_ns();

	tally.setup = setup;
	while (sent_at < deadline) {
		uint64_t now;
		bool echoed;

		setup->transport->send(++last_sent);
		echoed = await_echo(setup->transport, sent_at);
		now = now_ns();
		if (echoed)
			add_sample((now - sent_at) / 2);
		sent_at = now;
	}
	report_sent(result, last_sent - first);
	report_samples(result);
}

static void echo_step(const struct transport *transport)
{
	uint64_t before = tally.newest;

	transport->receive(&tally);
	if (tally.newest != before)
		transport->send(tally.newest);
}

static void pingpong_server(const struct setup *setup, int control, json_t *result)
{
	serve(setup, control, result, echo_step);
}

/* A message's number is the time of its post, doubled, plus one if it ends a burst. */
static void send_bursts(const struct setup *setup, json_t *result, bool compute)
{
	uint64_t deadline = deadline_of(setup), sent = 0;

	for (; now_ns() < deadline; sent += BURST) {
		uint64_t resume = now_ns() + BURST_GAP_NS;

		for (int i = 1; i <= BURST; i++)
			setup->transport->send(now_ns() << 1 | (i == BURST));
		if (!compute)
			usleep(BURST_GAP_NS / 1000);
		while (now_ns() < resume)
			;
	}
	report_sent(result, sent);
}

static void burst_sleep_client(const struct setup *setup, json_t *result)
{
	send_bursts(setup, result, false);
}

static void burst_compute_client(const struct setup *setup, json_t *result)
{
	send_bursts(setup, result, true);
}

static void burst_step(const struct transport *transport)
{
	uint64_t before = tally.newest;

	transport->receive(&tally);
	if (tally.newest != before && tally.newest & 1)
		add_sample(now_ns() - (tally.newest >> 1));
}

static void burst_server(const struct setup *setup, int control, json_t *result)
{
	serve(setup, control, result, burst_step);
	report_samples(result);
}

const struct test *test_named(const char *name)
{
	static const struct test tests[] = {
		{ "stream", true, stream_client, stream_server },
		{ "pingpong", false, pingpong_client, pingpong_server },
		{ "burst-sleep", false, burst_sleep_client, burst_server },
		{ "burst-compute", false, burst_compute_client, burst_server },
		{ 0 },
	};

	for (const struct test *test = tests; test->name; test++)
		if (!strcmp(name, test->name))
			return test;
	errx(2, "no test is called '%s'; see --help", name);
}
