// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <xroce/wire/rate.h>

#include "core/port.h"

#define PHYSICAL_DISABLED 3
#define PHYSICAL_LINK_UP 5

enum ibv_mtu mtu_code(uint32_t bytes)
{
	return bytes < 256 ? IBV_MTU_256 : IBV_MTU_256 + __builtin_ctz(bytes / 256);
}

int port_get(struct context *context, struct xr_port_info *info)
{
	struct xr_call call = { .operation = XR_QUERY_PORT, .info = info };
	NO_CANCEL;
	int error = connection_query(context->control, &call);
	LOCKED(&context->mutex);

	if (error)
		*info = context->port;
	else
		context->port = *info;
	info->link_up = info->link_up && !context->gone;
	return error;
}

bool port_is_infiniband(struct context *context)
{
	LOCKED(&context->mutex);

	return context->port.infiniband;
}

__be64 port_guid(struct context *context)
{
	LOCKED(&context->mutex);

	return context->port.guid;
}

enum ibv_mtu port_active_mtu(struct context *context)
{
	LOCKED(&context->mutex);

	return mtu_code(context->port.mtu);
}

uint32_t port_speed_mbps(const struct xr_port_info *info)
{
	return info->speed_mbps ?: xr_rate_of(0)->mbps;
}

void port_describe(const struct xr_port_info *info, struct ibv_port_attr *attr)
{
	*attr = (struct ibv_port_attr){
		.state = info->link_up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
		.max_mtu = mtu_code(XR_MAX_PAYLOAD),
		.active_mtu = mtu_code(info->mtu),
		.gid_tbl_len = XR_MAX_GIDS,
		.port_cap_flags = info->infiniband ? 0 : IBV_PORT_IP_BASED_GIDS,
		.max_msg_sz = MAX_MESSAGE,
		.bad_pkey_cntr = XR_MIN(info->pkey_violations, UINT32_MAX),
		.qkey_viol_cntr = XR_MIN(info->qkey_violations, UINT32_MAX),
		.pkey_tbl_len = XR_MAX_PKEYS,
		.lid = info->lid,
		.lmc = info->lmc,
		.max_vl_num = 1,
		.active_width = xr_rate_of(info->speed_mbps)->width,
		.active_speed = xr_rate_of(info->speed_mbps)->speed,
		.phys_state = info->link_up ? PHYSICAL_LINK_UP : PHYSICAL_DISABLED,
		.link_layer =
			info->infiniband ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET,
		.flags = info->infiniband ? 0 : IBV_QPF_GRH_REQUIRED,
	};
}

int port_describe_gid(const struct xr_port_info *info, uint32_t index, struct ibv_gid_entry *entry)
{
	const struct xr_gid_entry *source = &info->gids[index];

	*entry = (struct ibv_gid_entry){ .gid_index = index, .port_num = XR_PORT_NUMBER };
	if (xr_gid_is_zero(&source->gid))
		return ENODATA;
	memcpy(&entry->gid, &source->gid, sizeof(entry->gid));
	entry->gid_type = source->type;
	entry->ndev_ifindex = source->ifindex;
	return 0;
}
