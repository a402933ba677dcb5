// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm/bind.h"
#include "cm/mailbox.h"
#include "control/discovery.h"
#include "core/port.h"
#include "os/log.h"

/* How many MADs can wait for the device's thread, at least. */
#define LISTENER_BUFFERS 128

#define MAX_BACKLOG 1024
#define RELOAD_INTERVAL (250 * MILLISECOND)

/* A GID entry of one of our devices. */
struct source {
	unsigned int device;
	uint8_t index;
	struct xr_gid_entry entry;
	uint32_t mtu;
};

static void lose_device(struct id *id, struct cm_device *device);

static int take_port(struct id *id, struct cm_device *device, unsigned int buffers)
{
	return mailbox_open(id, device, buffers, lose_device)
		       ?: mailbox_bind(id_mailbox(id, device));
}

/* Release 0.1.0's service cannot move a UDP port to a larger mailbox, so that starts large. */
static unsigned int bound_buffers(const struct id *id)
{
	return id->space->wire == XR_TCP ? ONE_PEERS_BUFFERS : LISTENER_BUFFERS;
}

/* A whole backlog may arrive at once, and a request that finds no room is 4 s late. */
static unsigned int listener_buffers(const struct id *id)
{
	return XR_MAX(id->space->wire == XR_TCP ? id->backlog : 0, LISTENER_BUFFERS);
}

int cm_parse_address(const struct sockaddr *from, struct xr_ip_address *address)
{
	return !from ? EINVAL : xr_ip_from_sockaddr(address, from) ? 0 : EAFNOSUPPORT;
}

static bool is_loopback(const union xr_gid *gid)
{
	return xr_gid_is_ipv4(gid) ? gid->raw[12] == IN_LOOPBACKNET
				   : !memcmp(gid, &in6addr_loopback, sizeof(*gid));
}

/* The loopback address stands for the first of its family. */
static bool is_entry_for(const struct xr_gid_entry *entry, const struct xr_ip_address *address)
{
	if (entry->type != XR_GID_ROCE_V2 || xr_gid_is_zero(&entry->gid))
		return false;
	if (is_loopback(&address->gid))
		return xr_family_of(&entry->gid) == xr_family_of(&address->gid);
	return xr_gid_equal(&entry->gid, &address->gid) &&
	       (!address->scope || address->scope == entry->ifindex);
}

static int find_source(const struct xr_ip_address *address, struct source *source)
{
	struct xr_port_info port;

	for (unsigned int device = 0; device < XR_MAX_DEVICES; device++) {
		if (device_query(device, &port))
			continue;
		for (unsigned int index = 0; index < XR_MAX_GIDS; index++) {
			if (!is_entry_for(&port.gids[index], address))
				continue;
			*source = (struct source){ device, index, port.gids[index], port.mtu };
			return 0;
		}
	}
	return ENODEV;
}

/* Takes the port too, unless it was taken on any address before. */
static int bind_to_address(struct id *id, const struct xr_ip_address *address, unsigned int buffers)
{
	const struct xr_ip_address before = id->local;
	struct cm_device *device;
	struct source source;
	int error =
		find_source(address, &source) ?: cm_device_open(id->host, source.device, &device);

	if (error)
		return error;
	id->local.gid = source.entry.gid;
	id->local.scope = xr_gid_is_link_local(&id->local.gid) ? source.entry.ifindex : 0;
	error = id_mailbox(id, device) ? 0 : take_port(id, device, buffers);
	if (error) {
		id->local = before;
		return error;
	}
	id->source_entry = source.entry;
	id->path.grh.sgid_index = source.index;
	id->path_record.mtu = mtu_code(source.mtu);
	id->lost_devices = 0;
	id_set_device(id, device);
	return 0;
}

/* Takes the id's port on each device on which it does not have it yet. */
static int bind_to_every_device(struct id *id)
{
	for (unsigned int number = 0; number < XR_MAX_DEVICES; number++) {
		struct cm_device *device = NULL;
		struct xr_port_info port;
		int error;

		if (device_query(number, &port) || port.infiniband)
			continue;
		error = cm_device_open(id->host, number, &device);
		if (error == ENODEV || (!error && id_mailbox(id, device)))
			continue;
		error = error ?: take_port(id, device, bound_buffers(id));
		if (!error && id->state == ID_LISTENING)
			error = mailbox_listen(id_mailbox(id, device), listener_buffers(id));
		if (error)
			return error;
		id->lost_devices -= !!id->lost_devices;
	}
	return 0;
}

/* As the kernel's, such an id hears a device again that comes back; if it cannot, it is told. */
static void await_reload(struct id *id)
{
	if (id->destroyed || !id->lost_devices)
		return;
	if (bind_to_every_device(id))
		event_raise(&id->source, RDMA_CM_EVENT_DEVICE_REMOVAL, 0);
	else if (id->lost_devices)
		id_set_timer(id, id->lost_last, now_ns() + RELOAD_INTERVAL, await_reload);
	else
		debug("port %u is bound again", id->local.port);
}

static void lose_device(struct id *id, struct cm_device *device)
{
	mailbox_close(id_mailbox(id, device));
	id->lost_devices++;
	id->lost_last = device;
	id_set_timer(id, device, now_ns() + RELOAD_INTERVAL, await_reload);
}

int cm_bind(struct id *id, const struct sockaddr *from)
{
	LOCKED(&id->mutex);
	struct xr_ip_address address;
	int error = id->state == ID_IDLE ? cm_parse_address(from, &address) : EINVAL;

	if (error)
		return error;
	id->local = address;
	if (is_any_address(&address.gid))
		error = bind_to_every_device(id) ?: LIST_EMPTY(&id->mailboxes) ? ENODEV : 0;
	else
		error = bind_to_address(id, &address, bound_buffers(id));
	if (error) {
		mailboxes_close(id);
		id->local = (struct xr_ip_address){ 0 };
		return error;
	}
	id_show_addresses(id, NULL);
	id->state = ID_BOUND;
	return 0;
}

int bind_toward(struct id *id, struct xr_ip_address *remote)
{
	struct xr_ip_address local = *remote;
	int error = 0;

	if (!id->device && !is_loopback(&remote->gid))
		error = -xr_ip_source_for(remote, &local);
	if (!id->device && !error)
		error = bind_to_address(id, &local, ONE_PEERS_BUFFERS);
	if (error)
		return error;
	if (is_loopback(&remote->gid))
		remote->gid = id->local.gid;
	id->state = ID_BOUND;
	return 0;
}

int cm_listen(struct id *id, int backlog)
{
	LOCKED(&id->mutex);
	struct mailbox *mailbox, *next;

	if (id->state != ID_BOUND && id->state != ID_LISTENING)
		return EINVAL;
	id->backlog = backlog > 0 ? XR_MIN(backlog, MAX_BACKLOG) : MAX_BACKLOG;
	for (mailbox = LIST_FIRST(&id->mailboxes); mailbox; mailbox = next) {
		int error;

		next = LIST_NEXT(mailbox, link);
		error = mailbox_listen(mailbox, listener_buffers(id));
		if (error)
			return error;
	}
	id->state = ID_LISTENING;
	/* Programs poll this for requests, and it may still be the twin's. */
	if (id->synchronous)
		id->source.rdma->channel = &id->source.channel->rdma;
	debug("listening on port %u", id->local.port);
	return 0;
}
