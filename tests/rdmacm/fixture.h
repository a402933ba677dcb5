/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Both ends on the host 10.0.0.1, and a connection to its service that goes round the library. */
#ifndef TESTS_RDMACM_FIXTURE_H
#define TESTS_RDMACM_FIXTURE_H

#include <arpa/inet.h>
#include <poll.h>

#include <rdma/rdma_verbs.h>

#include <xroce/abi/ring.h>
#include <xroce/abi/transport.h>

#include "../verbs/fixture/check.h"

#define HOST "10.0.0.1"
#define OTHER_ADDRESS "10.0.0.11"
#define PEER_HOST "10.0.0.2"
#define SILENT_HOST "10.0.0.99"
#define PORT 7000

#define CASE(name) static void name(void **state __attribute__((unused)))
#define assert_fails(call, error)                                                                  \
	do {                                                                                       \
		assert_int_equal(call, -1);                                                        \
		assert_int_equal(errno, error);                                                    \
	} while (0)

#define TEST(name) cmocka_unit_test_teardown(name, end_case)

extern struct rdma_event_channel *servers, *clients;
extern enum rdma_port_space port_space; /* of new ids */

/* Lasts until the next call. */
struct sockaddr *address(const char *text, uint16_t port);
bool is_readable(const struct rdma_event_channel *channel, int wait_ms);

/* What these return is released when the case ends. */
struct rdma_cm_event *expect(struct rdma_event_channel *channel, enum rdma_cm_event_type type,
			     int status);
struct rdma_cm_id *new_id(struct rdma_event_channel *channel);
struct rdma_cm_id *listening(struct rdma_cm_id *id, int backlog);
struct rdma_cm_id *new_listener(void);
struct rdma_cm_event *next_request(void);
struct rdma_cm_id *route_to(struct rdma_cm_id *id, const char *host);
struct rdma_cm_id *route(struct rdma_cm_id *id);
struct rdma_cm_id *routed(void);

/* Gives it an RC QP. */
struct rdma_cm_id *with_qp(struct rdma_cm_id *id);

struct ends {
	struct rdma_cm_id *client, *server;
};

/* Through the listener that the case has made. */
struct ends connected_from(struct rdma_cm_id *client);
struct ends connected(void);

/* Sends a message from one to the other. */
void expect_traffic(struct ends ends);

/* These return an errno, and leave the result's first word in answered. */
extern __u32 answered;
int call(enum xr_operation operation, union xr_arguments arguments);
int call_with_socket(enum xr_operation operation, union xr_arguments arguments, int fd);
int call_with_mad(struct xr_cm_message message, struct xr_mad *mad);

#define CALL(operation, ...) call(operation, (union xr_arguments){ __VA_ARGS__ })

__u32 raw_qp(void);
__u32 raw_ah_to(const char *host);

int begin(void);
int end_case(void **state);

int test_datagrams(void);
int test_connections(void);
int test_mads(void);

#endif
