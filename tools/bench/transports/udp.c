// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* UDP sockets: one datagram a buffer, or many with GSO and, on the other side, GRO. */
#include <netinet/udp.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "../bench.h"

#define SOCKET_BUFFER (16 << 20)
#define MAX_SEGMENTS 64
#define MAX_SEGMENTED_BYTES 65000
#define MAX_COALESCED_BYTES 65536

struct vector {
	struct mmsghdr headers[MAX_BATCH];
	struct iovec buffers[MAX_BATCH];
	char *bytes;
	int count;
};

static struct vector tx, rx;
static int fd, size, batch;
/* Set if messages differ in size or host. */
static const struct setup *scattered;
static union ip_address hosts[MAX_HOSTS];

/* Lays @total bytes out as buffers of @each, of which the last may be shorter. */
static void lay_out(struct vector *vector, int total, int each)
{
	vector->bytes = allocate(1, total);
	for (int offset = 0; offset < total; offset += each) {
		int i = vector->count++;

		vector->buffers[i] =
			(struct iovec){ vector->bytes + offset, MIN(each, total - offset) };
		vector->headers[i].msg_hdr.msg_iov = &vector->buffers[i];
		vector->headers[i].msg_hdr.msg_iovlen = 1;
	}
}

static int set_option(int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

/* Only root may exceed net.core.rmem_max and wmem_max. */
static void enlarge_buffer(int forced, int capped)
{
	if (set_option(SOL_SOCKET, forced, SOCKET_BUFFER))
		must(set_option(SOL_SOCKET, capped, SOCKET_BUFFER), "enlarge a socket buffer");
}

static json_t *open_socket(const struct setup *setup, int segments, int receive_size)
{
	union ip_address local = setup->local;

	size = setup->size;
	batch = setup->batch;
	lay_out(&tx, batch * size, segments * size);
	lay_out(&rx, receive_batch(setup) * receive_size, receive_size);

	fd = must(socket(local.any.sa_family, SOCK_DGRAM, 0), "open a UDP socket");
	enlarge_buffer(SO_RCVBUFFORCE, SO_RCVBUF);
	enlarge_buffer(SO_SNDBUFFORCE, SO_SNDBUF);
	if (setup->hosts > 1)
		local = (union ip_address){ .v6.sin6_family = local.any.sa_family };
	return bind_any_port(fd, local);
}

static json_t *udp_open(const struct setup *setup)
{
	return open_socket(setup, 1, setup->size);
}

static json_t *open_segmenting(const struct setup *setup, int receive_size)
{
	int segments = MIN(MAX_SEGMENTS, MAX_SEGMENTED_BYTES / setup->size);
	json_t *self = open_socket(setup, segments, receive_size);

	must(set_option(SOL_UDP, UDP_SEGMENT, size), "turn UDP GSO on");
	return self;
}

static json_t *udp_gso_open(const struct setup *setup)
{
	return open_segmenting(setup, setup->size);
}

static json_t *udp_gro_open(const struct setup *setup)
{
	json_t *self = open_segmenting(setup, MAX_COALESCED_BYTES);

	must(set_option(SOL_UDP, UDP_GRO, 1), "turn UDP GRO on");
	return self;
}

/* A connected socket is spared a route lookup for each message, but has only one peer. */
static void udp_connect(const struct setup *setup, json_t *peer)
{
	scattered = is_scattered(setup) ? setup : NULL;
	for (int i = 0; i < setup->hosts; i++)
		hosts[i] = with_port_of(peer, host_in_turn(setup, i));
	if (setup->hosts == 1)
		must(connect(fd, &hosts->any, sizeof(*hosts)), "connect the UDP socket");
}

static void scatter(uint64_t number)
{
	for (int i = 0; i < batch; i++, number++) {
		tx.buffers[i].iov_len = size_of(scattered, number);
		if (scattered->hosts > 1) {
			tx.headers[i].msg_hdr.msg_name = &hosts[number % scattered->hosts];
			tx.headers[i].msg_hdr.msg_namelen = sizeof(*hosts);
		}
	}
}

static void udp_send(uint64_t number)
{
	for (int i = 0; i < batch; i++)
		write_number(tx.bytes + (size_t)i * size, number + i);
	if (scattered)
		scatter(number);
	if (tx.count == 1 && !scattered)
		must(send(fd, tx.bytes, tx.buffers[0].iov_len, 0), "send");
	else
		for (int sent = 0; sent < tx.count;)
			sent += must(sendmmsg(fd, tx.headers + sent, tx.count - sent, 0), "send");
}

static void udp_receive(struct tally *tally)
{
	int count = recvmmsg(fd, rx.headers, rx.count, MSG_DONTWAIT, NULL);

	for (int i = 0; i < count; i++) {
		const char *payload = rx.buffers[i].iov_base;
		bool whole = !(rx.headers[i].msg_hdr.msg_flags & MSG_TRUNC);

		for (int left = rx.headers[i].msg_len; left > 0; left -= size, payload += size)
			tally_message(tally, payload, whole ? MIN(left, size) : 0);
	}
}

const struct transport udp_transport = { "udp", udp_open, udp_connect, udp_send, udp_receive };
const struct transport udp_gso_transport = { "udp-gso", udp_gso_open, udp_connect, udp_send,
					     udp_receive };
const struct transport udp_gro_transport = { "udp-gro", udp_gro_open, udp_connect, udp_send,
					     udp_receive };
