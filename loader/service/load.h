/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Loading and upgrading a port. These print why they fail and return a negative errno. */
#ifndef XROCE_LOADER_LOAD_H
#define XROCE_LOADER_LOAD_H

#include <xroce/abi/maps.h>

/* The fields of struct xr_port_config that the operator named. */
enum load_option {
	LOAD_MODE = 1 << 0,
	LOAD_RATE = 1 << 1,
	LOAD_GROUP = 1 << 2,
	LOAD_ROCE_V1 = 1 << 3,
	LOAD_ANSWER_PINGS = 1 << 4,
	LOAD_STRICT_VLANS = 1 << 5,
	LOAD_TRAINS = 1 << 6,
};

struct load_request {
	const char *interface; /* NULL for an InfiniBand port */
	struct xr_port_config config; /* defaults filled in */
	unsigned int named; /* enum load_option */
	bool foreground;
};

/*
 * Returns once traffic can flow, or with foreground when the service ends. A port whose service
 * has died is adopted; one that runs with other options than those named is refused.
 */
int port_load(const struct load_request *request);

/* Replaces the programs and the service of a device with this executable's. */
int port_upgrade(const char *name);

#endif
