// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <ifaddrs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "xdp.h"

/* BPF_TCX_INGRESS, which headers before Linux 6.6 lack. */
#define TCX_INGRESS 46

struct bench_bpf *xdp_load(int fan_out_slots)
{
	struct bench_bpf *object = must_have(bench_bpf__open(), "open the BPF object");

	bpf_map__set_max_entries(object->maps.slots, fan_out_slots);
	libbpf_set_print(NULL);
	must(bench_bpf__load(object), "load XDP programs (this needs root)");
	return object;
}

void xdp_attach(const struct bpf_program *program, int ifindex, unsigned int mode)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .flags = mode);

	must(bpf_link_create(bpf_program__fd(program), ifindex, BPF_XDP, &options),
	     "attach XDP (the interface must have no other program)");
}

struct nic nic_of(const struct setup *setup)
{
	struct ifreq request = { 0 };
	struct ifaddrs *all;
	struct nic nic;
	int fd;

	if (setup->local.any.sa_family != AF_INET)
		errx(2, "%s needs an IPv4 address", setup->transport->name);
	must(getifaddrs(&all), "list addresses");
	for (struct ifaddrs *each = all; each; each = each->ifa_next) {
		const struct sockaddr_in *address = (void *)each->ifa_addr;

		if (address && address->sin_family == AF_INET &&
		    address->sin_addr.s_addr == setup->local.v4.sin_addr.s_addr)
			snprintf(request.ifr_name, IF_NAMESIZE, "%s", each->ifa_name);
	}
	freeifaddrs(all);

	fd = must(socket(AF_INET, SOCK_DGRAM, 0), "open a socket");
	must(ioctl(fd, SIOCGIFHWADDR, &request), "read the interface's MAC address");
	close(fd);
	memcpy(nic.name, request.ifr_name, IF_NAMESIZE);
	memcpy(nic.mac, request.ifr_hwaddr.sa_data, ETH_ALEN);
	nic.index = if_nametoindex(nic.name);
	return nic;
}

/* The IP checksum stays zero: the frame ends in XDP on the same link. */
void build_frame(struct frame *frame, const struct setup *setup, const unsigned char *from,
		 const unsigned char *to)
{
	int length = sizeof(*frame) + setup->size;

	*frame = (struct frame){
		.eth.h_proto = htons(ETH_P_IP),
		.ip = { .version = 4,
			.ihl = sizeof(frame->ip) / 4,
			.tot_len = htons(length - offsetof(struct frame, ip)),
			.ttl = 1,
			.protocol = IPPROTO_UDP },
		.udp = { .dest = htons(FRAME_UDP_PORT),
			 .len = htons(length - offsetof(struct frame, udp)) },
	};
	frame->ip.saddr = setup->local.v4.sin_addr.s_addr;
	frame->ip.daddr = setup->remote.v4.sin_addr.s_addr;
	memcpy(frame->eth.h_source, from, ETH_ALEN);
	memcpy(frame->eth.h_dest, to, ETH_ALEN);
}

static json_int_t count_dropped(const struct bench_bpf *object)
{
	int cpus = must(libbpf_num_possible_cpus(), "count the CPUs");
	uint64_t *counts = allocate(cpus, sizeof(*counts)), total = 0;

	must(bpf_map_lookup_elem(bpf_map__fd(object->maps.dropped), &(int){ 0 }, counts),
	     "read the drop counter");
	while (cpus--)
		total += counts[cpus];
	return total;
}

static int index_of(const char *ifname)
{
	int ifindex = if_nametoindex(ifname);

	if (!ifindex)
		errx(1, "no interface is called '%s'; see `ip link`", ifname);
	return ifindex;
}

static void hold(struct bench_bpf *object)
{
	report_and_wait(json_object());
	control_send(STDOUT_FILENO, json_pack("{sI}", "dropped", count_dropped(object)));
	bench_bpf__destroy(object);
}

void hold_xdp_program(const char *ifname, const char *action)
{
	bool drop = !strcmp(action, "drop");
	struct bench_bpf *object;
	int ifindex;

	if (!drop && strcmp(action, "pass") != 0)
		errx(2, "no program is called '%s'; choose drop or pass", action);
	ifindex = index_of(ifname);
	object = xdp_load(1);
	xdp_attach(drop ? object->progs.bench_drop : object->progs.bench_pass, ifindex,
		   XDP_FLAGS_DRV_MODE);
	hold(object);
}

/* A link ends with this process, where a tc filter would go on dropping. */
void hold_sink(const char *ifname)
{
	int ifindex = index_of(ifname);
	struct bench_bpf *object = xdp_load(1);

	must(bpf_link_create(bpf_program__fd(object->progs.bench_sink), ifindex, TCX_INGRESS, NULL),
	     "attach to tc ingress (this needs Linux 6.6)");
	hold(object);
}
