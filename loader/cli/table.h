/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* JSON rows as aligned text. */
#ifndef XROCE_LOADER_TABLE_H
#define XROCE_LOADER_TABLE_H

#include <stdbool.h>

#include <jansson.h>

struct column {
	const char *field; /* in capitals, the heading; NULL ends the list */
	int hex_digits; /* 0 for decimal */
	bool hide_zeros; /* a column of nothing but nulls is always left out */
};

/* Bytes other than printable ASCII are escaped, so no value can steer the terminal. */
void table_print(const json_t *rows, const struct column *columns);

#endif
