/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Noticing that a container has ended, and that only xroce keeps its network namespace alive. */
#ifndef XROCE_LOADER_VACANCY_H
#define XROCE_LOADER_VACANCY_H

#include "service/service.h"

/*
 * Returns a descriptor that becomes readable then, or -1 for a port that is to stay: one that was
 * loaded without --netns, where nothing is mounted. Its owner may hold just a descriptor.
 */
int vacancy_watch(struct service *service);

#endif
