/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <dirent.h>

#include "log.h"
#include "port/device.h"
#include "report/attributes.h"
#include "report/value.h"
#include "service/query.h"
#include "service/sysfs.h"
#include "tree.h"

static pthread_mutex_t tree_lock = PTHREAD_MUTEX_INITIALIZER;
static struct tree tree;

void sysfs_start(void)
{
	int error = tree_create(&tree);

	if (error)
		notice("programs will not find the device in sysfs, as mounting a tmpfs failed "
		       "(%s): allow mount()",
		       strerror(-error));
}

static void add_device(json_t *devices, unsigned int number, const struct xr_port_info *port)
{
	char name[16];

	snprintf(name, sizeof(name), XR_DEVICE_PREFIX "%u", number);
	json_object_set_new(devices, name, attributes_of(port));
}

static void add_kernel_devices(json_t *devices)
{
	DIR *folder = opendir(XR_KERNEL_SYSFS);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			json_object_set_new(devices, entry->d_name,
					    json_pack("[s+]", XR_KERNEL_SYSFS "/", entry->d_name));
	closedir(folder);
}

static json_t *devices_but(unsigned int own)
{
	json_t *devices = json_object();
	struct xr_port_info port;

	add_kernel_devices(devices);
	for (unsigned int number = 0; number < XR_MAX_DEVICES; number++)
		if (number != own && !device_probe(number, &port))
			add_device(devices, number, &port);
	return devices;
}

static int refresh(unsigned int own, const struct xr_port_info *port, bool others_too)
{
	json_t *devices = others_too ? devices_but(own) : NULL, *wanted;
	int error;

	pthread_mutex_lock(&tree_lock);
	devices = devices ?: json_copy(json_object_get(tree.written, XR_SYSFS_CLASS)) ?: json_object();
	add_device(devices, own, port);
	wanted = OBJECT({ XR_SYSFS_CLASS, devices });
	error = wanted ? tree_update(&tree, wanted) : -ENOMEM;
	json_decref(wanted);
	pthread_mutex_unlock(&tree_lock);
	return error;
}

int sysfs_open(struct service *service, struct client *client __attribute__((unused)),
	       struct exchange *exchange)
{
	const unsigned int own = service->state.port->header.device;
	struct xr_port_info port = {};
	int error;

	if (!tree.written)
		return -ENOENT;
	query_describe(service, &port);
	pthread_mutex_unlock(&service->lock);
	error = refresh(own, &port, exchange->arguments.number);
	pthread_mutex_lock(&service->lock);
	return error ?: pass_copy(exchange, tree.read_only);
}
