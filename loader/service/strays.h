/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Answers the MADs that no program wants: a request for a port without a listener, and a reply or
 * disconnection for an end that is gone. Their senders would otherwise try for a minute.
 */
#ifndef XROCE_LOADER_STRAYS_H
#define XROCE_LOADER_STRAYS_H

#include "service/service.h"

/* Starts a thread, or says why not. */
void strays_start(struct service *service);

#endif
