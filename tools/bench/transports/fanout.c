// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The ceiling: xroce's way out of the kernel, with no work done on any frame. */
#include <fcntl.h>
#include <linux/if_tun.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../xdp.h"

static struct frame *doorbell;
static size_t length;
static int tap;

static int open_tap(void)
{
	struct ifreq request = { .ifr_name = "doorbell%d", .ifr_flags = IFF_TAP | IFF_NO_PI };
	int fd = must(socket(AF_INET, SOCK_DGRAM, 0), "open a socket");

	/* A tap runs XDP natively only for a writer that does not block. */
	tap = must(open("/dev/net/tun", O_RDWR | O_NONBLOCK), "open /dev/net/tun");
	must(ioctl(tap, TUNSETIFF, &request), "create a tap");
	request.ifr_flags = IFF_UP;
	must(ioctl(fd, SIOCSIFFLAGS, &request), "bring the tap up");
	close(fd);
	return if_nametoindex(request.ifr_name);
}

static json_t *fanout_open(const struct setup *setup)
{
	struct bench_bpf *object = xdp_load(setup->batch);
	int ifindex = nic_of(setup).index;

	for (int slot = 0; slot < setup->batch; slot++)
		must(bpf_map_update_elem(bpf_map__fd(object->maps.slots), &slot, &ifindex, 0),
		     "fill the devmap");
	xdp_attach(object->progs.bench_fan_out, open_tap(), XDP_FLAGS_DRV_MODE);
	return json_object();
}

/* Addressed to the sender itself, the frames get no further than the other end of the cable. */
static void fanout_connect(const struct setup *setup, json_t *peer __attribute__((unused)))
{
	struct nic nic = nic_of(setup);

	length = sizeof(*doorbell) + setup->size;
	doorbell = allocate(1, length);
	build_frame(doorbell, setup, nic.mac, nic.mac);
}

static void fanout_send(uint64_t number __attribute__((unused)))
{
	must(write(tap, doorbell, length), "ring the doorbell");
}

const struct transport fanout_transport = { "fanout", fanout_open, fanout_connect, fanout_send,
					    NULL };
