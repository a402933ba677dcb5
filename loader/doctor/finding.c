/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "doctor/doctor.h"
#include "report/value.h"

static json_t *formatted(const char *format, va_list arguments)
{
	char text[512];

	vsnprintf(text, sizeof(text), format, arguments);
	return value_text(text, sizeof(text));
}

void finding(struct examination *exam, const char *check, enum result result, const char *format,
	     ...)
{
	static const char *const names[] = {
		[RESULT_OK] = "ok",
		[RESULT_WARN] = "warn",
		[RESULT_FAIL] = "fail",
	};
	va_list arguments;

	va_start(arguments, format);
	json_array_append_new(exam->findings, OBJECT({ "check", json_string(check) },
						     { "result", json_string(names[result]) },
						     { "finding", formatted(format, arguments) },
						     { "remedy", json_null() }));
	va_end(arguments);
	exam->failures += result == RESULT_FAIL;
}

void remedy(struct examination *exam, const char *format, ...)
{
	json_t *last = json_array_get(exam->findings, json_array_size(exam->findings) - 1);
	va_list arguments;

	va_start(arguments, format);
	json_object_set_new(last, "remedy", formatted(format, arguments));
	va_end(arguments);
}
