/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What stands between an interface and xroce at its best. The checks change nothing. */
#ifndef XROCE_LOADER_DOCTOR_H
#define XROCE_LOADER_DOCTOR_H

#include <jansson.h>

#include <xroce/abi/maps.h>

#include "net/links.h"

struct examination {
	struct nl_sock *netlink;
	struct links links;
	pid_t silent_service; /* of the interface's device, if that does not answer */
	enum xr_mode mode; /* in which that device receives, or one would that was loaded now */
	json_t *findings;
	unsigned int failures;
};

enum result {
	RESULT_OK,
	RESULT_WARN, /* works, but more slowly or not for all traffic */
	RESULT_FAIL,
};

/* Adds a finding; remedy() gives the last one its remedy. */
void finding(struct examination *exam, const char *check, enum result result, const char *format,
	     ...) __attribute__((format(printf, 4, 5)));
void remedy(struct examination *exam, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

void examine_host(struct examination *exam);

/* status is the row of the device that is loaded on the interface, or NULL. */
void examine_interface(struct examination *exam, const struct link *nic, const json_t *status);

enum vlans {
	VLANS_NONE,
	VLANS_STRICT,
	VLANS_LOOSE,
};

/* Of a NIC, its VF, or each slave of a bond. */
void examine_hardware(struct examination *exam, const struct link *nic, enum vlans vlans);

/* The hook, and the programs in it. status is as for examine_interface(). */
void examine_receiving(struct examination *exam, const struct link *nic, const json_t *status);

void examine_trains(struct examination *exam, const struct link *nic, const json_t *status);
void examine_addresses(struct examination *exam, const struct link *nic, bool roce_v1);
void examine_firewall(struct examination *exam, const struct link *nic);

#endif
