/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "net/link.h"
#include "port/tap.h"
#include "port/tc_hook.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/if_tun.h>

#define PROGRAM_MAPS 64 /* the most that the verifier allows */

/* Entering a namespace takes CAP_SYS_ADMIN, so one thread stays there and takes orders. */
static struct {
	pthread_mutex_t order_lock;
	sem_t ordered, done;
	tap_job_t *job;
	void *argument;
	int error;
	int (*settled)(void);
	struct nl_sock *netlink;

	/* Deleting waits for grace periods, which threads that do it at once share. */
	struct nl_sock *delete_netlink;
} maker = { .order_lock = PTHREAD_MUTEX_INITIALIZER };

struct tap_order {
	struct tap *tap;
	int xdp;
	int tc;
};

static int open_tap(struct tap *tap, short flags)
{
	struct ifreq request = { .ifr_flags = (short)(IFF_TAP | IFF_NO_PI | flags) };

	snprintf(request.ifr_name, sizeof(request.ifr_name), "xr%d", tap->ifindex);
	tap->fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	/* Owned by root, so that nobody else could attach to it by name. */
	if (tap->fd < 0 || ioctl(tap->fd, TUNSETIFINDEX, &tap->ifindex) ||
	    ioctl(tap->fd, TUNSETIFF, &request) || ioctl(tap->fd, TUNSETOWNER, 0))
		return -errno;
	return 0;
}

static int make_doorbell_tap(struct nl_sock *netlink, void *argument)
{
	const struct tap_order *order = argument;
	struct tap *tap = order->tap;
	int error = open_tap(tap, 0);

	if (error)
		return error;
	tap->link = bpf_link_create(order->xdp, tap->ifindex, BPF_XDP, NULL);
	return tap->link < 0 ? tap->link : link_set_up(netlink, tap->ifindex);
}

/* With no link: its holder could detach that, and then write what it liked to the wire. */
static int make_train_tap(struct nl_sock *netlink, void *argument)
{
	const struct tap_order *order = argument;
	const int ifindex = order->tap->ifindex;

	return open_tap(order->tap, IFF_VNET_HDR) ?: bpf_xdp_attach(ifindex, order->xdp, 0, NULL) ?: tc_attach(ifindex, order->tc) ?: link_set_up(netlink, ifindex);
}

static int enter_namespace(void)
{
	FILE *ipv6;

	if (unshare(CLONE_NEWNET))
		return -errno;
	/* Or each tap would wake the kernel with its own router solicitations. */
	ipv6 = fopen("/proc/sys/net/ipv6/conf/default/disable_ipv6", "we");
	if (ipv6) {
		fputs("1", ipv6);
		fclose(ipv6);
	}
	maker.netlink = netlink_open();
	maker.delete_netlink = netlink_open();
	return maker.netlink && maker.delete_netlink ? maker.settled() : -ENOMEM;
}

static void *take_orders(void *unused)
{
	for (maker.error = enter_namespace();;
	     maker.error = maker.job(maker.netlink, maker.argument)) {
		sem_post(&maker.done);
		TEMP_FAILURE_RETRY(sem_wait(&maker.ordered));
	}
	return unused;
}

int taps_start(int (*settled)(void))
{
	pthread_t thread;
	int error;

	maker.settled = settled;
	sem_init(&maker.ordered, 0, 0);
	sem_init(&maker.done, 0, 0);
	error = pthread_create(&thread, NULL, take_orders, NULL);
	if (error)
		return -error;
	TEMP_FAILURE_RETRY(sem_wait(&maker.done));
	return maker.error;
}

int taps_run(tap_job_t *job, void *argument)
{
	int error;

	pthread_mutex_lock(&maker.order_lock);
	maker.job = job;
	maker.argument = argument;
	sem_post(&maker.ordered);
	TEMP_FAILURE_RETRY(sem_wait(&maker.done));
	error = maker.error;
	pthread_mutex_unlock(&maker.order_lock);
	return error;
}

static int create(tap_job_t *make, struct tap_order order, int ifindex)
{
	int error;

	*order.tap = (struct tap){ .ifindex = ifindex, .fd = -1, .link = -1 };
	error = taps_run(make, &order);
	if (error)
		tap_destroy(order.tap);
	return error;
}

int tap_create(struct tap *tap, int ifindex, int program)
{
	return create(make_doorbell_tap, (struct tap_order){ tap, program, -1 }, ifindex);
}

int tap_create_for_trains(struct tap *tap, int ifindex, int xdp, int tc)
{
	return create(make_train_tap, (struct tap_order){ tap, xdp, tc }, ifindex);
}

void tap_destroy(struct tap *tap)
{
	if (tap->fd >= 0) {
		/* Its program may hold it still, or have made it persistent. */
		link_delete(maker.delete_netlink, tap->ifindex);
		close(tap->fd);
	}
	if (tap->link >= 0) {
		bpf_link_detach(tap->link);
		close(tap->link);
	}
	tap->fd = tap->link = -1;
}

static struct bpf_link_info link_info(const struct tap *tap)
{
	struct bpf_link_info info = {};
	__u32 size = sizeof(info);

	bpf_obj_get_info_by_fd(tap->link, &info, &size);
	return info;
}

bool tap_exists(const struct tap *tap)
{
	struct bpf_link_info info = link_info(tap);

	return info.type == BPF_LINK_TYPE_XDP && info.xdp.ifindex;
}

__u32 tap_link_id(const struct tap *tap)
{
	return link_info(tap).id;
}

static bool program_holds(__u32 program_id, __u32 map_id)
{
	__u32 ids[PROGRAM_MAPS] = {}, size = sizeof(struct bpf_prog_info);
	struct bpf_prog_info info = { .nr_map_ids = PROGRAM_MAPS, .map_ids = (uintptr_t)ids };
	int fd = bpf_prog_get_fd_by_id(program_id);
	bool holds = false;

	if (fd < 0)
		return false;
	bpf_obj_get_info_by_fd(fd, &info, &size);
	close(fd);
	for (int i = 0; i < PROGRAM_MAPS; i++)
		holds |= ids[i] == map_id;
	return holds;
}

/* Opens the port's first tap whose link comes after *link_id. */
static bool next_tap(__u32 port_map_id, __u32 *link_id, struct tap *tap)
{
	while (!bpf_link_get_next_id(*link_id, link_id)) {
		*tap = (struct tap){ .fd = -1, .link = bpf_link_get_fd_by_id(*link_id) };
		if (tap->link < 0)
			continue;
		if (tap_exists(tap) && program_holds(link_info(tap).prog_id, port_map_id))
			return true;
		close(tap->link);
	}
	return false;
}

bool taps_exist(__u32 port_map_id)
{
	__u32 link_id = 0;
	struct tap tap;

	if (!next_tap(port_map_id, &link_id, &tap))
		return false;
	close(tap.link);
	return true;
}

void taps_destroy(__u32 port_map_id)
{
	__u32 link_id = 0;
	struct tap tap;

	while (next_tap(port_map_id, &link_id, &tap))
		tap_destroy(&tap);
}
