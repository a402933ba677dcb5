/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Starting a service. A first load, adoption after a crash and an upgrade are one sequence:
 * prepare the new programs, switch the NIC, and only then relieve the old service, if one runs.
 */
#include <stdlib.h>

#include "log.h"
#include "net/gid_scan.h"
#include "port/kernel.h"
#include "port/migrate.h"
#include "port/receive_mode.h"
#include "port/receiver.h"
#include "port/refusals.h"
#include "port/sender.h"
#include "service/context.h"
#include "service/daemon.h"
#include "service/gids.h"
#include "service/gsi.h"
#include "service/load.h"
#include "service/loop.h"
#include "service/network.h"
#include "service/rdma.h"
#include "service/responder.h"
#include "service/service.h"
#include "service/strays.h"
#include "service/sysfs.h"
#include "service/takeover.h"
#include "service/trains.h"
#include "service/vacancy.h"

/* Most drivers restart the link when XDP comes or goes. */
#define CARRIER_WAIT_MS 15000
#define CARRIER_POLL_MS 20

static int find_nic(struct service *service, const char *name)
{
	struct link *nic = &service->nic, master;
	int ifindex = (int)if_nametoindex(name);

	if (!ifindex || link_get(service->netlink, ifindex, nic))
		return fail(-ENODEV,
			    "no interface '%s' in this network namespace: `ip link` lists them",
			    name);
	if (!nic->ethernet)
		return fail(-EINVAL,
			    "%s is not Ethernet: name a NIC, or use --infiniband for a port "
			    "without one",
			    name);
	if (!nic->up)
		return fail(-ENETDOWN, "%s is down: run `ip link set %s up`", name, name);
	if (!xr_roce_mtu(nic->mtu))
		return fail(-EINVAL,
			    "the MTU of %s, %u, is too small for RoCE: raise it to at least %d",
			    name, nic->mtu, 256 + XR_HEADER_ALLOWANCE);
	if (nic->master && strcmp(nic->slave_kind, "vrf") != 0 &&
	    !link_get(service->netlink, nic->master, &master))
		return fail(-EINVAL,
			    "%s is part of %s, which has the addresses: run `xroce load %s`", name,
			    master.name, master.name);
	return 0;
}

/* Of two ports with one address, the lower would take the packets of both. */
static int check_overlap(struct service *service, const struct devices *devices)
{
	const struct link *nic = &service->nic;

	for (unsigned int i = 0; nic->ifindex && i < devices->count; i++) {
		const struct device *device = &devices->at[i];
		struct link other;

		if (!device->ifindex || device->ifindex == (__u32)nic->ifindex ||
		    link_get(service->netlink, (int)device->ifindex, &other))
			continue;
		if (gid_scan_covers(service->netlink, &other, nic->ifindex))
			return fail(
				-EEXIST,
				"%s lies on %s, so its addresses are %s's already: see `xroce gid`",
				nic->name, other.name, device->name);
		if (gid_scan_covers(service->netlink, nic, other.ifindex))
			return fail(-EEXIST,
				    "%s would take the addresses of %s above it: run `xroce unload "
				    "%s` first",
				    nic->name, other.name, device->name);
	}
	return 0;
}

static int listen_as(struct service *service, unsigned int device)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), error;
	struct sockaddr_un address;
	socklen_t length = xr_control_address(device, &address);

	if (fd < 0)
		return -errno;
	if (bind(fd, (struct sockaddr *)&address, length)) {
		error = -errno;
		close(fd);
		return error;
	}
	service->listener = fd;
	return 0;
}

static bool is_loaded(const struct devices *devices, unsigned int number)
{
	for (unsigned int i = 0; i < devices->count; i++)
		if (devices->at[i].number == number)
			return devices->at[i].port_map_id;
	return false;
}

static int create_port(struct service *service, const struct devices *devices,
		       const struct xr_port_config *config)
{
	struct xr_port_header header = {
		.version = XR_MAPS_VERSION,
		.netns_cookie = state_netns_cookie(),
		.ifindex = service->nic.ifindex,
	};
	struct xr_port *port;
	int error;

	while (is_loaded(devices, header.device) || listen_as(service, header.device))
		if (++header.device == XR_MAX_DEVICES)
			return fail(-ENOSPC,
				    "all %d device names of this namespace are taken: unload one, "
				    "or see `ss -xlp` for who holds @xroce/N",
				    XR_MAX_DEVICES);
	error = state_create(&service->state, &header);
	if (error)
		return fail(error,
			    "the kernel refused the BPF maps (%s): run with -v for its reasons",
			    strerror(-error));
	port = service->state.port;
	port->config = *config;
	port->pkeys[0] = XR_PKEY_DEFAULT;
	if (config->infiniband) {
		port->mtu = XR_MAX_PAYLOAD;
		port->link_up = true;
	}
	return 0;
}

static void await_carrier(struct service *service)
{
	for (int waited = 0; waited < CARRIER_WAIT_MS; waited += CARRIER_POLL_MS) {
		if (link_get(service->netlink, service->nic.ifindex, &service->nic) ||
		    service->nic.carrier)
			return;
		usleep(CARRIER_POLL_MS * 1000);
	}
}

/* The receive program goes last, so that a failure before it changes nothing. */
static int load_programs(struct service *service)
{
	bool had_carrier = service->nic.carrier;
	int error = taps_start(daemon_drop_privileges);

	if (error)
		return fail(error,
			    "cannot make a network namespace for the doorbells (%s): raise "
			    "user.max_net_namespaces",
			    strerror(-error));
	error = sender_load(&service->sender, &service->state);
	if (error || !service->nic.ifindex)
		return error;
	error = send_probe_open(&service->probe, service->nic.ifindex) ?: network_watch(service)
		?: receiver_attach(&service->state, service->netlink, &service->nic);
	if (error)
		return error;
	refusals_count(&service->state);
	if (had_carrier)
		await_carrier(service);
	return 0;
}

/* Returns the connection to the old service, which stands still until it is released, or -1. */
static int relieve(struct service *service)
{
	struct xr_call call = { .operation = XR_HAND_OVER };
	int connection = xr_dial(service->state.port->header.device, &call, DEVICE_PATIENCE_MS);

	if (connection < 0)
		return -1;
	if (call.passed.count <= XR_FD_LEDGER) {
		xr_descriptors_close(&call.passed);
		close(connection);
		return -1;
	}
	close(service->ledger);
	service->ledger = call.passed.fd[XR_FD_LEDGER];
	service->listener = call.passed.fd[XR_FD_LISTENER];
	return connection;
}

/* If the old service was killed a moment ago, its socket may still be closing. */
static int claim_name(struct service *service)
{
	unsigned int device = service->state.port->header.device;

	for (int attempt = 0; service->listener < 0 && listen_as(service, device); attempt++) {
		if (attempt == 100)
			return fail(-EADDRINUSE,
				    "another process holds the socket @xroce/%u: end it (`ss -xlp` "
				    "names it) and load again",
				    device);
		usleep(10000);
	}
	return 0;
}

/*
 * By asking: a service that is being killed still accepts connections. One that is stopped can be
 * neither relieved nor ignored.
 */
static int probe_service(const struct device *device, bool *runs)
{
	int error = device_probe(device->number, NULL);

	*runs = !service_is_absent(error);
	return error == -EAGAIN ? device_unreachable(device, error) : 0;
}

/* Whatever can be refused comes before the NIC is switched. Sets *old as relieve() returns it. */
static int take_charge(struct service *service, bool relieving, int *old)
{
	unsigned int device = service->state.port->header.device;
	int error = kernel_check() ?: migrate_prepare(&service->state);

	if (!error && !relieving)
		error = claim_name(service);
	error = error ?: load_programs(service);
	if (error)
		return error;
	if (relieving)
		*old = relieve(service);
	/* The old service failed just now. Both sets of programs work on the same maps. */
	if (claim_name(service))
		return fail(-EADDRINUSE, XR_DEVICE_PREFIX "%u carries traffic meanwhile", device);
	/* Again for an inherited socket: this is when the kernel notes who the service is. */
	return listen(service->listener, SOMAXCONN);
}

static void announce(const struct service *service, const char *verb)
{
	const struct xr_port *port = service->state.port;

	if (port->config.infiniband) {
		printf(XR_DEVICE_PREFIX "%u %s: InfiniBand, LID %u, LMC %u\n", port->header.device,
		       verb, port->config.lid, port->config.lmc);
		return;
	}
	printf(XR_DEVICE_PREFIX "%u %s on %s: %s receive, %s send%s, MTU %u%s\n",
	       port->header.device, verb, service->nic.name, mode_name(port->receive_mode),
	       port->send_mode == XR_MODE_NATIVE ? "native" : "generic",
	       port->trains ? " with trains" : "", port->mtu,
	       port->link_up ? "" : ", no carrier yet");
}

static void set_last_words(const struct service *service)
{
	const struct xr_port *port = service->state.port;

	/* No NIC holds an InfiniBand port, only the programs that use it. */
	daemon_set_last_words(
		"xroce: the service has ended, but " XR_DEVICE_PREFIX "%u stays loaded%s: "
		"load again to adopt it, or run `xroce unload " XR_DEVICE_PREFIX "%u`\n",
		port->header.device, port->config.infiniband ? " while programs use it" : "",
		port->header.device);
}

enum predecessor {
	NO_PORT,
	DEAD_SERVICE,
	RUNNING_SERVICE,
};

static int serve(struct service *service, int turn, enum predecessor predecessor, const char *verb)
{
	int old = -1, vacancy, error = take_charge(service, predecessor == RUNNING_SERVICE, &old);

	if (error) {
		service->state.port->header.unloaded = predecessor == NO_PORT;
		return error;
	}
	state_gids(&service->state, service->gids);
	migrate_commit(&service->state);
	trains_start(service);
	contexts_adopt(service);
	if (service->nic.ifindex) {
		gsi_start(service);
		rdma_start(service);
		network_refresh(service);
	} else {
		gids_refresh(service);
	}
	responder_start(service);
	sysfs_start();
	error = daemon_drop_privileges();
	if (error)
		return error;

	set_last_words(service);
	announce(service, verb);
	/* Before the old service exits, which its supervisor would take for the end. */
	daemon_announce_pid();
	takeover_release(old);
	strays_start(service);
	vacancy = vacancy_watch(service);
	close(turn);
	daemon_ready();
	return loop_run(service, vacancy);
}

static const char *differing_option(const struct load_request *request,
				    const struct xr_port_config *loaded)
{
	const struct xr_port_config *wanted = &request->config;

	if ((request->named & LOAD_MODE) && wanted->mode != loaded->mode)
		return "--mode";
	if ((request->named & LOAD_TRAINS) && wanted->trains != loaded->trains)
		return "--trains";
	if ((request->named & LOAD_RATE) && wanted->rate_mbps != loaded->rate_mbps)
		return "--rate";
	if ((request->named & LOAD_GROUP) && wanted->group != loaded->group)
		return "--group";
	if ((request->named & LOAD_ROCE_V1) && wanted->roce_v1 != loaded->roce_v1)
		return "--roce-v1";
	if ((request->named & LOAD_STRICT_VLANS) && !loaded->strict_vlans)
		return "--strict-vlans";
	if ((request->named & LOAD_ANSWER_PINGS) && wanted->answer_pings != loaded->answer_pings)
		return "--answer-pings";
	return wanted->lmc != loaded->lmc ? "--lmc" : NULL;
}

/* Sets *found to NULL if the request is for a new port. */
static int open_requested(struct service *service, struct devices *devices,
			  const struct load_request *request, const struct device **found)
{
	*found = NULL;
	for (struct device *device = devices->at; device < devices->at + devices->count; device++) {
		int error;

		if (device->ifindex != (__u32)service->nic.ifindex)
			continue;
		error = device_open(device, &service->state);
		if (error == -ENOENT) {
			device->port_map_id = 0;
		} else if (error || service->state.port->config.lid == request->config.lid) {
			*found = device;
			return error;
		}
		state_close(&service->state);
	}
	return 0;
}

/* Returns the turn to close. */
static int begin(struct service *service, struct devices *devices)
{
	int turn = takeover_begin(devices);

	if (turn < 0)
		return turn;
	service->netlink = netlink_open();
	if (!service->netlink)
		return fail(-EIO, "cannot open routing netlink: is it filtered for this process?");
	return turn;
}

static int load_again(struct service *service, int turn, const struct device *device,
		      const struct load_request *request)
{
	const char *option = differing_option(request, &service->state.port->config);
	bool runs;
	int error;

	if (option)
		return fail(-EEXIST, "%s is loaded with another %s: run `xroce unload %s` first",
			    device->name, option, device->name);
	error = probe_service(device, &runs);
	if (error)
		return error;
	if (!runs || request->foreground)
		service->state.port->config.ends_with_namespace |=
			request->config.ends_with_namespace;
	if (!runs)
		return serve(service, turn, DEAD_SERVICE, "adopted");
	/* A supervisor wants the service as its own child. */
	if (request->foreground)
		return serve(service, turn, RUNNING_SERVICE, "taken over");
	printf("%s is loaded already\n", device->name);
	return 0;
}

static int load(const void *argument)
{
	const struct load_request *request = argument;
	struct service *service = service_new();
	struct devices devices = { 0 };
	int turn = begin(service, &devices), error = XR_MIN(turn, 0);
	const struct device *device;

	if (!error && request->interface)
		error = find_nic(service, request->interface);
	if (!error)
		error = open_requested(service, &devices, request, &device);
	if (error)
		return error;
	if (device)
		return load_again(service, turn, device, request);
	return check_overlap(service, &devices) ?: create_port(service, &devices, &request->config)
		       ?: serve(service, turn, NO_PORT, "loaded");
}

int port_load(const struct load_request *request)
{
	return request->foreground ? load(request) : daemon_start(load, request);
}

static int upgrade(const void *name)
{
	struct service *service = service_new();
	struct devices devices = { 0 };
	const struct device *device = &devices.at[0];
	int turn = begin(service, &devices);
	int error = XR_MIN(turn, 0) ?: devices_select(&devices, name);
	bool runs;

	if (error)
		return error;
	error = device_open(device, &service->state);
	if (!error && device->ifindex &&
	    link_get(service->netlink, (int)device->ifindex, &service->nic))
		error = -ENOENT;
	if (error == -ENOENT)
		return fail(error, "%s is not loaded: see `xroce status`", device->name);
	return error ?: probe_service(device, &runs) ?: serve(service, turn, runs ? RUNNING_SERVICE : DEAD_SERVICE, "upgraded");
}

int port_upgrade(const char *name)
{
	return daemon_start(upgrade, name);
}
