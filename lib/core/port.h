/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the service says of the port, and the same in verbs' terms. */
#ifndef XROCE_LIB_CORE_PORT_H
#define XROCE_LIB_CORE_PORT_H

#include "core/context.h"

/* Asks the service, and keeps its answer. While it is away or stopped, the last one stands. */
int port_get(struct context *context, struct xr_port_info *info);

/* As last heard. */
bool port_is_infiniband(struct context *context);
__be64 port_guid(struct context *context);
enum ibv_mtu port_active_mtu(struct context *context);

enum ibv_mtu mtu_code(uint32_t bytes);

XR_INLINE uint32_t mtu_bytes(enum ibv_mtu code)
{
	return 256U << (code - IBV_MTU_256);
}

/* The link's, or where that is unknown what port_describe() reports. */
uint32_t port_speed_mbps(const struct xr_port_info *info);
void port_describe(const struct xr_port_info *info, struct ibv_port_attr *attr);

/* ENODATA for a hole. */
int port_describe_gid(const struct xr_port_info *info, uint32_t index, struct ibv_gid_entry *entry);

#endif
