/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For keys and sequence numbers that a stranger should not guess. */
#ifndef XROCE_LIB_OS_RANDOM_H
#define XROCE_LIB_OS_RANDOM_H

#include "os/util.h"

uint32_t random_word(void);

#endif
