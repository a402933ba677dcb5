// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* AF_XDP in copy mode on queue 0. Headers are built once, ahead of the run. */
#include <errno.h>
#include <netinet/ether.h>
#include <sys/socket.h>
#include <xdp/xsk.h>

#include "../xdp.h"

#define CHUNK XSK_UMEM__DEFAULT_FRAME_SIZE
#define RX_CHUNKS XSK_RING_CONS__DEFAULT_NUM_DESCS
#define TX_CHUNKS MAX_BATCH

/* The first TX_CHUNKS chunks are for sending, in turn. */
static char *chunks;
static struct xsk_ring_prod fill, tx;
static struct xsk_ring_cons completions, rx;
static uint32_t batch, rx_batch, length, in_flight;
static struct nic nic;
static int fd;

static struct frame *frame_at(uint64_t offset)
{
	return (struct frame *)(chunks + offset);
}

static json_t *af_xdp_open(const struct setup *setup)
{
	const struct xsk_socket_config config = {
		.rx_size = RX_CHUNKS,
		.tx_size = TX_CHUNKS,
		.libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD,
		.bind_flags = XDP_COPY,
	};
	const size_t total = (size_t)(TX_CHUNKS + RX_CHUNKS) * CHUNK;
	struct bench_bpf *object = xdp_load(1);
	struct xsk_socket *socket;
	struct xsk_umem *umem;
	uint32_t index = 0;

	nic = nic_of(setup);
	batch = setup->batch;
	rx_batch = receive_batch(setup);
	length = sizeof(struct frame) + setup->size;
	if (length > CHUNK - XDP_PACKET_HEADROOM)
		errx(2, "an AF_XDP frame must fit in a page; lower --size");
	chunks = allocate(1, total);
	if (xsk_umem__create(&umem, chunks, total, &fill, &completions, NULL) ||
	    xsk_socket__create(&socket, nic.name, 0, umem, &rx, &tx, &config))
		err(1, "cannot bind an AF_XDP socket to %s", nic.name);
	fd = xsk_socket__fd(socket);

	xsk_ring_prod__reserve(&fill, RX_CHUNKS, &index);
	for (uint64_t i = 0; i < RX_CHUNKS; i++)
		*xsk_ring_prod__fill_addr(&fill, index++) = (TX_CHUNKS + i) * CHUNK;
	xsk_ring_prod__submit(&fill, RX_CHUNKS);
	must(bpf_map_update_elem(bpf_map__fd(object->maps.sockets), &(int){ 0 }, &fd, 0),
	     "publish the AF_XDP socket");
	xdp_attach(object->progs.bench_to_socket, nic.index, XDP_FLAGS_DRV_MODE);
	return json_pack("{ss}", "mac", ether_ntoa((struct ether_addr *)nic.mac));
}

static void af_xdp_connect(const struct setup *setup, json_t *peer)
{
	const char *text = json_string_value(json_object_get(peer, "mac"));
	const struct ether_addr *mac = text ? ether_aton(text) : NULL;

	for (uint64_t i = 0; i < TX_CHUNKS; i++)
		build_frame(frame_at(i * CHUNK), setup, nic.mac,
			    mac ? mac->ether_addr_octet : nic.mac);
}

static void transmit(void)
{
	uint32_t index, done;

	if (send(fd, NULL, 0, MSG_DONTWAIT) < 0 && errno != EAGAIN && errno != EBUSY)
		err(1, "cannot send");
	done = xsk_ring_cons__peek(&completions, TX_CHUNKS, &index);
	xsk_ring_cons__release(&completions, done);
	in_flight -= done;
}

static void af_xdp_send(uint64_t number)
{
	uint32_t index;

	while (in_flight + batch > TX_CHUNKS || !xsk_ring_prod__reserve(&tx, batch, &index))
		transmit();
	for (uint32_t i = 0; i < batch; i++, index++) {
		uint64_t offset = (uint64_t)(index % TX_CHUNKS) * CHUNK;

		write_number(frame_at(offset)->payload, number + i);
		*xsk_ring_prod__tx_desc(&tx, index) =
			(struct xdp_desc){ .addr = offset, .len = length };
	}
	xsk_ring_prod__submit(&tx, batch);
	in_flight += batch;
	/* One call takes only so many frames. */
	do
		transmit();
	while (xsk_prod_nb_free(&tx, TX_CHUNKS) < TX_CHUNKS);
}

static void af_xdp_receive(struct tally *tally)
{
	uint32_t from = 0, to = 0, count = xsk_ring_cons__peek(&rx, rx_batch, &from);

	if (!count)
		return;
	while (!xsk_ring_prod__reserve(&fill, count, &to))
		;
	for (uint32_t i = 0; i < count; i++) {
		const struct xdp_desc *desc = xsk_ring_cons__rx_desc(&rx, from + i);

		tally_message(tally, frame_at(desc->addr)->payload,
			      desc->len - sizeof(struct frame));
		*xsk_ring_prod__fill_addr(&fill, to + i) = desc->addr;
	}
	xsk_ring_prod__submit(&fill, count);
	xsk_ring_cons__release(&rx, count);
}

const struct transport af_xdp_transport = { "af-xdp", af_xdp_open, af_xdp_connect, af_xdp_send,
					    af_xdp_receive };
