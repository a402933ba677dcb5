/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Readies payloads for a doorbell that are still in the program's buffers. */
#ifndef XROCE_LIB_LANE_BORROWED_H
#define XROCE_LIB_LANE_BORROWED_H

#include "lane/send.h"
#include "lane/tap.h"

/* These two leave a request whose payload has been unmapped as SEND_PAYLOAD_LOST. */
void borrowed_add_crc(const struct tap *tap, struct xr_request *request, const struct send *send);

/* Into the lines that were kept for them. */
void borrowed_copy(const struct tap *tap, struct send *sends, struct span span);

/* For loopback: leaves XDP to read them, where that is faster than a copy. */
void borrowed_refer(const struct tap *tap, struct send *sends, struct span span);

#endif
