/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The two MADs of the UDP port space, which a program may have sent in its name. */
#ifndef XROCE_LOADER_SIDR_H
#define XROCE_LOADER_SIDR_H

#include "service/request.h"

operation_t sidr_request, sidr_reply;

#endif
