// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One TCP connection, in which a batch is one write and the reader finds messages by their size. */
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../bench.h"

#define READ_BYTES (256 << 10)
#define REST_NS 20000
#define LONGEST_SLEEP_US 10000

static char *tx, *rx;
static int fd, size, batch, unread, receive_flags = MSG_DONTWAIT;

/* The buffers' sizes are left alone: setting one turns the kernel's tuning off. */
static json_t *tcp_open(const struct setup *setup)
{
	json_t *self;

	size = setup->size;
	batch = setup->batch;
	tx = allocate(batch, size);
	rx = allocate(1, READ_BYTES);
	fd = must(socket(setup->local.any.sa_family, SOCK_STREAM, 0), "open a TCP socket");
	/* A stream of batches gains from Nagle's algorithm, and a lone message only waits for it.
	 */
	must(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ batch == 1 }, sizeof(int)),
	     "set TCP_NODELAY");
	self = bind_any_port(fd, setup->local);
	if (setup->serving)
		must(listen(fd, 1), "listen on the TCP socket");
	return self;
}

static void tcp_connect(const struct setup *setup, json_t *peer)
{
	union ip_address remote = with_port_of(peer, setup->remote);
	int listener = fd;

	if (!peer)
		errx(2, "tcp needs a server; use it with `client`");
	if (setup->serving) {
		fd = must(accept(listener, NULL, NULL), "accept the TCP connection");
		close(listener);
	} else {
		must(connect(fd, &remote.any, sizeof(remote)), "connect the TCP socket");
	}
}

/* The server sleeps until a message comes, or it is time to look at its control connection. */
static void tcp_connect_sleeper(const struct setup *setup, json_t *peer)
{
	const struct timeval longest = { .tv_usec = LONGEST_SLEEP_US };

	tcp_connect(setup, peer);
	if (!setup->serving)
		return;
	must(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &longest, sizeof(longest)), "set a timeout");
	receive_flags = 0;
}

static void tcp_send(uint64_t number)
{
	size_t total = (size_t)batch * size;

	for (int i = 0; i < batch; i++)
		write_number(tx + (size_t)i * size, number + i);
	for (size_t sent = 0; sent < total;)
		sent += must(send(fd, tx + sent, total - sent, 0), "send");
}

/* A stream of small writes is several times as fast if its reader does not poll flat out. */
static void rest(void)
{
	for (uint64_t end = now_ns() + REST_NS; now_ns() < end;)
		;
}

static void tcp_receive(struct tally *tally)
{
	ssize_t length = recv(fd, rx + unread, READ_BYTES - unread, receive_flags);
	const char *payload = rx;

	if (length <= 0) {
		if (tally->setup->test->batched)
			rest();
		return;
	}
	for (unread += length; unread >= size; unread -= size, payload += size)
		tally_message(tally, payload, size);
	memmove(rx, payload, unread);
}

const struct transport tcp_transport = { "tcp", tcp_open, tcp_connect, tcp_send, tcp_receive };
const struct transport tcp_sleep_transport = { "tcp-sleep", tcp_open, tcp_connect_sleeper, tcp_send,
					       tcp_receive };
