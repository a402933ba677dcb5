/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The attributes that connect an RC or UC QP: their ranges, and the copy that it keeps. */
#ifndef XROCE_LIB_CORE_ATTRIBUTES_H
#define XROCE_LIB_CORE_ATTRIBUTES_H

#include "core/context.h"

/* EINVAL if one in the mask is out of range. */
int attributes_check(struct context *context, const struct ibv_qp_attr *attr, int mask);

void attributes_copy(struct ibv_qp_attr *to, const struct ibv_qp_attr *from, int mask);

#endif
