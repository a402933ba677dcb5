/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The kernel does not tell who holds a namespace, so a thread looks for a mount of it and for a
 * task in it. Whatever cannot be read counts as one.
 */
#include <glob.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "log.h"
#include "net/namespace.h"
#include "port/device.h"
#include "process.h"
#include "service/vacancy.h"

#define REST_US 500000

struct watch {
	struct service *service;
	FILE *mounts; /* signals each change to them */
	int vacant;
	char tenant[64]; /* the folder in /proc of the task that was last found here */
};

/* A namespace's services, and their children that answer pings, do not keep each other. */
static bool is_ours(pid_t process, const pid_t services[XR_MAX_DEVICES])
{
	const pid_t parent = process_parent(process);

	for (unsigned int i = 0; i < XR_MAX_DEVICES; i++)
		if (services[i] && (services[i] == process || services[i] == parent))
			return true;
	return false;
}

static bool may_be_here(const char *task)
{
	int result = namespace_has_task(task);

	return result && result != -ENOENT && result != -ESRCH;
}

static bool has_task(struct watch *watch)
{
	pid_t services[XR_MAX_DEVICES];
	glob_t tasks;
	bool found;

	if (*watch->tenant && namespace_has_task(watch->tenant) > 0)
		return true;
	*watch->tenant = '\0';
	for (unsigned int number = 0; number < XR_MAX_DEVICES; number++)
		services[number] = device_service_pid(number);
	found = glob("/proc/[0-9]*/task/[0-9]*", GLOB_NOSORT, NULL, &tasks);
	for (size_t i = 0; !found && i < tasks.gl_pathc; i++) {
		const char *task = tasks.gl_pathv[i];

		found = may_be_here(task) &&
			!is_ours((pid_t)strtol(task + strlen("/proc/"), NULL, 10), services);
		if (found)
			snprintf(watch->tenant, sizeof(watch->tenant), "%s", task);
	}
	globfree(&tasks);
	return found;
}

/* It may be in a PID namespace that this /proc does not show. */
static bool has_program(struct service *service)
{
	bool found = false;

	pthread_mutex_lock(&service->lock);
	for (__u32 index = 0; !found && index < XR_PORT_CONTEXTS; index++)
		found = state_has_program(&service->state, index) &&
			!state_answers_pings(&service->state, index);
	pthread_mutex_unlock(&service->lock);
	return found;
}

/* It takes two searches in vain, since one can miss a process that forks and exits. */
static void *await_vacancy(void *argument)
{
	struct watch *watch = argument;

	for (int misses = 0; misses < 2;) {
		int mounted;

		usleep(REST_US);
		mounted = namespace_is_mounted(watch->mounts);
		if (mounted > 0)
			poll(&(struct pollfd){ fileno(watch->mounts), POLLPRI, 0 }, 1, -1);
		misses = mounted || has_task(watch) || has_program(watch->service) ? 0 : misses + 1;
	}
	eventfd_write(watch->vacant, 1);
	return NULL;
}

static int start(struct watch *watch)
{
	pthread_t thread;

	watch->vacant = eventfd(0, EFD_CLOEXEC);
	if (watch->vacant < 0)
		return errno;
	return pthread_create(&thread, NULL, await_vacancy, watch) ?: pthread_detach(thread);
}

int vacancy_watch(struct service *service)
{
	struct xr_port_config *config = &service->state.port->config;
	static struct watch watch;
	int error;

	watch = (struct watch){ service, fopen("/proc/self/mountinfo", "re"), .vacant = -1 };
	error = watch.mounts ? 0 : errno;
	if (!error && namespace_is_mounted(watch.mounts) > 0)
		config->ends_with_namespace = true;
	if (!config->ends_with_namespace) {
		if (watch.mounts)
			fclose(watch.mounts);
		return -1;
	}
	error = error ?: start(&watch);
	if (error)
		notice("the device will outlast its container (%s): `xroce upgrade` tries again",
		       strerror(error));
	return watch.vacant;
}
