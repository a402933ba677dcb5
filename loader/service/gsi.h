/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* QP 1, the general services interface. */
#ifndef XROCE_LOADER_GSI_H
#define XROCE_LOADER_GSI_H

#include "service/service.h"

/* Makes QP 1, or says why not. It lasts as long as the service. */
void gsi_start(struct service *service);

#endif
