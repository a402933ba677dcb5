/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The library's own threads, and locking and cancellation in the program's. */
#ifndef XROCE_LIB_OS_THREAD_H
#define XROCE_LIB_OS_THREAD_H

#include <pthread.h>
#include <sys/single_threaded.h>

#include "os/util.h"

/*
 * Each layer that has locks registers its fork handlers in a constructor of this priority. Those
 * registered last prepare first, so fork() takes the locks from the top layer down.
 */
enum {
	FORK_ORDER_OS = 101,
	FORK_ORDER_CORE,
	FORK_ORDER_CM,
};

struct fork_lock {
	pthread_mutex_t *mutex;
	bool held;
};

/* Not in a process of one thread, where a signal handler may fork in the middle of a fork(). */
XR_INLINE bool lock_for_fork(struct fork_lock *lock)
{
	if (__libc_single_threaded)
		return false;
	pthread_mutex_lock(lock->mutex);
	return lock->held = true;
}

XR_INLINE void unlock_after_fork(struct fork_lock *lock)
{
	if (!lock->held)
		return;
	lock->held = false;
	pthread_mutex_unlock(lock->mutex);
}

/* Differs between a process and every child that it forks. */
unsigned int fork_generation(void);

struct thread {
	pthread_t id;
	bool started;
	const char *name;
	void (*run)(void *argument);
	void *argument;
};

/* The thread takes none of the program's signals, and does not keep the process alive. */
int thread_start(struct thread *thread, const char *name, void (*run)(void *), void *argument);
void thread_join(struct thread *thread);

XR_INLINE pthread_mutex_t *scope_lock(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

XR_INLINE void scope_unlock(pthread_mutex_t *const *mutex)
{
	pthread_mutex_unlock(*mutex);
}

XR_INLINE int scope_defer_cancel(void)
{
	int before;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
	return before;
}

XR_INLINE void scope_allow_cancel(const int *before)
{
	pthread_setcancelstate(*before, NULL);
}

#define PASTE(a, b) a##b
#define UNIQUE(name, number) PASTE(name, number)

/* Calls end(&value) when the enclosing block is left. */
#define SCOPED(type, value, end)                                                                   \
	type const UNIQUE(scoped_, __COUNTER__) __attribute__((cleanup(end), unused)) = (value)

/* Both last to the end of the block. */
#define LOCKED(mutex) SCOPED(pthread_mutex_t *, scope_lock(mutex), scope_unlock)
#define NO_CANCEL SCOPED(int, scope_defer_cancel(), scope_allow_cancel)

/* False if the mutex did not come free within that many nanoseconds. */
bool lock_within(pthread_mutex_t *mutex, uint64_t patience);

#endif
