/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <net/if.h>
#include <stdio.h>

#include <xroce/wire/rate.h>

#include "report/attributes.h"
#include "report/value.h"

#define PORT_HAS_CM 0x10000

static json_t *hexadecimal_groups(const void *bytes, size_t size)
{
	char text[sizeof(union xr_gid) / 2 * sizeof("0000:")], *end = text;

	for (const __u8 *pair = bytes; pair < (const __u8 *)bytes + size; pair += 2)
		end += sprintf(end, ":%02x%02x", pair[0], pair[1]);
	return json_string(text + 1);
}

static void set_numbered(json_t *folder, unsigned int index, json_t *file)
{
	char name[16];

	snprintf(name, sizeof(name), "%u", index);
	json_object_set_new(folder, name, file);
}

/* The kernel's attributes of a free entry fail when they are read; these are missing. */
static json_t *tables_of(const struct xr_port_info *port)
{
	json_t *gids = json_object(), *types = json_object(), *ndevs = json_object();
	json_t *pkeys = json_object();

	for (unsigned int i = 0; i < XR_MAX_GIDS; i++) {
		const struct xr_gid_entry *entry = &port->gids[i];
		char name[IF_NAMESIZE];

		set_numbered(gids, i, hexadecimal_groups(&entry->gid, sizeof(entry->gid)));
		if (xr_gid_is_zero(&entry->gid))
			continue;
		set_numbered(types, i,
			     json_string(entry->type == XR_GID_ROCE_V2 ? "RoCE v2" : "IB/RoCE v1"));
		if (entry->ifindex && if_indextoname(entry->ifindex, name))
			set_numbered(ndevs, i, json_string_nocheck(name));
	}
	for (unsigned int i = 0; i < XR_MAX_PKEYS; i++)
		set_numbered(pkeys, i, json_sprintf("0x%04x", port->pkeys[i]));
	return OBJECT({ "gids", gids }, { "pkeys", pkeys },
		      { "gid_attrs", OBJECT({ "types", types }, { "ndevs", ndevs }) });
}

static json_t *port_folder(const struct xr_port_info *port)
{
	const struct xr_rate *rate = xr_rate_of(port->speed_mbps);

	return OBJECT({ "state", json_string(port->link_up ? "4: ACTIVE" : "1: DOWN") },
		      { "phys_state", json_string(port->link_up ? "5: LinkUp" : "3: Disabled") },
		      { "rate", json_sprintf("%g Gb/sec (%s)", rate->mbps / 1000.0, rate->name) },
		      { "link_layer", json_string(port->infiniband ? "InfiniBand" : "Ethernet") },
		      { "lid", json_sprintf("0x%x", port->lid) },
		      { "lid_mask_count", json_sprintf("%u", port->lmc) },
		      { "sm_lid", json_string("0x0") }, { "sm_sl", json_string("0") },
		      { "cap_mask", json_sprintf("0x%08x", port->infiniband ? 0 : PORT_HAS_CM) },
		      { MERGED, tables_of(port) });
}

/* Soft-RoCE names its interface in `parent`, and a hardware device under `device`. */
static json_t *interface_files(unsigned int ifindex)
{
	char name[IF_NAMESIZE], path[64];
	json_t *net;

	if (!ifindex || !if_indextoname(ifindex, name))
		return json_object();
	snprintf(path, sizeof(path), "/sys/class/net/%s", name);
	net = json_object();
	json_object_set_new_nocheck(net, name, json_pack("[o]", json_string_nocheck(path)));
	return OBJECT({ "parent", json_string_nocheck(name) },
		      { "device", OBJECT({ "net", net }) });
}

json_t *attributes_of(const struct xr_port_info *port)
{
	json_t *ports = json_object();

	set_numbered(ports, XR_PORT_NUMBER, port_folder(port));
	return OBJECT({ "node_type", json_string("1: CA") },
		      { "node_desc", json_string(XR_DEVICE_PREFIX) },
		      { "fw_ver", json_string(XROCE_VERSION) },
		      { "node_guid", hexadecimal_groups(&port->guid, sizeof(port->guid)) },
		      { "sys_image_guid", hexadecimal_groups(&port->guid, sizeof(port->guid)) },
		      { "ports", ports }, { MERGED, interface_files(port->ifindex) });
}
