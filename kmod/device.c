// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The ib_client: which RDMA devices exist, and the events that change their tables. */
#include "xroce.h"

DECLARE_RWSEM(xr_devices_lock);
LIST_HEAD(xr_devices);

struct xr_device *xr_device_find(const struct net *net, u32 index)
{
	struct xr_device *device;

	lockdep_assert_held(&xr_devices_lock);
	list_for_each_entry(device, &xr_devices, node)
		if (device->ib->index == index && rdma_dev_access_netns(device->ib, net))
			return device;
	return NULL;
}

static void on_device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	xr_export_soon();
}

static int add_device(struct ib_device *ib)
{
	struct xr_device *device = kzalloc(sizeof(*device), GFP_KERNEL);

	if (!device)
		return -ENOMEM;
	device->ib = ib;
	mutex_init(&device->pd_lock);
	ib_set_client_data(ib, &xr_client, device);
	INIT_IB_EVENT_HANDLER(&device->events, ib, on_device_event);
	ib_register_event_handler(&device->events);

	down_write(&xr_devices_lock);
	list_add_tail(&device->node, &xr_devices);
	up_write(&xr_devices_lock);
	xr_export_soon();
	return 0;
}

static void remove_device(struct ib_device *ib, void *data)
{
	struct xr_device *device = data;

	ib_unregister_event_handler(&device->events);
	down_write(&xr_devices_lock);
	list_del(&device->node);
	xr_export_withdraw(ib);
	up_write(&xr_devices_lock);

	if (device->pd)
		ib_dealloc_pd(device->pd);
	kfree(device);
}

struct ib_client xr_client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
	.no_kverbs_req = true,
};
