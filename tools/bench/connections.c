// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Time to open TCP connections to one listener and hold them all, as cmtime does for RDMA. */
#include <unistd.h>

#include "bench.h"

#define CONNECTIONS 1000

static int tcp_socket(const struct setup *setup)
{
	return must(socket(setup->local.any.sa_family, SOCK_STREAM, 0), "open a TCP socket");
}

void accept_connections(struct setup *setup)
{
	const int control = control_accept(setup), listener = tcp_socket(setup);
	const int count = json_integer_value(json_object_get(control_receive(control), "count"));
	json_t *self = bind_any_port(listener, setup->local);

	allow_many_descriptors();
	must(listen(listener, count), "listen on the TCP socket");
	control_send(control, self);
	for (int i = 0; i < count; i++)
		must(accept(listener, NULL, NULL), "accept a connection");
	control_send(control, json_pack("{si}", "count", count));
}

void open_connections(struct setup *setup, const char *host)
{
	const int control = control_connect(setup, host, SOCK_STREAM);
	const int count = setup->count ?: CONNECTIONS;
	union ip_address listener;
	json_t *result;
	uint64_t start;

	allow_many_descriptors();
	control_send(control, json_pack("{si}", "count", count));
	listener = with_port_of(control_receive(control), setup->remote);
	start = now_ns();
	for (int i = 0; i < count; i++)
		must(connect(tcp_socket(setup), &listener.any, sizeof(listener)), "connect");
	result = control_receive(control);
	json_object_set_new(result, "ns", json_integer(now_ns() - start));
	control_send(STDOUT_FILENO, result);
}
