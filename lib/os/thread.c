// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/thread.h"

#define LAST_THREAD_INTERVAL (20 * MILLISECOND)
/* In /proc/PID/stat, how many fields after the command the number of threads is. */
#define THREADS_FIELD 18

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned int generation;
static unsigned int running; /* threads of ours that have not begun to end */
static bool main_has_ended, reaper_runs;
static pthread_key_t main_key;

unsigned int fork_generation(void)
{
	return generation;
}

bool lock_within(pthread_mutex_t *wanted, uint64_t patience)
{
	const struct timespec deadline = timespec_of(clock_ns(CLOCK_REALTIME) + patience);

	return !pthread_mutex_timedlock(wanted, &deadline);
}

static int create_quietly(pthread_t *id, void *(*run)(void *), void *argument)
{
	sigset_t all, before;
	int error;

	sigfillset(&all);
	/* For os/guard.h. A fault ends the process if its signal is blocked. */
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(id, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

/* Among them the main thread, but 0 until that has run its last destructor, or if unknown. */
static unsigned long count_threads(void)
{
	int fd = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
	char text[512] = "", *field = NULL;

	if (fd < 0)
		return 0;
	if (read(fd, text, sizeof(text) - 1) > 0)
		field = strrchr(text, ')');
	close(fd);
	if (!field || strncmp(field, ") Z", strlen(") Z")))
		return 0;
	for (int i = 0; field && i < THREADS_FIELD; i++)
		field = strchr(field + 1, ' ');
	return field ? strtoul(field, NULL, 10) : 0;
}

/*
 * A process ends with its last thread, and ours must not put that off. Nothing tells of another
 * thread's end, so once the main thread has called pthread_exit() this one counts them.
 */
static void *reap(void *unused)
{
	const unsigned int main_and_reaper = 2;
	sigset_t none;

	for (;; sleep_for(LAST_THREAD_INTERVAL)) {
		LOCKED(&mutex);

		reaper_runs = running;
		if (!reaper_runs)
			return unused;
		if (count_threads() == running + main_and_reaper)
			break;
	}
	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	exit(EXIT_SUCCESS);
}

static void start_reaper_if_due(void)
{
	pthread_t id;

	if (main_has_ended && running && !reaper_runs && !create_quietly(&id, reap, NULL))
		reaper_runs = !pthread_detach(id);
}

static void note_end_of_main(void *value UNUSED)
{
	LOCKED(&mutex);

	main_has_ended = true;
	start_reaper_if_due();
}

static void watch_if_main(void)
{
	if (gettid() == getpid())
		pthread_setspecific(main_key, &main_key);
}

static void *enter(void *argument)
{
	const struct thread *thread = argument;

	prctl(PR_SET_NAME, thread->name);
	thread->run(thread->argument);
	LOCKED(&mutex);
	running--;
	return NULL;
}

int thread_start(struct thread *thread, const char *name, void (*run)(void *), void *argument)
{
	LOCKED(&mutex);
	int error;

	/* Again, in case another thread loaded the library. */
	watch_if_main();
	*thread = (struct thread){ .name = name, .run = run, .argument = argument };
	error = create_quietly(&thread->id, enter, thread);
	thread->started = !error;
	running += !error;
	start_reaper_if_due();
	return error;
}

void thread_join(struct thread *thread)
{
	if (thread->started)
		pthread_join(thread->id, NULL);
	thread->started = false;
}

static void in_child(void)
{
	pthread_mutex_init(&mutex, NULL);
	generation++;
	running = 0;
	main_has_ended = reaper_runs = false;
	watch_if_main();
}

static __attribute__((constructor(FORK_ORDER_OS))) void watch_process(void)
{
	pthread_key_create(&main_key, note_end_of_main);
	watch_if_main();
	pthread_atfork(NULL, NULL, in_child);
}
