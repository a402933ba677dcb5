// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm/lock.h"

pthread_mutex_t cm_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct fork_lock fork_lock = { .mutex = &cm_mutex };

static void before_fork(void)
{
	lock_for_fork(&fork_lock);
}

static void after_fork(void)
{
	unlock_after_fork(&fork_lock);
}

static __attribute__((constructor(FORK_ORDER_CM))) void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork, after_fork);
}
