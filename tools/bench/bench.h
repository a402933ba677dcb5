/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the parts of xroce-bench share. A failure ends the program, which frees all it holds. */
#ifndef BENCH_H
#define BENCH_H

#include <err.h>
#include <jansson.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#define MIN_SIZE ((int)sizeof(uint64_t))
#define MAX_SIZE 4096
#define MAX_BATCH 256
#define RECEIVE_BATCH 64
#define MAX_QPS 4096
#define MAX_AHS 65536
#define MAX_HOSTS 256
#define MAX_SIZES 10
#define MAX_DEPTH 65536
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

union ip_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct setup {
	const struct transport *transport;
	const struct test *test;
	union ip_address local, remote;
	int size, batch, depth, qps, ahs, hosts, sizes;
	int port, count, threads;
	double seconds;
	bool serving;
};

/* Each message starts with its number. Only one that is newer than all before it is delivered. */
struct tally {
	const struct setup *setup;
	uint64_t newest, delivered, out_of_order, wrong_size;
};

/* One way to move datagrams. A process has one endpoint, so each keeps its state to itself. */
struct transport {
	const char *name;
	/* Returns what the peer's connect() needs to know. */
	json_t *(*open)(const struct setup *setup);
	/* @peer is NULL when the other end only drops what arrives. */
	void (*connect)(const struct setup *setup, json_t *peer);
	/* Sends one batch, numbered upwards from @number. */
	void (*send)(uint64_t number);
	/* Takes what has arrived, without waiting. NULL if the transport only sends. */
	void (*receive)(struct tally *tally);
};

/* The two sides of one measurement. Each adds its findings to @result. */
struct test {
	const char *name;
	bool batched;
	void (*client)(const struct setup *setup, json_t *result);
	void (*server)(const struct setup *setup, int control, json_t *result);
};

extern const struct transport verbs_transport, udp_transport, udp_gso_transport, udp_gro_transport,
	tcp_transport, tcp_sleep_transport, af_xdp_transport, fanout_transport;

/* tests.c */
const struct test *test_named(const char *name);

/* address.c */
/* Returns what with_port_of() takes on the other side. */
json_t *bind_any_port(int fd, union ip_address local);
union ip_address with_port_of(const json_t *peer, union ip_address address);
/* The server's address, or one of those that follow it. */
union ip_address host_in_turn(const struct setup *setup, int turn);

/* connections.c */
void accept_connections(struct setup *setup);
void open_connections(struct setup *setup, const char *host);

/* control.c */
int control_accept(struct setup *setup);
int control_connect(struct setup *setup, const char *host, int type);
void control_send(int fd, json_t *message);
json_t *control_receive(int fd);
bool control_readable(int fd);
void report_and_wait(json_t *message);

/* objects.c */
void measure_objects(const struct setup *setup, const char *kind);

/* xdp.c */
void hold_xdp_program(const char *ifname, const char *action);
void hold_sink(const char *ifname);

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* A test of latency looks at each message, and must not wait while a second is asked for. */
static inline int receive_batch(const struct setup *setup)
{
	return setup->test->batched ? RECEIVE_BATCH : 1;
}

static inline bool is_scattered(const struct setup *setup)
{
	return setup->hosts > 1 || setup->sizes > 1;
}

/* For calls that fail with a negative number or NULL, and errno. */
static inline long must(long result, const char *what)
{
	if (result < 0)
		err(1, "cannot %s", what);
	return result;
}

static inline void *must_have(void *result, const char *what)
{
	must(result ? 0 : -1, what);
	return result;
}

static inline void write_number(void *payload, uint64_t number)
{
	number = htole64(number);
	memcpy(payload, &number, sizeof(number));
}

/* The test spares the fastest streams a division for each message. */
static inline int size_of(const struct setup *setup, uint64_t number)
{
	return setup->sizes == 1 ? setup->size : setup->size >> number % setup->sizes;
}

static inline void tally_message(struct tally *tally, const void *payload, int size)
{
	uint64_t number;

	memcpy(&number, payload, sizeof(number));
	number = le64toh(number);
	if (size != size_of(tally->setup, number)) {
		tally->wrong_size++;
	} else if (number <= tally->newest) {
		tally->out_of_order++;
	} else {
		tally->newest = number;
		tally->delivered++;
	}
}

/* Zeroed, page-aligned and already faulted in. */
void *allocate(size_t count, size_t size);
void allow_many_descriptors(void);

#endif
