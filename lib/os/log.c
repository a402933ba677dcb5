// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>

#include "os/descriptor.h"
#include "os/log.h"

static __attribute__((format(printf, 1, 0))) void print(const char *format, va_list arguments)
{
	char text[256], line[sizeof(text) + 16];
	int saved = errno;

	vsnprintf(text, sizeof(text), format, arguments);
	write_uncancelled(STDERR_FILENO, line, snprintf(line, sizeof(line), "xroce: %s\n", text));
	errno = saved;
}

void warn(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print(format, arguments);
	va_end(arguments);
}

void debug(const char *format, ...)
{
	const char *setting = secure_getenv("XROCE_LOG");
	va_list arguments;

	if (!setting || !*setting)
		return;
	va_start(arguments, format);
	print(format, arguments);
	va_end(arguments);
}
