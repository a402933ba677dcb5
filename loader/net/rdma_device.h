/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel's own RDMA devices, Soft-RoCE's among them. */
#ifndef XROCE_LOADER_RDMA_DEVICE_H
#define XROCE_LOADER_RDMA_DEVICE_H

#include <xroce/wire/gid.h>

/* Whether a port's first GID is this one, which comes from the MAC and so names the NIC. */
bool rdma_device_has(const union xr_gid *default_gid);

/* At any index, as a device on a macvlan above the NIC has. This reads every table whole. */
bool rdma_device_has_address(const union xr_gid *gid);

#endif
