/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One way of sending: the kernel clones the doorbell for each frame, and XDP fills the clones. */
#ifndef XROCE_LIB_LANE_CLONES_H
#define XROCE_LIB_LANE_CLONES_H

#include "lane/send.h"
#include "lane/tap.h"

/*
 * Rings once for these requests, and leaves their statuses and the answer in the shared memory.
 * *refused counts the doorbells in a row whose frames the kernel would not take: the second takes
 * the generic path, and the third has them dropped. False if the port is gone.
 */
bool clones_send(struct tap *tap, struct span among, unsigned int *refused);

#endif
