/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <poll.h>
#include <signal.h>

#include "clock.h"
#include "log.h"
#include "port/hop.h"
#include "port/receiver.h"
#include "port/tap.h"
#include "process.h"
#include "service/takeover.h"
#include "service/unload.h"

/* The service needs a moment to notice a program that has just exited. */
#define BUSY_WAIT_MS 500
#define BUSY_PAUSE_US 10000

/* Returns the connection to a service that now stands still, or an errno. */
static int ask_to_unload(const struct device *device, bool force)
{
	struct xr_call call = { .operation = XR_UNLOAD, .arguments.number = force };

	return xr_dial(device->number, &call, DEVICE_ANSWER_MS);
}

/* The same, but -EBUSY also if the service is gone and programs are not. */
static int stop_service(const struct device *device, bool force)
{
	const __s64 deadline = clock_ns(CLOCK_MONOTONIC) + BUSY_WAIT_MS * NS_PER_MS;

	for (;; usleep(BUSY_PAUSE_US)) {
		int result = ask_to_unload(device, force);

		if (service_is_absent(result) && !force && taps_exist(device->port_map_id))
			result = -EBUSY;
		if (result != -EBUSY || clock_ns(CLOCK_MONOTONIC) > deadline)
			return result;
	}
}

/* 0 if there is none, or the layout is a later release's. */
static __u32 find_user(const struct device *device)
{
	struct port_state state;
	__u32 pid = 0;

	if (state_open(&state, device->port_map_id))
		return 0;
	for (__u32 index = 0; index < XR_PORT_CONTEXTS; index++) {
		const struct xr_context *context = &state.contexts[index];

		if (state_has_program(&state, index) && !state_answers_pings(&state, index) &&
		    (!pid || kill((pid_t)pid, 0)))
			pid = context->pid;
	}
	state_close(&state);
	return pid;
}

static int refuse_busy(const struct device *device)
{
	__u32 pid = find_user(device);
	char example[48] = "";

	if (pid)
		snprintf(example, sizeof(example), ", by process %u for one", pid);
	return fail(-EBUSY, "%s is in use%s: end the programs in `xroce qp`, or use --force",
		    device->name, example);
}

/* Gently first: a supervisor would restart a service that is killed. */
static void end_silent_service(const struct device *device)
{
	int process = process_open(device_service_pid(device->number), "xroce"), connection;

	process_signal(process, SIGCONT);
	connection = ask_to_unload(device, true);
	if (connection >= 0 || service_is_absent(connection))
		takeover_release(connection);
	else if (process_signal(process, SIGKILL) ||
		 poll(&(struct pollfd){ process, POLLIN, 0 }, 1, DEVICE_ANSWER_MS) != 1)
		notice("%s is unloaded, but its service stays: find it with `ss -xlp`, and end it",
		       device->name);
	if (process >= 0)
		close(process);
}

/* nic is NULL if the port has none, or no longer. */
static int dismantle(const struct device *device, struct xr_port_header *header,
		     const struct link *nic, bool force)
{
	int connection = stop_service(device, force), error;
	bool silent = connection < 0 && !service_is_absent(connection);

	if (connection == -EBUSY)
		return refuse_busy(device);
	if (silent && !force)
		return fail(connection, "the service of %s does not answer: use --force to end it",
			    device->name);
	error = nic ? receiver_detach(nic) : 0;
	if (!error) {
		header->unloaded = true;
		taps_destroy(device->port_map_id);
	}
	if (silent && !error)
		end_silent_service(device);
	takeover_release(connection);
	return error;
}

static int unload(const struct device *device, struct nl_sock *netlink, bool force)
{
	struct link nic;
	bool has_nic = device->ifindex && !link_get(netlink, (int)device->ifindex, &nic);
	struct port_state state;
	int error = state_open_header(&state, device->port_map_id);

	if (error)
		return fail(error, "cannot open the maps of %s (%s): see `xroce status`",
			    device->name, strerror(-error));
	/* If the NIC's programs are out of reach, say so while the service still runs. */
	error = has_nic ? receiver_check_detach(state.port, &nic) : 0;
	error = error ?: dismantle(device, &state.port->header, has_nic ? &nic : NULL, force);
	state_close(&state);
	if (!error)
		hops_delete(netlink, device->number, 0);
	return error;
}

/* An interface that moves to another network namespace loses its device but keeps the program. */
static int unload_named(struct devices *devices, const char *name, struct nl_sock *netlink,
			bool force)
{
	unsigned int ifindex = if_nametoindex(name);
	bool has_device = false;
	struct link nic;
	int strays = 0;

	for (unsigned int i = 0; i < devices->count; i++)
		has_device |=
			devices->at[i].ifindex == ifindex || !strcmp(devices->at[i].name, name);
	if (ifindex && !has_device && !link_get(netlink, (int)ifindex, &nic))
		strays = receiver_detach_strays(&nic);
	if (strays)
		return XR_MIN(strays, 0);
	return devices_select(devices, name) ?: unload(&devices->at[0], netlink, force);
}

int port_unload(const char *name, bool force)
{
	struct devices devices;
	int turn = takeover_begin(&devices), error;
	struct nl_sock *netlink;

	if (turn < 0)
		return turn;
	netlink = netlink_open();
	if (netlink)
		error = unload_named(&devices, name, netlink, force);
	else
		error = fail(-EIO, "cannot open routing netlink: is it filtered for this process?");
	nl_socket_free(netlink);
	close(turn);
	return error;
}
