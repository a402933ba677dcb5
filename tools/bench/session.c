// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A run from either side: agree on it, warm up, measure, and put the two halves together. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "session.h"

#define PROTOCOL_VERSION 1
#define MAX_THREADS 64
#define WARM_UP_SECONDS 0.05

/*
 * Time for which the CPUs that we may run on were busy, in any task or interrupt: a process's own
 * clock misses ksoftirqd. It is found from idle time, which the kernel measures and not samples.
 */
static double busy_ns(void)
{
	FILE *stat = must_have(fopen("/proc/stat", "r"), "open /proc/stat");
	double tick_ns = (double)NS_PER_S / sysconf(_SC_CLK_TCK), busy = 0, idle, iowait;
	uint64_t now = now_ns();
	cpu_set_t allowed;
	char line[256];
	int cpu;

	must(sched_getaffinity(0, sizeof(allowed), &allowed), "read the CPU affinity");
	while (fgets(line, sizeof(line), stat) && !strncmp(line, "cpu", 3))
		if (line[3] != ' ' &&
		    sscanf(line, "cpu%d %*f %*f %*f %lf %lf", &cpu, &idle, &iowait) == 3 &&
		    CPU_ISSET(cpu, &allowed))
			busy += now - (idle + iowait) * tick_ns;
	fclose(stat);
	return busy;
}

static double field(const json_t *result, const char *name)
{
	return json_number_value(json_object_get(result, name));
}

static void set_field(json_t *result, const char *name, double value)
{
	json_object_set_new(result, name, json_real(value));
}

static void check_range(const char *name, int value, int least, int most)
{
	if (value < least || value > most)
		errx(2, "--%s must be from %d to %d", name, least, most);
}

void check_setup(struct setup *setup)
{
	bool scatters = setup->transport == &verbs_transport || setup->transport == &udp_transport;

	check_range("size", setup->size, MIN_SIZE, MAX_SIZE);
	check_range("batch", setup->batch, 1, MAX_BATCH);
	check_range("depth", setup->depth, MAX_BATCH, MAX_DEPTH);
	check_range("qps", setup->qps, 1, MAX_QPS);
	check_range("ahs", setup->ahs, 1, MAX_AHS);
	check_range("hosts", setup->hosts, 1, MAX_HOSTS);
	check_range("sizes", setup->sizes, 1, MAX_SIZES);
	if (setup->size >> (setup->sizes - 1) < MIN_SIZE)
		errx(2, "the smallest size would be under %d; lower --sizes", MIN_SIZE);
	if (is_scattered(setup) && !(scatters && setup->test->batched))
		errx(2, "--hosts and --sizes need a stream over verbs or udp");
	check_range("port", setup->port, 1, UINT16_MAX);
	check_range("count", setup->count, 0, MAX_AHS);
	check_range("threads", setup->threads, 1,
		    setup->transport == &verbs_transport ? MAX_THREADS : 1);
	if (!setup->test->batched)
		setup->batch = 1;
}

static json_t *describe(const struct setup *setup)
{
	return json_pack("{si ss ss si si si si si si si}", "version", PROTOCOL_VERSION,
			 "transport", setup->transport->name, "test", setup->test->name, "size",
			 setup->size, "batch", setup->batch, "depth", setup->depth, "qps",
			 setup->qps, "ahs", setup->ahs, "hosts", setup->hosts, "sizes",
			 setup->sizes);
}

/* The transport stays the server's own choice, since some attach a program to its NIC. */
static void adopt_request(struct setup *setup, json_t *request)
{
	const char *transport, *test;
	int version;

	/* A client of 0.1.0 names no hosts or sizes. */
	if (json_unpack(request, "{si ss ss si si si si si s?i s?i}", "version", &version,
			"transport", &transport, "test", &test, "size", &setup->size, "batch",
			&setup->batch, "depth", &setup->depth, "qps", &setup->qps, "ahs",
			&setup->ahs, "hosts", &setup->hosts, "sizes", &setup->sizes) ||
	    version != PROTOCOL_VERSION)
		errx(1, "the client speaks another protocol; use one version on both hosts");
	if (strcmp(transport, setup->transport->name) != 0)
		errx(1, "the client uses another transport; give both the same --transport");
	setup->test = test_named(test);
	check_setup(setup);
	json_decref(request);
}

static void signal_peer(int control)
{
	control_send(control, json_object());
}

static void await_peer(int control)
{
	json_decref(control_receive(control));
}

static void join_endpoints(const struct setup *setup, int control)
{
	json_t *peer;

	control_send(control, setup->transport->open(setup));
	peer = control_receive(control);
	setup->transport->connect(setup, peer);
	json_decref(peer);
}

static void serve_phase(const struct setup *setup, int control)
{
	json_t *result = json_object();
	uint64_t start;
	double busy;

	await_peer(control);
	busy = busy_ns();
	start = now_ns();
	signal_peer(control);
	setup->test->server(setup, control, result);
	/* The wait for stragglers is no part of any message's cost. */
	set_field(result, "receiver_cpu_seconds",
		  (busy_ns() - busy) / (now_ns() - start) * field(result, "receive_seconds"));
	await_peer(control);
	control_send(control, result);
}

void run_server(struct setup *setup)
{
	int control = control_accept(setup);

	setup->serving = true;
	adopt_request(setup, control_receive(control));
	join_endpoints(setup, control);
	serve_phase(setup, control);
	serve_phase(setup, control);
	/* Our endpoint must outlive the client's last use of it. */
	await_peer(control);
}

static json_t *send_phase(const struct setup *setup)
{
	json_t *result = describe(setup);
	double busy = busy_ns();
	uint64_t start = now_ns();

	setup->test->client(setup, result);
	set_field(result, "send_seconds", (double)(now_ns() - start) / NS_PER_S);
	set_field(result, "sender_cpu_seconds", (busy_ns() - busy) / NS_PER_S);
	return result;
}

static json_t *client_phase(const struct setup *setup, int control)
{
	json_t *result;

	signal_peer(control);
	await_peer(control);
	result = send_phase(setup);
	signal_peer(control);
	json_object_update_new(result, control_receive(control));
	return result;
}

static void derive_rates(json_t *result)
{
	double delivered = field(result, "delivered");

	if (!delivered)
		errx(1, "none of %.0f messages arrived; see `xroce stats` and the firewall",
		     field(result, "sent"));
	set_field(result, "rate",
		  delivered / MAX(field(result, "send_seconds"), field(result, "receive_seconds")));
	set_field(result, "loss", 1 - delivered / field(result, "sent"));
	set_field(result, "sender_cpu_ns",
		  field(result, "sender_cpu_seconds") * NS_PER_S / delivered);
	set_field(result, "receiver_cpu_ns",
		  field(result, "receiver_cpu_seconds") * NS_PER_S / delivered);
}

void run_client(struct setup *setup, const char *host)
{
	int control = control_connect(setup, host, SOCK_STREAM);
	struct setup warm_up = *setup;
	json_t *result;

	control_send(control, describe(setup));
	join_endpoints(setup, control);
	warm_up.seconds = WARM_UP_SECONDS;
	json_decref(client_phase(&warm_up, control));
	result = client_phase(setup, control);
	signal_peer(control);
	derive_rates(result);
	control_send(STDOUT_FILENO, result);
}

struct sender {
	pthread_t thread;
	const struct setup *setup;
	pthread_barrier_t *start;
	sem_t *opened;
	int cpu;
	json_t *result;
};

static void open_sender(const struct setup *setup)
{
	json_decref(setup->transport->open(setup));
	setup->transport->connect(setup, NULL);
}

static void *send_from_thread(void *argument)
{
	struct sender *sender = argument;
	cpu_set_t own;

	CPU_ZERO(&own);
	CPU_SET(sender->cpu, &own);
	open_sender(sender->setup);
	must(sched_setaffinity(0, sizeof(own), &own), "pin a thread");
	sem_post(sender->opened);
	pthread_barrier_wait(sender->start);
	sender->result = send_phase(sender->setup);
	return NULL;
}

static int next_allowed_cpu(int after)
{
	cpu_set_t allowed;

	must(sched_getaffinity(0, sizeof(allowed), &allowed), "read the CPU affinity");
	for (int cpu = after + 1; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			return cpu;
	errx(2, "each thread needs a CPU; lower --threads");
}

static void add_result(json_t *total, json_t *part)
{
	json_object_set_new(total, "sent",
			    json_integer(field(total, "sent") + field(part, "sent")));
	set_field(total, "sender_cpu_seconds",
		  field(total, "sender_cpu_seconds") + field(part, "sender_cpu_seconds"));
	json_decref(part);
}

static json_t *send_from_threads(const struct setup *setup)
{
	struct sender senders[MAX_THREADS] = { 0 };
	pthread_barrier_t start;
	sem_t opened;

	pthread_barrier_init(&start, NULL, setup->threads + 1);
	sem_init(&opened, 0, 0);
	for (int i = 0, cpu = -1; i < setup->threads; i++) {
		cpu = next_allowed_cpu(cpu);
		senders[i] = (struct sender){ 0, setup, &start, &opened, cpu, NULL };
		if (pthread_create(&senders[i].thread, NULL, send_from_thread, &senders[i]))
			errx(1, "cannot start a thread; lower --threads");
		sem_wait(&opened);
	}
	report_and_wait(json_object());
	pthread_barrier_wait(&start);
	for (int i = 0; i < setup->threads; i++) {
		pthread_join(senders[i].thread, NULL);
		if (i)
			add_result(senders[0].result, senders[i].result);
	}
	return senders[0].result;
}

void run_sender(struct setup *setup, const char *host)
{
	close(control_connect(setup, host, SOCK_DGRAM));
	if (setup->threads > 1) {
		report_and_wait(send_from_threads(setup));
		return;
	}
	open_sender(setup);
	report_and_wait(json_object());
	report_and_wait(send_phase(setup));
}
