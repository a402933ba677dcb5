/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Asking after a device of the calling thread's network namespace without opening it. */
#ifndef XROCE_LIB_CONTROL_DISCOVERY_H
#define XROCE_LIB_CONTROL_DISCOVERY_H

#include <xroce/abi/control.h>

/* ECONNREFUSED if there is no such device, ETIMEDOUT if its service does not answer. */
int device_query(unsigned int number, struct xr_port_info *info);

/* The folder that XR_OPEN_SYSFS passes, or a negative errno. */
int device_open_sysfs(unsigned int number, bool others_too);

#endif
