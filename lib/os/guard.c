// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

#include "os/guard.h"

struct copy {
	uint8_t *to;
	const uint8_t *from;
	size_t length;
};

static __thread sigjmp_buf *volatile way_out __attribute__((tls_model("initial-exec")));
static struct sigaction segv_before, bus_before;

static void pass_on(int number, siginfo_t *info, void *context)
{
	const struct sigaction *before = number == SIGSEGV ? &segv_before : &bus_before;
	const bool was_sent = info->si_code <= 0;

	if (before->sa_handler == SIG_IGN && was_sent)
		return;
	if (before->sa_handler == SIG_DFL || before->sa_handler == SIG_IGN) {
		/* A fault comes again by itself, and leaves a core that shows where. */
		signal(number, SIG_DFL);
		if (was_sent)
			raise(number);
		return;
	}
	if (before->sa_flags & SA_RESETHAND)
		signal(number, SIG_DFL);
	if (before->sa_flags & SA_SIGINFO)
		before->sa_sigaction(number, info, context);
	else
		before->sa_handler(number);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
	if (!way_out || info->si_code <= 0) {
		pass_on(number, info, context);
		return;
	}
	pthread_sigmask(SIG_SETMASK, &((const ucontext_t *)context)->uc_sigmask, NULL);
	siglongjmp(*way_out, 1);
}

static void take_signal(int number, struct sigaction *before)
{
	struct sigaction ours;

	sigaction(number, NULL, before);
	ours = *before;
	ours.sa_sigaction = on_fault;
	ours.sa_flags = (int)((before->sa_flags & ~SA_RESETHAND) | SA_SIGINFO | SA_ONSTACK);
	sigaction(number, &ours, NULL);
}

static void take_signals(void)
{
	take_signal(SIGSEGV, &segv_before);
	take_signal(SIGBUS, &bus_before);
}

void guard_install(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, take_signals);
}

bool guarded(void (*access)(void *argument), void *argument)
{
	sigjmp_buf here;

	if (sigsetjmp(here, false)) {
		way_out = NULL;
		return false;
	}
	way_out = &here;
	access(argument);
	way_out = NULL;
	return true;
}

static void copy(void *argument)
{
	const struct copy *job = argument;

	memcpy(job->to, job->from, job->length);
}

bool guarded_copy(void *to, const void *from, size_t length)
{
	return guarded(copy, &(struct copy){ to, from, length });
}

static void copy_in_order(void *argument)
{
	const struct copy *job = argument;
	const size_t rest = XR_MIN(job->length, sizeof(uint64_t));
	size_t at = job->length - rest;
	uint64_t word;

	memcpy(job->to, job->from, at);
	if (rest == sizeof(word) && (uintptr_t)(job->to + at) % sizeof(word) == 0) {
		memcpy(&word, job->from + at, sizeof(word));
		__atomic_store_n((uint64_t *)(job->to + at), word, __ATOMIC_RELEASE);
		return;
	}
	for (; at < job->length; at++)
		__atomic_store_n(&job->to[at], job->from[at], __ATOMIC_RELEASE);
}

bool guarded_copy_in_order(void *to, const void *from, size_t length)
{
	return guarded(copy_in_order, &(struct copy){ to, from, length });
}
