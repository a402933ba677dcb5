/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The connection manager's locks, taken in this order and before those of a context:
 *   id.mutex            one call on an id, or one MAD or timeout for it; a listener's before that
 *                       of a request, and either end's before that of a stale connection
 *   devices_mutex       opening a device
 *   cm_device.polling   reading a device's mailboxes
 *   cm_mutex            the tables of ids and timers, and all event queues
 * Only the first two are held while the service is asked, and none while a neighbour is.
 */
#ifndef XROCE_LIB_CM_LOCK_H
#define XROCE_LIB_CM_LOCK_H

#include "os/thread.h"

extern pthread_mutex_t cm_mutex;

#endif
