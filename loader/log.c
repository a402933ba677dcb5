/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <stdarg.h>
#include <stdio.h>
#include <syslog.h>

#include <bpf/libbpf.h>
#include <xdp/libxdp.h>

#include "log.h"

static bool detached;
static const char *namespace;

static void say(int priority, const char *format, va_list arguments)
{
	char line[1024];

	vsnprintf(line, sizeof(line), format, arguments);
	if (detached && namespace)
		syslog(priority, "--netns %s: %s", namespace, line);
	else if (detached)
		syslog(priority, "%s", line);
	else if (namespace)
		fprintf(stderr, "xroce --netns %s: %s\n", namespace, line);
	else
		fprintf(stderr, "xroce: %s\n", line);
}

void log_init(bool verbose)
{
	if (verbose)
		return;
	libbpf_set_print(NULL);
	libxdp_set_print(NULL);
}

void log_set_namespace(const char *name)
{
	namespace = name;
}

void log_to_syslog(void)
{
	openlog("xroce", LOG_PID, LOG_DAEMON);
	detached = true;
}

void notice(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(LOG_NOTICE, format, arguments);
	va_end(arguments);
}

int fail(int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(LOG_ERR, format, arguments);
	va_end(arguments);
	return error;
}
