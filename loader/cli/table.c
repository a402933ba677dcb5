/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <ctype.h>
#include <string.h>

#include "cli/table.h"

#define MAX_COLUMNS 32
#define GAP 2

struct cell {
	char text[1024];
	int length;
};

static void append(struct cell *cell, const char *text)
{
	for (; *text && cell->length + sizeof("\\xff") < sizeof(cell->text); text++) {
		unsigned char byte = *text;

		cell->length += sprintf(cell->text + cell->length,
					isascii(byte) && isprint(byte) ? "%c" : "\\x%02x", byte);
	}
}

static void append_number(struct cell *cell, json_int_t number, int hex_digits)
{
	char text[32];

	if (hex_digits)
		snprintf(text, sizeof(text), "0x%0*llx", hex_digits, number);
	else
		snprintf(text, sizeof(text), "%lld", number);
	append(cell, text);
}

static void append_counters(struct cell *cell, json_t *counters)
{
	const char *name;
	json_t *count;

	json_object_foreach(counters, name, count) {
		if (!json_integer_value(count))
			continue;
		append(cell, cell->length ? "," : "");
		append(cell, name);
		append(cell, "=");
		append_number(cell, json_integer_value(count), 0);
	}
}

/* Returns whether there is anything worth a column. */
static bool format_cell(struct cell *cell, const json_t *row, const struct column *column)
{
	json_t *value = json_object_get(row, column->field);

	cell->length = 0;
	if (json_is_string(value))
		append(cell, json_string_value(value));
	else if (json_is_integer(value))
		append_number(cell, json_integer_value(value), column->hex_digits);
	else if (json_is_boolean(value))
		append(cell, json_is_true(value) ? "yes" : "no");
	else
		append_counters(cell, value);
	if (cell->length)
		return !column->hide_zeros || json_integer_value(value) || json_is_true(value);
	append(cell, "-");
	return false;
}

static void format_heading(struct cell *cell, const struct column *column)
{
	cell->length = 0;
	append(cell, column->field);
	for (int i = 0; i < cell->length; i++)
		cell->text[i] = toupper(cell->text[i]);
}

/* 0 for a column that is left out. */
static int column_width(const json_t *rows, const struct column *column)
{
	int width = strlen(column->field);
	bool shown = false;
	struct cell cell;

	for (size_t i = 0; i < json_array_size(rows); i++) {
		shown |= format_cell(&cell, json_array_get(rows, i), column);
		if (cell.length > width)
			width = cell.length;
	}
	return shown ? width : 0;
}

/* Without a row, the headings. */
static void print_line(const json_t *row, const struct column *columns, const int *widths)
{
	int padding = 0;

	for (int i = 0; i < MAX_COLUMNS; i++) {
		struct cell cell;

		if (!widths[i])
			continue;
		if (row)
			format_cell(&cell, row, &columns[i]);
		else
			format_heading(&cell, &columns[i]);
		printf("%*s%.*s", padding, "", cell.length, cell.text);
		padding = widths[i] - cell.length + GAP;
	}
	putchar('\n');
}

void table_print(const json_t *rows, const struct column *columns)
{
	int widths[MAX_COLUMNS] = { 0 };

	if (!json_array_size(rows))
		return;
	for (int i = 0; i < MAX_COLUMNS && columns[i].field; i++)
		widths[i] = column_width(rows, &columns[i]);
	print_line(NULL, columns, widths);
	for (size_t i = 0; i < json_array_size(rows); i++)
		print_line(json_array_get(rows, i), columns, widths);
}
