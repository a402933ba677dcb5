/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <net/if.h>

#include "log.h"
#include "port/device.h"
#include "quote.h"

int device_call(unsigned int number, struct xr_call *call)
{
	return xr_ask(number, call, DEVICE_PATIENCE_MS);
}

int device_probe(unsigned int number, struct xr_port_info *info)
{
	struct xr_call query = { .operation = XR_QUERY_PORT, .info = info };

	return xr_ask(number, &query, DEVICE_ANSWER_MS);
}

pid_t device_service_pid(unsigned int number)
{
	struct ucred service = {};
	int fd = xr_connect(number, &service);

	if (fd < 0)
		return 0;
	close(fd);
	return service.pid;
}

static int say_silent(const struct device *device)
{
	pid_t pid = device_service_pid(device->number);

	if (!pid)
		return fail(-EAGAIN,
			    "the service of %s does not answer; find it with `ss -xlp`, end it and "
			    "load again",
			    device->name);
	return fail(-EAGAIN,
		    "the service of %s does not answer; if it is stopped run `kill -CONT %d`, or "
		    "end it and load again",
		    device->name, pid);
}

int device_unreachable(const struct device *device, int error)
{
	const char *name = device->name;
	char interface[IF_NAMESIZE];

	if (error == -EPERM)
		return fail(error,
			    "a process that is not root holds the address of %s's service; "
			    "find it with `ss -xlp`",
			    name);
	if (service_is_absent(error))
		return fail(error, "the service of %s is down; `xroce load %s` adopts the port",
			    name,
			    if_indextoname(device->ifindex, interface) ? quote(interface).text
								       : "--infiniband --lid LID");
	if (error == -EACCES)
		return fail(error, "%s is restricted to a group; join it, or use sudo", name);
	if (error == -EAGAIN)
		return say_silent(device);
	if (error == -ENOKEY)
		return fail(error,
			    "the service of %s is too old for user namespaces; run `sudo xroce "
			    "upgrade` outside",
			    name);
	if (error == -EPROTO || error == -EPROTONOSUPPORT)
		return fail(error, "%s is run by another version of xroce; run `xroce upgrade`",
			    name);
	return fail(error, "cannot ask the service of %s: %s", name, strerror(-error));
}

/* Fills in every number, whether or not there is such a device. */
static int read_maps(struct device all[XR_MAX_DEVICES])
{
	struct xr_port_header headers[XR_MAX_DEVICES] = {};
	__u32 port_map_ids[XR_MAX_DEVICES] = {};
	int error = geteuid() ? -EPERM : state_list(headers, port_map_ids);

	for (unsigned int number = 0; number < XR_MAX_DEVICES; number++) {
		all[number] = (struct device){
			.number = number,
			.ifindex = headers[number].ifindex,
			.port_map_id = port_map_ids[number],
			.maps_version = headers[number].version,
		};
		snprintf(all[number].name, sizeof(all[number].name), XR_DEVICE_PREFIX "%u", number);
	}
	return error;
}

int devices_scan(struct devices *found)
{
	int error = read_maps(found->at);

	found->count = 0;
	if (error)
		return fail(error,
			    "cannot list BPF maps (%s): run as the host's root, on a kernel with "
			    "CONFIG_BPF_SYSCALL",
			    strerror(-error));
	for (unsigned int number = 0; number < XR_MAX_DEVICES; number++)
		if (found->at[number].port_map_id)
			found->at[found->count++] = found->at[number];
	return 0;
}

void devices_list(struct devices *found)
{
	read_maps(found->at);
	found->count = 0;
	for (unsigned int number = 0; number < XR_MAX_DEVICES; number++) {
		struct device device = found->at[number];
		struct xr_port_info info = { 0 };

		device.service_error = device_probe(number, &info);
		device.ifindex = device.ifindex ?: info.ifindex;
		if (device.port_map_id || !service_is_absent(device.service_error))
			found->at[found->count++] = device;
	}
}

static const struct device *device_named(const struct devices *devices, const char *name)
{
	unsigned int ifindex = if_nametoindex(name);
	const struct device *on_interface = NULL;

	for (const struct device *device = devices->at; device < devices->at + devices->count;
	     device++) {
		if (!strcmp(device->name, name))
			return device;
		if (ifindex && device->ifindex == ifindex)
			on_interface = device;
	}
	return on_interface;
}

static int say_missing(const struct devices *devices, const char *name)
{
	if (!if_nametoindex(name))
		return fail(-ENODEV, "there is no device or interface '%s'; see `xroce status`",
			    name);
	/* Without the maps, only its service could have said which interface a device is on. */
	for (unsigned int i = 0; i < devices->count; i++)
		if (devices->at[i].service_error && !devices->at[i].port_map_id)
			return device_unreachable(&devices->at[i], devices->at[i].service_error);
	return fail(-ENODEV, "no device is loaded on %s; run `sudo xroce load %s`", name,
		    quote(name).text);
}

int devices_select(struct devices *devices, const char *name)
{
	const struct device *device;

	if (!name && !devices->count)
		return fail(-ENODEV, "no device is loaded in this network namespace; "
				     "run `sudo xroce load IFACE`");
	if (!name)
		return 0;
	device = device_named(devices, name);
	if (!device)
		return say_missing(devices, name);
	devices->at[0] = *device;
	devices->count = 1;
	return 0;
}

int devices_find(const char *name, struct devices *found)
{
	devices_list(found);
	return devices_select(found, name);
}

int device_find(const char *name, struct device *found)
{
	struct devices devices;
	int error = devices_find(name, &devices);

	if (error)
		return error;
	*found = devices.at[0];
	if (devices.count > 1)
		return fail(-EINVAL, "%u devices are loaded; name one of those in `xroce status`",
			    devices.count);
	return 0;
}

int device_open(const struct device *device, struct port_state *state)
{
	int error = state_open(state, device->port_map_id);

	if (error == -EPROTO)
		return fail(error,
			    "%s has map layout version %u, and this xroce knows none after %d: use "
			    "the release that loaded it, or run `xroce unload %s`",
			    device->name, device->maps_version, XR_MAPS_VERSION, device->name);
	if (error && error != -ENOENT)
		return fail(error,
			    "cannot open the maps of %s (%s): check the limits on memory and open "
			    "files",
			    device->name, strerror(-error));
	return error;
}
