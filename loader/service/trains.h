/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whether the port runs trains, and the taps on which contexts write them. */
#ifndef XROCE_LOADER_TRAINS_H
#define XROCE_LOADER_TRAINS_H

#include "service/request.h"

/* Before contexts are adopted. It retires the train taps of earlier services. */
void trains_start(struct service *service);

/* After the link has changed, and its send mode has been chosen. */
void trains_follow_link(struct service *service);

/* Deletes earlier services' hops once their time has come. Returns when to call again. */
__s64 trains_tidy(struct service *service);

operation_t trains_open;

#endif
