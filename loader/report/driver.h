/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a NIC's driver dropped after XDP had handed it over. The counts are the whole NIC's. */
#ifndef XROCE_LOADER_DRIVER_H
#define XROCE_LOADER_DRIVER_H

#include <jansson.h>

/* The interface's own tx_dropped, or null. */
json_t *driver_tx_drops(unsigned int ifindex);

/* Most drivers leave XDP out of that: an object of their ethtool counters for it, if not zero. */
json_t *driver_xdp_drops(unsigned int ifindex);

#endif
