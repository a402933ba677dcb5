/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The forms in which xroce stats shows the rows of XR_REPORT_STATS. */
#ifndef XROCE_LOADER_COUNTERS_H
#define XROCE_LOADER_COUNTERS_H

#include <jansson.h>

/* A line for each counter. With the rows of some seconds before, also its rate since then. */
void counters_print_table(const json_t *rows, const json_t *earlier, double seconds);

void counters_print_prometheus(const json_t *rows);

#endif
