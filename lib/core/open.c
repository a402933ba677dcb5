// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <sys/epoll.h>

#include "control/discovery.h"
#include "core/monitor.h"
#include "core/open.h"
#include "core/port.h"
#include "core/process.h"
#include "core/progress.h"
#include "core/progress_thread.h"
#include "lane/crc.h"
#include "os/descriptor.h"
#include "os/log.h"

/* More than one, so that a QP that is seldom used need not put two busy ones together. */
#define LANES_PER_CPU 2

static int start(struct context *context, unsigned int device)
{
	struct xr_port_info port;
	int error = async_open(&context->async);

	context->verbs.context.async_fd = context->async.flag.fd;
	context->progress_epoll = epoll_create1(EPOLL_CLOEXEC);
	context->monitor_alarm = alarm_open();
	if (error || context->progress_epoll < 0 || context->monitor_alarm < 0)
		return error ?: errno;
	error = crc_load() ?: engine_open(context, device);
	if (error)
		return error;
	context->control = &context->engines[0]->lane.connection;
	/* The service may have handed over just now, and the monitor is not there yet to follow. */
	if (port_get(context, &port))
		error = device_query(device, &context->port);
	return error ?: progress_thread_start(context) ?: monitor_start(context);
}

static void context_free(struct context *context)
{
	context->closing = true;
	if (!monitor_stop(context) || !progress_thread_stop(context))
		return;
	FOR_EACH_ENGINE(engine, context, all_engines(context))
		engine_close(engine);
	close_if_open(&context->progress_epoll);
	close_if_open(&context->monitor_alarm);
	async_close(&context->async);
	regions_destroy(&context->regions);
	free(context);
}

struct context *context_open(const struct verbs_context *verbs, unsigned int device,
			     const struct transport *const *transports)
{
	struct context *context = allocate_lines(sizeof(*context));
	const long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	const char *name = verbs->context.device->name;
	int error;

	if (!context)
		return NULL;
	context->verbs = *verbs;
	context->transports = transports;
	context->engine_limit = XR_MIN(LANES_PER_CPU * XR_MAX(cpus, 1), XR_CONTEXT_LANES);
	context_init_locks(context);
	regions_init(&context->regions);
	error = start(context, device);
	if (error) {
		if (error == EACCES)
			warn_once("%s is restricted to a group; join it, or use sudo", name);
		debug("opening %s: %s", name, strerror(error));
		context_free(context);
		return fail_null(error);
	}
	process_add(context);
	debug("opened %s as context %u", name, context->control->claim.context);
	return context;
}

void context_close(struct context *context)
{
	FOR_EACH_ENGINE(engine, context, all_engines(context))
		engine_settle(engine, NULL, NULL);
	process_remove(context);
	context_free(context);
}
