// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The TCP connection between client and server, which carries one JSON object at a time. */
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "bench.h"

/* A dual-stack listener names IPv4 hosts in IPv6 form, which would slow the UDP peer down. */
static void unmap_ipv4(union ip_address *address)
{
	if (address->any.sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
		address->v4 = (struct sockaddr_in){
			.sin_family = AF_INET,
			.sin_addr.s_addr = address->v6.sin6_addr.s6_addr32[3],
		};
}

/* Messages travel between the same two addresses as the connection. */
static int adopt_addresses(struct setup *setup, int fd)
{
	socklen_t length = sizeof(setup->local);

	must(getsockname(fd, &setup->local.any, &length), "read the local address");
	must(getpeername(fd, &setup->remote.any, &length), "read the peer's address");
	unmap_ipv4(&setup->local);
	unmap_ipv4(&setup->remote);
	return fd;
}

static int without_delay(int fd)
{
	must(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)), "set TCP_NODELAY");
	return fd;
}

int control_accept(struct setup *setup)
{
	union ip_address any = { .v6 = { .sin6_family = AF_INET6,
					 .sin6_port = htons(setup->port) } };
	int listener = must(socket(AF_INET6, SOCK_STREAM, 0), "open a socket");
	int fd;

	must(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)),
	     "set SO_REUSEADDR");
	if (bind(listener, &any.any, sizeof(any)) || listen(listener, 1))
		err(1, "cannot listen on port %d (choose another with --port)", setup->port);
	control_send(STDOUT_FILENO, json_pack("{si}", "listening", setup->port));
	fd = must(accept(listener, NULL, NULL), "accept the client");
	close(listener);
	return adopt_addresses(setup, without_delay(fd));
}

/* With SOCK_DGRAM this only finds the two addresses, and needs no server. */
int control_connect(struct setup *setup, const char *host, int type)
{
	struct addrinfo hints = { .ai_socktype = type }, *found;
	char port[sizeof("65535")];
	int error, fd;

	snprintf(port, sizeof(port), "%hu", (unsigned short)setup->port);
	error = getaddrinfo(host, port, &hints, &found);
	if (error)
		errx(1, "%s: %s; give the server's name or address", host, gai_strerror(error));
	fd = must(socket(found->ai_family, type, 0), "open a socket");
	if (connect(fd, found->ai_addr, found->ai_addrlen))
		err(1, "cannot reach %s port %s (start `xroce-bench server` there)", host, port);
	freeaddrinfo(found);
	return adopt_addresses(setup, type == SOCK_STREAM ? without_delay(fd) : fd);
}

/* Takes over the reference to @message. */
void control_send(int fd, json_t *message)
{
	char *text = must_have(json_dumps(message, JSON_REAL_PRECISION(9)), "encode a message");

	must(dprintf(fd, "%s\n", text), "write a message");
	free(text);
	json_decref(message);
}

json_t *control_receive(int fd)
{
	json_t *message = json_loadfd(fd, JSON_DISABLE_EOF_CHECK, NULL);
	char newline;

	if (!json_is_object(message) || read(fd, &newline, 1) != 1)
		errx(1, "the other side stopped or is not xroce-bench; see its output");
	return message;
}

bool control_readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

/* Lets whoever started us look at this moment's state: goes on at a line or the end of input. */
void report_and_wait(json_t *message)
{
	int byte;

	control_send(STDOUT_FILENO, message);
	do
		byte = getchar();
	while (byte != '\n' && byte != EOF);
}
