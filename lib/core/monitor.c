// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <poll.h>

#include "core/modify.h"
#include "core/monitor.h"
#include "core/port.h"
#include "core/progress.h"
#include "core/ring_size.h"
#include "os/log.h"

#define RETRY_INTERVAL MILLISECOND
#define LONGEST_BACKOFF (250 * MILLISECOND)

struct monitor {
	struct context *context;
	uint32_t orphans; /* engines whose service has ended */
	bool port_in_doubt;
	uint64_t backoff;
	struct xr_port_info announced; /* what the program has been told */
};

static void give_up(struct context *context)
{
	FOR_EACH_ENGINE(engine, context, all_engines(context))
		connection_give_up(&engine->lane.connection);
}

static void lose_port(struct context *context)
{
	warn("%s was unloaded; its queue pairs are in error", context->verbs.context.device->name);
	context->gone = true;
	give_up(context);
	/* No call that waits for the service can hold this for long now. */
	LOCKED(&context->setup);
	/* It may have opened another lane. */
	give_up(context);
	async_raise(&context->async, IBV_EVENT_DEVICE_FATAL, NULL, NULL);
	FOR_EACH_ENGINE(engine, context, all_engines(context)) {
		ENGINE_LOCKED(engine);
		struct qp *qp;

		engine_drain(engine);
		LIST_FOREACH(qp, &engine->qps, on_engine)
			qp_fail(qp, IBV_QPS_ERR);
	}
	async_end(&context->async);
	channels_end(context);
}

static bool is_heard(struct engine *engine)
{
	ENGINE_LOCKED(engine);

	return tap_is_heard(&engine->lane.tap);
}

/* False if the port is gone. */
static bool find_service(struct monitor *monitor)
{
	struct context *context = monitor->context;

	FOR_EACH_ENGINE(engine, context, all_engines(context)) {
		const bool orphaned = monitor->orphans & engine->bit;

		if (engine->work & WORK_LOSE_PORT || (orphaned && !is_heard(engine)))
			return false;
		if (orphaned && !connection_resume(&engine->lane.connection)) {
			monitor->orphans &= ~engine->bit;
			engine->work |= WORK_OPEN_TRAINS;
		}
	}
	return true;
}

static void raise_port_event(struct context *context, enum ibv_event_type type)
{
	async_raise(&context->async, type, NULL, NULL);
}

static void announce_changes(struct monitor *monitor)
{
	const struct xr_port_info *before = &monitor->announced;
	struct context *context = monitor->context;
	struct xr_port_info port;

	if (port_get(context, &port))
		return;
	if (port.link_changes != before->link_changes) {
		/* A flap that is over already still shows as both of its events. */
		if (port.link_up == before->link_up)
			raise_port_event(context,
					 port.link_up ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE);
		raise_port_event(context,
				 port.link_up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
	}
	if (port.gid_changes != before->gid_changes)
		raise_port_event(context, IBV_EVENT_GID_CHANGE);
	if (port.pkey_changes != before->pkey_changes)
		raise_port_event(context, IBV_EVENT_PKEY_CHANGE);
	FOR_EACH_ENGINE(engine, context, port.mtu != before->mtu ? all_engines(context) : 0)
		engine->work |= WORK_GROW_RING;
	monitor->announced = port;
	monitor->port_in_doubt = false;
}

/* The service answers only once it has moved every handle to its source's new index. */
static void check_source(struct engine *engine)
{
	struct xr_port_info port;

	port_get(engine->context, &port);
	ENGINE_LOCKED(engine);
	batch_retry(&engine->lane.batch);
}

static bool take_item(struct engine *engine, enum work_item item)
{
	return atomic_fetch_and(&engine->work, ~item) & item;
}

/* It never waits for setup, whose holder may be waiting for this thread to find the service. */
static void do_work(struct monitor *monitor, struct engine *engine)
{
	if (take_item(engine, WORK_CHECK_SOURCE))
		check_source(engine);
	if (!engine->work || monitor->orphans || pthread_mutex_trylock(&engine->context->setup))
		return;
	if (take_item(engine, WORK_GROW_RING))
		ring_catch_up(engine);
	if (take_item(engine, WORK_OPEN_TRAINS) && engine->sends)
		engine_open_trains(engine);
	if (take_item(engine, WORK_REPORT_STATES) && qps_report_states(engine))
		engine->work |= WORK_REPORT_STATES;
	pthread_mutex_unlock(&engine->context->setup);
}

static void read_notices(struct monitor *monitor, struct engine *engine, int fd)
{
	char notices[64];
	ssize_t length = fd == engine->lane.connection.events_fd
				 ? recv(fd, notices, sizeof(notices), MSG_DONTWAIT)
				 : 0;

	monitor->port_in_doubt = true;
	if (length > 0 || (length < 0 && errno == EAGAIN))
		return;
	debug("the service has ended");
	monitor->orphans |= engine->bit;
	engine->adopted = true;
	monitor->backoff = 0;
}

/* A lane without its events descriptor still shows the service's end on its connection. */
static struct pollfd watch_of(const struct monitor *monitor, const struct engine *engine)
{
	const struct connection *connection = &engine->lane.connection;

	if (monitor->orphans & engine->bit)
		return (struct pollfd){ .fd = -1 };
	if (connection->events_fd >= 0)
		return (struct pollfd){ connection->events_fd, POLLIN, 0 };
	return (struct pollfd){ connection->fd, POLLRDHUP, 0 };
}

/* False if the program has closed descriptors that are not its own: none may be used again. */
static bool sleep_for_news(struct monitor *monitor)
{
	struct context *context = monitor->context;
	struct pollfd fds[1 + XR_CONTEXT_LANES] = { { context->monitor_alarm, POLLIN, 0 } };
	const unsigned int count = context->engine_count;
	struct timespec timeout;
	uint64_t expirations;
	bool retries;

	/* Nobody tells a context without that descriptor of the port's changes. */
	monitor->port_in_doubt |= context->control->events_fd < 0;
	retries = monitor->orphans || monitor->port_in_doubt;
	for (unsigned int i = 0; i < count; i++) {
		fds[1 + i] = watch_of(monitor, context->engines[i]);
		retries |= !!context->engines[i]->work;
	}
	monitor->backoff =
		retries ? XR_MIN(2 * monitor->backoff ?: RETRY_INTERVAL, LONGEST_BACKOFF) : 0;
	timeout = timespec_of(monitor->backoff);
	/* It fails if the limit on open files has been lowered below their number. */
	if (ppoll(fds, 1 + count, retries ? &timeout : NULL, NULL) < 0)
		sleep_for(LONGEST_BACKOFF);
	if (!alarm_exists(context->monitor_alarm))
		return false;
	if (fds[0].revents && read(fds[0].fd, &expirations, sizeof(expirations)) < 0)
		return true;
	for (unsigned int i = 0; i < count; i++)
		if (fds[1 + i].revents)
			read_notices(monitor, context->engines[i], fds[1 + i].fd);
	return true;
}

static void run(void *argument)
{
	struct monitor *monitor = argument;
	struct context *context = monitor->context;

	while (sleep_for_news(monitor) && !context->closing) {
		if (!find_service(monitor)) {
			lose_port(context);
			break;
		}
		if (monitor->port_in_doubt)
			announce_changes(monitor);
		FOR_EACH_ENGINE(engine, context, all_engines(context))
			do_work(monitor, engine);
	}
	free(monitor);
}

int monitor_start(struct context *context)
{
	struct monitor *monitor = malloc(sizeof(*monitor));
	int error;

	if (!monitor)
		return ENOMEM;
	*monitor = (struct monitor){ .context = context, .announced = context->port };
	error = thread_start(&context->monitor, "xroce-monitor", run, monitor);
	if (error)
		free(monitor);
	return error;
}

bool monitor_stop(struct context *context)
{
	if (!context->monitor.started)
		return true;
	give_up(context);
	if (!alarm_set(context->monitor_alarm, now_ns()))
		return false;
	thread_join(&context->monitor);
	return true;
}
