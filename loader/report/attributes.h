/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A port as the kernel's RDMA core would show it in sysfs. */
#ifndef XROCE_LOADER_ATTRIBUTES_H
#define XROCE_LOADER_ATTRIBUTES_H

#include <jansson.h>

#include <xroce/abi/control.h>

/* The device's folder, as tree.h describes one. NULL without memory. */
json_t *attributes_of(const struct xr_port_info *port);

#endif
