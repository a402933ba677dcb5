/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The service's main thread. With nothing to do, it sleeps without a timeout. */
#ifndef XROCE_LOADER_LOOP_H
#define XROCE_LOADER_LOOP_H

#include "service/service.h"

/*
 * Returns when the NIC is gone, or the descriptor of vacancy_watch() is readable. Each program's
 * next doorbell then goes unanswered.
 */
int loop_run(struct service *service, int vacancy);

#endif
