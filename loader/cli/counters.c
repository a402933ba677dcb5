/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <string.h>

#include "cli/counters.h"
#include "cli/listing.h"
#include "report/value.h"

struct counter {
	const char *name;
	const char *help;
};

/* Counters that are members of one object in a row. */
struct family {
	const char *name;
	const char *help;
	const char *label; /* that tells the members apart, in Prometheus */
};

#define COUNTER(name, help) { #name, help },

static const struct counter plain_counters[] = { XR_TRAFFIC_COUNTERS(COUNTER) COUNTER(
	driver_tx_drops, "Frames of any kind that the interface did not transmit") };

static const struct counter members_with_help[] = { XR_DROP_REASONS(COUNTER)
							    XR_CONNECTION_EVENTS(COUNTER) };

static const struct family families[] = {
	{ "drops", "Messages dropped by xroce", "reason" },
	{ "connection_events", "What befell RC and UC connections", "event" },
	{ "driver_xdp_drops", "XDP frames that the driver did not transmit", "counter" },
};

static const char *member_help(const struct family *family, const char *member)
{
	for (size_t i = 0; i < XR_ARRAY_SIZE(members_with_help); i++)
		if (!strcmp(members_with_help[i].name, member))
			return members_with_help[i].help;
	return family->help;
}

static const json_t *row_of_device(const json_t *rows, const char *device)
{
	for (size_t i = 0; i < json_array_size(rows); i++)
		if (!strcmp(row_text(json_array_get(rows, i), "device"), device))
			return json_array_get(rows, i);
	return NULL;
}

/* null without an earlier row, or across a reload, which resets the counters. */
static json_t *rate(json_int_t now, json_int_t before, double seconds)
{
	if (seconds <= 0 || now < before)
		return json_null();
	return json_integer((json_int_t)((double)(now - before) / seconds + 0.5));
}

static void add_line(json_t *lines, const json_t *row, json_t *name, json_int_t value,
		     json_t *per_second, const char *help)
{
	json_array_append_new(lines, OBJECT({ "device", json_string(row_text(row, "device")) },
					    { "counter", name }, { "value", json_integer(value) },
					    { "per_second", per_second },
					    { "meaning", json_string(help) }));
}

static void add_lines(json_t *lines, const json_t *row, const json_t *before, double seconds)
{
	for (size_t i = 0; i < XR_ARRAY_SIZE(plain_counters); i++) {
		const char *name = plain_counters[i].name;
		json_int_t value = row_number(row, name);

		if (json_is_integer(json_object_get(row, name)))
			add_line(lines, row, json_string(name), value,
				 rate(value, row_number(before, name), seconds),
				 plain_counters[i].help);
	}
	for (size_t i = 0; i < XR_ARRAY_SIZE(families); i++) {
		const json_t *earlier = json_object_get(before, families[i].name);
		json_t *members = json_object_get(row, families[i].name), *count;
		const char *name;

		json_object_foreach(members, name, count) {
			json_int_t value = json_integer_value(count);

			if (value)
				add_line(lines, row, json_sprintf("%s.%s", families[i].name, name),
					 value, rate(value, row_number(earlier, name), seconds),
					 member_help(&families[i], name));
		}
	}
}

void counters_print_table(const json_t *rows, const json_t *earlier, double seconds)
{
	static const struct column columns[] = {
		{ .field = "device" },	   { .field = "counter" }, { .field = "value" },
		{ .field = "per_second" }, { .field = "meaning" }, { 0 },
	};
	json_t *lines = json_array(), *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		const json_t *before = row_of_device(earlier, row_text(row, "device"));

		add_lines(lines, row, before, before ? seconds : 0);
	}
	table_print(lines, columns);
	json_decref(lines);
}

static void print_label(char opening, const char *name, const char *value)
{
	printf("%c%s=\"", opening, name);
	for (; *value; value++) {
		if (strchr("\\\"\n", *value))
			putchar('\\');
		putchar(*value == '\n' ? 'n' : *value);
	}
	putchar('"');
}

static void print_heading(const char *name, const char *help)
{
	printf("# HELP xroce_%s_total %s.\n# TYPE xroce_%s_total counter\n", name, help, name);
}

static void print_sample(const char *name, const json_t *row, const char *label, const char *member,
			 const json_t *count)
{
	if (!json_is_integer(count))
		return;
	printf("xroce_%s_total", name);
	print_label('{', "device", row_text(row, "device"));
	print_label(',', "interface", row_text(row, "interface"));
	if (label)
		print_label(',', label, member);
	printf("} %lld\n", json_integer_value(count));
}

void counters_print_prometheus(const json_t *rows)
{
	json_t *row, *count;
	const char *member;
	size_t index;

	for (size_t i = 0; i < XR_ARRAY_SIZE(plain_counters); i++) {
		const char *name = plain_counters[i].name;

		print_heading(name, plain_counters[i].help);
		json_array_foreach(rows, index, row)
			print_sample(name, row, NULL, NULL, json_object_get(row, name));
	}
	for (size_t i = 0; i < XR_ARRAY_SIZE(families); i++) {
		const struct family *family = &families[i];

		print_heading(family->name, family->help);
		json_array_foreach(rows, index, row) {
			json_t *members = json_object_get(row, family->name);

			json_object_foreach(members, member, count)
				print_sample(family->name, row, family->label, member, count);
		}
	}
}
