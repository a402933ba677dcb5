/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What anyone may ask about the port. */
#ifndef XROCE_LOADER_QUERY_H
#define XROCE_LOADER_QUERY_H

#include "service/request.h"

void query_describe(struct service *service, struct xr_port_info *info);

operation_t query_port, query_report;

#endif
