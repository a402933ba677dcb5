/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "clock.h"
#include "log.h"
#include "net/segmentation.h"
#include "service/trains.h"

/* For a sender that was preempted with a train built, and on its way to an earlier hop. */
#define OLD_HOP_GRACE_MS 2000

void trains_start(struct service *service)
{
	struct xr_port *port = service->state.port;
	const __u32 epoch = port->train_epoch + 1;

	if (!service->nic.ifindex)
		service->no_trains_reason = "the port has no wire";
	else if (port->config.trains == XR_TRAINS_OFF)
		service->no_trains_reason = "--trains off asked for it";
	else
		service->no_trains_reason = hop_create(&service->hop, service->netlink,
						       &service->state, &service->sender, epoch);
	if (service->no_trains_reason && port->config.trains == XR_TRAINS_ON)
		notice("%s sends no trains: %s", service->nic.name, service->no_trains_reason);
	port->trains = port->trains && service->hop.exit_ifindex;
	port->train_epoch_began = clock_ns(CLOCK_MONOTONIC);
	__atomic_store_n(&port->train_epoch, epoch, __ATOMIC_RELEASE);
	if (epoch > 1)
		service->old_hops_end = clock_ns(CLOCK_MONOTONIC) + OLD_HOP_GRACE_MS * NS_PER_MS;
}

/* Release 0.1.0 would see nothing of them: the kernel keeps redirected packets from generic XDP. */
static bool peer_has_generic_xdp(struct service *service)
{
	struct link peer;

	return link_is(&service->nic, "veth") &&
	       !link_get_lower(service->netlink, &service->nic, &peer) && peer.generic_xdp;
}

static const char *why_no_trains(struct service *service)
{
	const struct xr_port *port = service->state.port;

	if (port->config.trains == XR_TRAINS_ON)
		return NULL;
	if (peer_has_generic_xdp(service))
		return "the veth's peer has generic XDP, which cannot take them";
	/* Cut in software, they still beat clones on the generic path. */
	if (port->send_mode == XR_MODE_NATIVE && service->segmentation == SEGMENTATION_SOFTWARE)
		return "tx-udp-segmentation is off, and native clones are faster than cutting in "
		       "software";
	return NULL;
}

/* Sets it up again if need be. Without it, a new epoch has clones go directly. */
static void check_hop(struct service *service)
{
	struct xr_port *port = service->state.port;
	struct link end;
	const int error = link_get(service->netlink, service->hop.exit_ifindex, &end);

	if (!error && !end.up)
		link_set_up(service->netlink, end.ifindex);
	if (error != -ENODEV)
		return;
	service->no_trains_reason = "their hop has been deleted, and `xroce upgrade` makes another";
	notice("%s sends no trains: %s", service->nic.name, service->no_trains_reason);
	hop_count_drops(&service->hop, false);
	service->hop.exit_ifindex = 0;
	port->trains = false;
	__atomic_store_n(&port->train_epoch, port->train_epoch + 1, __ATOMIC_RELEASE);
}

void trains_follow_link(struct service *service)
{
	if (service->hop.exit_ifindex)
		check_hop(service);
	if (!service->hop.exit_ifindex)
		return;
	hop_count_drops(&service->hop, service->nic.queues || link_is(&service->nic, "bond"));
	service->segmentation = link_segmentation(service->netlink, &service->nic);
	service->no_trains_reason = why_no_trains(service);
	service->state.port->trains = !service->no_trains_reason;
}

__s64 trains_tidy(struct service *service)
{
	if (service->old_hops_end && clock_ns(CLOCK_MONOTONIC) >= service->old_hops_end) {
		hops_delete(service->netlink, service->state.port->header.device,
			    service->hop.exit_ifindex);
		service->old_hops_end = 0;
	}
	return service->old_hops_end ?: INT64_MAX;
}

/* Lets go of the lock meanwhile. Only this connection's thread could close the context. */
int trains_open(struct service *service, struct client *client, struct exchange *exchange)
{
	const __u32 ifindex =
		service->state.contexts[client->context].tap_ifindex ^ XR_TRAIN_TAP_BIT;
	struct tap *tap = &service->contexts[client->context].train_tap;
	int error;

	if (!service->hop.exit_ifindex)
		return -EOPNOTSUPP;
	if (tap->ifindex)
		return -EEXIST;
	exchange->result.number = service->state.port->train_epoch;
	pthread_mutex_unlock(&service->lock);
	error = tap_create_for_trains(tap, (int)ifindex, service->hop.train_program,
				      service->hop.board_program);
	pthread_mutex_lock(&service->lock);
	return error ?: pass_copy(exchange, tap->fd);
}
