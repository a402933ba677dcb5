/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What programs see in place of /sys/class/infiniband. */
#ifndef XROCE_LOADER_SYSFS_H
#define XROCE_LOADER_SYSFS_H

#include "service/request.h"

/* Before the service gives up its privileges. The port works without it. */
void sysfs_start(void);

operation_t sysfs_open;

#endif
