/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The UDP port space: asking and answering, with the timing and events of the kernel's rdma_cm. */
#ifndef XROCE_LIB_CM_SIDR_H
#define XROCE_LIB_CM_SIDR_H

#include "cm/space.h"

extern const struct port_space udp_space;

#endif
