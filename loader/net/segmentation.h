/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Who cuts a UDP GSO packet into frames on its way out of a link. */
#ifndef XROCE_LOADER_SEGMENTATION_H
#define XROCE_LOADER_SEGMENTATION_H

#include "net/link.h"

#define SEGMENTATION_OFFLOAD "tx-udp-segmentation"

/* From the cheapest to the dearest. */
enum segmentation {
	SEGMENTATION_NONE, /* a virtual link passes it on whole */
	SEGMENTATION_HARDWARE,
	SEGMENTATION_SOFTWARE,
};

/* Of a bond, the dearest of its own and its slaves'. */
enum segmentation link_segmentation(struct nl_sock *netlink, const struct link *nic);

const char *segmentation_name(enum segmentation segmentation);

#endif
