/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "fixture.h"

struct rdma_event_channel *servers, *clients;
enum rdma_port_space port_space;
__u32 answered;

static int service;

struct sockaddr *address(const char *text, uint16_t port)
{
	static struct sockaddr_in name;

	name = (struct sockaddr_in){ AF_INET, htons(port), { inet_addr(text) }, { 0 } };
	return (struct sockaddr *)&name;
}

bool is_readable(const struct rdma_event_channel *channel, int wait_ms)
{
	return poll(&(struct pollfd){ channel->fd, POLLIN, 0 }, 1, wait_ms) == 1;
}

struct rdma_cm_event *expect(struct rdma_event_channel *channel, enum rdma_cm_event_type type,
			     int status)
{
	struct rdma_cm_event *event;

	assert_true(is_readable(channel, PATIENCE_SECONDS * 1000));
	assert_ok(rdma_get_cm_event(channel, &event));
	assert_string_equal(rdma_event_str(event->event), rdma_event_str(type));
	assert_int_equal(event->status, status);
	if (event->listen_id)
		defer(rdma_destroy_id, event->id);
	defer(rdma_ack_cm_event, event);
	return event;
}

struct rdma_cm_id *new_id(struct rdma_event_channel *channel)
{
	struct rdma_cm_id *id;

	assert_ok(rdma_create_id(channel, &id, NULL, port_space));
	defer(rdma_destroy_id, id);
	return id;
}

struct rdma_cm_id *listening(struct rdma_cm_id *id, int backlog)
{
	assert_ok(rdma_bind_addr(id, address(HOST, PORT)));
	assert_ok(rdma_listen(id, backlog));
	return id;
}

struct rdma_cm_id *new_listener(void)
{
	return listening(new_id(servers), 0);
}

struct rdma_cm_event *next_request(void)
{
	return expect(servers, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
}

struct rdma_cm_id *route_to(struct rdma_cm_id *id, const char *host)
{
	assert_ok(rdma_resolve_addr(id, NULL, address(host, PORT), 1000));
	expect(clients, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
	assert_ok(rdma_resolve_route(id, 1000));
	expect(clients, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
	return id;
}

struct rdma_cm_id *route(struct rdma_cm_id *id)
{
	return route_to(id, HOST);
}

struct rdma_cm_id *routed(void)
{
	return route(new_id(clients));
}

static int destroy_qp(struct rdma_cm_id *id)
{
	rdma_destroy_qp(id);
	return 0;
}

struct rdma_cm_id *with_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = { .cap = { 2, 2, 1, 1, 0 }, .qp_type = IBV_QPT_RC };

	assert_ok(rdma_create_qp(id, NULL, &attr));
	defer(destroy_qp, id);
	return id;
}

struct ends connected_from(struct rdma_cm_id *client)
{
	struct ends ends = { .client = with_qp(client) };

	assert_ok(rdma_connect(ends.client, NULL));
	ends.server = with_qp(next_request()->id);
	assert_ok(rdma_accept(ends.server, NULL));
	expect(clients, RDMA_CM_EVENT_ESTABLISHED, 0);
	expect(servers, RDMA_CM_EVENT_ESTABLISHED, 0);
	return ends;
}

struct ends connected(void)
{
	return connected_from(routed());
}

void expect_traffic(struct ends ends)
{
	char received[8] = "";
	struct ibv_mr *mr = rdma_reg_msgs(ends.server, received, sizeof(received));
	struct ibv_wc wc = { 0 };

	assert_non_null(mr);
	assert_ok(rdma_post_recv(ends.server, NULL, received, sizeof(received), mr));
	assert_ok(rdma_post_send(ends.client, NULL, "hello", 6, NULL, IBV_SEND_INLINE));
	eventually(ibv_poll_cq(ends.server->recv_cq, 1, &wc));
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_string_equal(received, "hello");
	assert_ok(rdma_dereg_mr(mr));
}

static int make_call(struct xr_call *made)
{
	const int error = xr_call(service, made);

	xr_descriptors_close(&made->passed);
	answered = made->result.number;
	return -error;
}

int call(enum xr_operation operation, union xr_arguments arguments)
{
	const bool attaches = operation == XR_SEND_SIDR_REQUEST || operation == XR_SEND_SIDR_REPLY;
	struct xr_attachment attachment = { 0 };

	return make_call(&(struct xr_call){ .operation = operation,
					    .arguments = arguments,
					    .attachment = attaches ? &attachment : NULL });
}

int call_with_socket(enum xr_operation operation, union xr_arguments arguments, int fd)
{
	return make_call(&(struct xr_call){ .operation = operation,
					    .arguments = arguments,
					    .given = { .count = 1, .fd = { fd } } });
}

int call_with_mad(struct xr_cm_message message, struct xr_mad *mad)
{
	return make_call(
		&(struct xr_call){ .operation = XR_SEND_CM, .arguments.cm = message, .mad = mad });
}

__u32 raw_qp(void)
{
	assert_ok(CALL(XR_CREATE_QP, .qp = { 0 }));
	return answered;
}

__u32 raw_ah_to(const char *host)
{
	union xr_gid gid;
	struct xr_av av = { 0 };

	xr_gid_from_ipv4(&gid, inet_addr(host));
	xr_av_set_grh(&av, &gid, 0, 1, 1, 0);
	xr_av_set_port(&av, XR_PORT_NUMBER);
	assert_ok(CALL(XR_CREATE_AH, .av = av));
	return answered;
}

int begin(void)
{
	struct ucred peer;

	servers = rdma_create_event_channel();
	clients = rdma_create_event_channel();
	service = xr_connect(0, &peer);
	return !servers || !clients || CALL(XR_OPEN, .claim.ring_version = XR_RING_VERSION);
}

int end_case(void **state __attribute__((unused)))
{
	return run_deferred();
}
