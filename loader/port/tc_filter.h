/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The calls of tc_hook.h for a kernel without tcx, where a program is a cls_bpf filter. */
#ifndef XROCE_LOADER_TC_FILTER_H
#define XROCE_LOADER_TC_FILTER_H

#include <stddef.h>

#include <linux/bpf.h>

int tc_filter_attach(int ifindex, int program, const struct bpf_prog_info *info);
int tc_filter_detach(int ifindex, const char *name);
int tc_filter_find(int ifindex, const char *name, __u32 *id, char *first, size_t size);

#endif
