/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <stdlib.h>

#include <bpf/bpf.h>

#include "log.h"
#include "net/gid_scan.h"
#include "net/xdp_setup.h"
#include "port/receive_mode.h"
#include "quote.h"
#include "service/destination.h"
#include "service/gids.h"
#include "service/group.h"
#include "service/rdma.h"
#include "service/service.h"

#define ADDRESSES_PER_ENTRY 4

static int compare_addresses(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct xr_address));
}

static size_t list_addresses(const struct service *service, struct xr_address *addresses)
{
	const struct xr_port *port = service->state.port;
	size_t count = 0;

	for (int index = 0; index < XR_MAX_GIDS; index++) {
		const struct xr_gid_entry *entry = &service->gids[index];
		struct xr_address address = { entry->gid, .vlan = entry->vlan,
					      .type = entry->type };

		if (xr_gid_is_zero(&entry->gid))
			continue;
		memcpy(address.mac, entry->smac, XR_MAC_LEN);
		addresses[count++] = address;
		addresses[count++] =
			(struct xr_address){ .vlan = entry->vlan, .type = entry->type };
		addresses[count++] = (struct xr_address){ entry->gid, .type = entry->type };
		/* XDP cannot see a tag that the NIC has taken off, so this could be any VLAN's. */
		address.vlan = XR_NO_VLAN;
		if (service->hardware.strips_vlan_tags && port->receive_mode != XR_MODE_TC &&
		    !port->config.strict_vlans)
			addresses[count++] = address;
	}
	qsort(addresses, count, sizeof(*addresses), compare_addresses);
	return count;
}

/* Adds before it removes, so that an address that stays is never missing. */
static bool publish_addresses(const struct service *service)
{
	struct xr_address addresses[ADDRESSES_PER_ENTRY * XR_MAX_GIDS], key, next;
	size_t count = list_addresses(service, addresses);
	int map = service->state.fd[XR_MAP_addresses];
	bool changed = false;
	__u32 present = 1;

	for (size_t i = 0; i < count; i++)
		changed |= !bpf_map_update_elem(map, &addresses[i], &present, BPF_NOEXIST);
	for (int end = bpf_map_get_next_key(map, NULL, &key); !end; key = next) {
		end = bpf_map_get_next_key(map, &key, &next);
		if (!bsearch(&key, addresses, count, sizeof(key), compare_addresses))
			changed |= !bpf_map_delete_elem(map, &key);
	}
	return changed;
}

/* A send that meets a moving index is refused, and retried once the lock is free again. */
static void install(struct service *service, const struct xr_gid_entry table[XR_MAX_GIDS])
{
	int map = service->state.fd[XR_MAP_gids];
	bool changed = false;

	for (__u32 index = 0; index < XR_MAX_GIDS; index++) {
		if (!memcmp(&table[index], &service->gids[index], sizeof(*table)))
			continue;
		service->gids[index] = table[index];
		if (xr_gid_is_zero(&table[index].gid))
			bpf_map_delete_elem(map, &index);
		else
			bpf_map_update_elem(map, &index, &table[index], BPF_ANY);
		changed = true;
	}
	if (changed) {
		destinations_doubt_all(service);
		rdma_doubt_all_ahs(service);
	}
	if (!publish_addresses(service) && !changed)
		return;
	service->state.port->gid_changes++;
	groups_follow_gids(service);
	service_notify(service);
}

/* The port has no hardware to take a GUID from, so it is a local one that ends in the LID. */
static void describe_infiniband_port(const struct xr_port *port, struct xr_gid_entry *entry)
{
	const __u8 mac[XR_MAC_LEN] = { [3] = port->header.device,
				       port->config.lid >> 8,
				       port->config.lid };

	*entry = (struct xr_gid_entry){
		.vlan = XR_NO_VLAN,
		.type = XR_GID_INFINIBAND,
		.hw_context.slot = XR_NO_HW_SLOT,
	};
	xr_gid_from_mac(&entry->gid, mac);
}

static void warn_of_stripped_tags(struct service *service)
{
	const struct xr_port *port = service->state.port;
	bool tagged = false, missed;

	for (int index = 0; index < XR_MAX_GIDS; index++)
		tagged |= !xr_gid_is_zero(&service->gids[index].gid) &&
			  service->gids[index].vlan != XR_NO_VLAN;
	missed = tagged && !tc_takes_vlans(port->receive_mode, port->config.strict_vlans) &&
		 vlan_tags_are_hidden(service->netlink, &service->nic);
	if (missed && !service->misses_tags)
		notice("XDP on %s does not see VLAN tags, so its VLANs' addresses receive %s: see "
		       "`xroce doctor %s`",
		       service->nic.name,
		       port->config.strict_vlans ? "nothing" : "any VLAN's frames",
		       quote(service->nic.name).text);
	service->misses_tags = missed;
}

void gids_refresh(struct service *service)
{
	const struct xr_port *port = service->state.port;
	struct xr_gid_entry table[XR_MAX_GIDS];
	int left_out = 0;

	memcpy(table, service->gids, sizeof(table));
	service->gid_source = "netlink";
	if (port->config.infiniband)
		describe_infiniband_port(port, &table[0]);
	else if (rdma_take_tables(service, table))
		service->gid_source = "module";
	else
		left_out = gid_scan(service->netlink, &service->nic, port->config.roce_v1, table);
	if (left_out > 0)
		notice("%d addresses on %s have no GID, since a port holds %d: remove some",
		       left_out, service->nic.name, XR_MAX_GIDS);
	install(service, table);
	warn_of_stripped_tags(service);
}
