// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdio.h>

#include "api/device.h"
#include "control/discovery.h"
#include "os/log.h"

struct device {
	struct ibv_device ibv;
	/* Providers' mlx5dv_is_supported() and the like read libibverbs' private fields here. */
	void *no_provider[16];
	_Atomic __be64 guid;
};

static struct device devices[XR_MAX_DEVICES];

bool device_is_ours(const struct ibv_device *device)
{
	return (uintptr_t)device - (uintptr_t)devices < sizeof(devices);
}

unsigned int device_number(const struct ibv_device *device)
{
	return (const struct device *)device - devices;
}

static void name_devices(void)
{
	for (unsigned int number = 0; number < XR_MAX_DEVICES; number++) {
		struct ibv_device *device = &devices[number].ibv;

		device->node_type = IBV_NODE_CA;
		device->transport_type = IBV_TRANSPORT_IB;
		snprintf(device->name, sizeof(device->name), XR_DEVICE_PREFIX "%u", number);
		snprintf(device->dev_name, sizeof(device->dev_name), XR_DEVICE_PREFIX "%u", number);
		snprintf(device->dev_path, sizeof(device->dev_path),
			 "/sys/class/infiniband_verbs/" XR_DEVICE_PREFIX "%u", number);
		snprintf(device->ibdev_path, sizeof(device->ibdev_path),
			 "/sys/class/infiniband/" XR_DEVICE_PREFIX "%u", number);
	}
}

struct ibv_device *device_by_number(unsigned int number)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, name_devices);
	return &devices[number].ibv;
}

static const char *excuse_for(int error)
{
	switch (error) {
	case EPERM:
		return "a process that is not root holds its service's address; see `ss -xlp`";
	case ENOKEY:
		return "its service is too old for user namespaces; run `sudo xroce upgrade` "
		       "outside";
	case ETIMEDOUT:
		return "its service does not answer; see `xroce status`";
	case ENOMEM:
		return "this user has too many connections to its service; end some programs";
	default:
		return strerror(error);
	}
}

static int find_devices(struct ibv_device **list, bool *explained)
{
	struct xr_port_info info = { 0 };
	int count = 0;

	for (unsigned int number = 0; number < XR_MAX_DEVICES; number++) {
		struct ibv_device *device = device_by_number(number);
		int error = device_query(number, &info);

		*explained = *explained || error != ECONNREFUSED;
		if (!error) {
			devices[number].guid = info.guid;
			list[count++] = device;
		} else if (error != ECONNREFUSED) {
			warn("leaving out %s: %s", device->name, excuse_for(error));
		}
	}
	return count;
}

struct device_list {
	struct ibv_device **real; /* keeps the kernel's devices alive */
	struct ibv_device *devices[];
};

struct ibv_device **ibv_get_device_list(int *num_devices)
{
	NO_CANCEL;
	int real_count = 0, count;
	struct ibv_device **real = REAL(ibv_get_device_list)(&real_count);
	struct device_list *list;
	bool explained = false;

	list = calloc(1, sizeof(*list) + (XR_MAX_DEVICES + real_count + 1) * sizeof(*real));
	if (!list) {
		if (real)
			REAL(ibv_free_device_list)(real);
		return fail_null(ENOMEM);
	}
	list->real = real;
	count = find_devices(list->devices, &explained);
	for (int i = 0; i < real_count; i++)
		list->devices[count++] = real[i];
	if (!count && !explained)
		warn_once("no device is loaded in this network namespace, or its service is down; "
			  "run `sudo xroce load IFACE`");
	if (num_devices)
		*num_devices = count;
	return list->devices;
}

void ibv_free_device_list(struct ibv_device **list)
{
	struct device_list *whole;

	if (!list)
		return;
	whole = container_of(list, struct device_list, devices);
	if (whole->real)
		REAL(ibv_free_device_list)(whole->real);
	free(whole);
}

__be64 ibv_get_device_guid(struct ibv_device *device)
{
	if (!device_is_ours(device))
		return REAL(ibv_get_device_guid)(device);
	return devices[device_number(device)].guid;
}

/*
 * Far from the kernel's. Without one, librdmacm would go by the GUID, and take us for the RDMA
 * device on the same NIC.
 */
int ibv_get_device_index(struct ibv_device *device)
{
	return device_is_ours(device) ? INT32_MAX - (int)device_number(device)
				      : REAL(ibv_get_device_index)(device);
}
