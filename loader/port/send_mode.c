/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <xroce/abi/ring.h>

#include "log.h"
#include "net/links.h"
#include "port/drivers.h"
#include "port/send_mode.h"
#include "port/sender.h"
#include "probe.skel.h"

#define PROBE_CLONES 2

int send_probe_open(struct send_probe *probe, __u32 ifindex)
{
	struct xr_probe *object = probe->object = xr_probe__open_and_load();
	int error = object ? fan_out_fill(bpf_map__fd(object->maps.xr_probe_pair), PROBE_CLONES,
					  ifindex, bpf_program__fd(object->progs.xr_probe_egress))
			   : -errno;

	if (!object || error)
		return fail(error,
			    "the kernel refused a devmap program (%s): run with -v for its reasons",
			    strerror(-error));
	error = tap_create(&probe->tap, PROBE_IFINDEX, bpf_program__fd(object->progs.xr_probe));
	if (error)
		return fail(error,
			    "cannot make a tap device (%s): is /dev/net/tun there and the tun "
			    "module loaded?",
			    strerror(-error));
	return 0;
}

/* A tap runs XDP natively only when its descriptor does not block. */
static unsigned int untouched_clones(const struct send_probe *probe, int native)
{
	static const __u8 frame[XR_HEADER_ALLOWANCE];

	if (ioctl(probe->tap.fd, FIONBIO, &native) ||
	    write(probe->tap.fd, frame, sizeof(frame)) < 0)
		return 0;
	return probe->object->bss->untouched_clones;
}

bool send_probe_generic_fan_out(const struct send_probe *probe)
{
	return untouched_clones(probe, false) == PROBE_CLONES;
}

/* Else the kernel builds a frame first and finds out then, and only the peer's XDP is visible. */
static bool kernel_checks_targets(const struct link *nic)
{
	__u64 features;

	return xdp_features_get(nic->ifindex, &features);
}

static bool veth_peer_listens(struct nl_sock *netlink, const struct link *veth)
{
	struct link peer;

	return kernel_checks_targets(veth) ||
	       (!link_get_lower(netlink, veth, &peer) && peer.native_xdp);
}

static bool vf_lacks_queues(struct nl_sock *netlink, const struct link *nic, long cpus)
{
	struct link_hardware hardware;
	struct links links;
	bool lacks = false;

	links_get(netlink, &links);
	FOR_EACH_LINK(link, &links) {
		if (link->master != nic->ifindex)
			continue;
		link_get_hardware(netlink, link, &hardware);
		lacks |= driver_lacks_queues(&hardware, cpus);
	}
	links_free(&links);
	return lacks;
}

const char *why_send_generic(const struct send_probe *probe, struct nl_sock *netlink,
			     const struct xr_port *port, const struct link *nic,
			     const struct link_hardware *hardware)
{
	long cpus = sysconf(_SC_NPROCESSORS_CONF);
	bool veth = link_is(nic, "veth");

	if (port->config.mode == XR_MODE_GENERIC)
		return "--mode generic asked for it";
	/* Drivers make their XDP transmit rings for a program. A veth needs only its peer's. */
	if (port->receive_mode != XR_MODE_NATIVE && !veth && !nic->native_xdp)
		return "the driver sends natively only while it runs a native XDP program";
	if (link_is(nic, "bond"))
		return "a bond does not say whether each slave takes redirected frames";
	if (driver_lacks_queues(hardware, cpus))
		return "the NIC has fewer queues than there are CPUs";
	if ((driver_named(hardware->driver)->demands & DEMANDS_THOSE_OF_ITS_VF) &&
	    vf_lacks_queues(netlink, nic, cpus))
		return "the NIC's VF has fewer queues than there are CPUs";
	if (untouched_clones(probe, true) == PROBE_CLONES &&
	    (!veth || veth_peer_listens(netlink, nic)))
		return NULL;
	if (veth && !kernel_checks_targets(nic))
		return "the veth's peer has no XDP, and this kernel does not say whether GRO will "
		       "do";
	return veth ? "the veth's peer has neither XDP nor GRO"
		    : "the driver does not transmit redirected frames";
}
