/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "log.h"
#include "service/takeover.h"

int ports_list(struct known_ports *ports)
{
	int error = state_list(ports->headers, ports->map_ids);

	if (error)
		return fail(error,
			    "cannot list BPF maps (%s): run as the host's root, on a kernel with "
			    "CONFIG_BPF_SYSCALL",
			    strerror(-error));
	return 0;
}

int port_open(const struct known_ports *ports, unsigned int device, struct port_state *state)
{
	/* -ENOENT also for maps that the kernel is in the middle of freeing. */
	int error = ports->map_ids[device] ? state_open(state, ports->map_ids[device]) : -ENOENT;

	if (error == -EPROTO)
		return fail(error,
			    XR_DEVICE_PREFIX
			    "%u has map layout version %u, and this xroce takes over version %d "
			    "only: use the release that loaded it, or a later one",
			    device, ports->headers[device].version, XR_MAPS_VERSION);
	if (error && error != -ENOENT)
		return fail(error,
			    "cannot open the maps of " XR_DEVICE_PREFIX
			    "%u (%s): check the limits on memory and open files",
			    device, strerror(-error));
	return error;
}

void service_release(int connection)
{
	char byte;

	if (connection < 0)
		return;
	shutdown(connection, SHUT_WR);
	TEMP_FAILURE_RETRY(recv(connection, &byte, 1, 0));
	close(connection);
}
