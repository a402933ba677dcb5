// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The guard takes its own faults, and leaves all others as they would be without it. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/guard.h"
#include "unit.h"

#define PAGE 4096
#define HANDLED 42

static uint8_t *forbidden, *past_the_file;

/* The guard is installed once in a process. Returns the child's exit code, or minus its signal. */
static int outcome(struct sigaction before, void (*run)(void))
{
	const pid_t child = fork();
	int status;

	if (!child) {
		uint8_t byte = 0;

		prctl(PR_SET_DUMPABLE, 0);
		forbidden = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		past_the_file =
			mmap(NULL, PAGE, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
		sigaction(SIGSEGV, &before, NULL);
		sigaction(SIGBUS, &before, NULL);
		guard_install();
		if (guarded_copy(forbidden, &byte, 1) || guarded_copy(&byte, past_the_file, 1) ||
		    guarded_copy_in_order(forbidden, &byte, 1) || !guarded_copy(&byte, "", 1))
			_exit(EXIT_FAILURE);
		run();
		_exit(EXIT_SUCCESS);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static void fault(void)
{
	*(volatile uint8_t *)forbidden = 1;
}

static void bus_error(void)
{
	(void)*(volatile uint8_t *)past_the_file;
}

static void send_signal(void)
{
	raise(SIGSEGV);
}

static void leave(int number UNUSED)
{
	_exit(HANDLED);
}

static void do_nothing(int number UNUSED)
{
}

/* As a garbage collector's does. */
static void repair(int number UNUSED, siginfo_t *info, void *context UNUSED)
{
	mprotect(info->si_addr, PAGE, PROT_READ | PROT_WRITE);
}

TEST(other_faults_still_end_the_process)
{
	const struct sigaction none = { .sa_handler = SIG_DFL };

	assert_int_equal(outcome(none, fault), -SIGSEGV);
	assert_int_equal(outcome(none, bus_error), -SIGBUS);
	assert_int_equal(outcome(none, send_signal), -SIGSEGV);
}

TEST(only_a_signal_that_was_sent_can_be_ignored)
{
	const struct sigaction ignore = { .sa_handler = SIG_IGN };

	assert_int_equal(outcome(ignore, send_signal), EXIT_SUCCESS);
	assert_int_equal(outcome(ignore, fault), -SIGSEGV);
}

TEST(earlier_handler_gets_the_other_faults)
{
	const struct sigaction once = { .sa_handler = do_nothing, .sa_flags = SA_RESETHAND };
	const struct sigaction repairs = { .sa_sigaction = repair, .sa_flags = SA_SIGINFO };

	assert_int_equal(outcome((struct sigaction){ .sa_handler = leave }, fault), HANDLED);
	assert_int_equal(outcome((struct sigaction){ .sa_handler = leave }, bus_error), HANDLED);
	assert_int_equal(outcome(repairs, fault), EXIT_SUCCESS);
	assert_int_equal(outcome(once, fault), -SIGSEGV);
}

TEST(copy_in_order_copies_at_every_length_and_alignment)
{
	uint8_t from[40], to[64], expected[64];

	random_bytes(from, sizeof(from));
	for (size_t offset = 0; offset < 16; offset++) {
		for (size_t length = 0; length <= sizeof(from); length++) {
			memset(to, 0, sizeof(to));
			memset(expected, 0, sizeof(expected));
			memcpy(expected + offset, from, length);
			assert_true(guarded_copy_in_order(to + offset, from, length));
			assert_memory_equal(to, expected, sizeof(to));
		}
	}
}

RUN_TESTS(CASE(other_faults_still_end_the_process),
	  CASE(only_a_signal_that_was_sent_can_be_ignored),
	  CASE(earlier_handler_gets_the_other_faults),
	  CASE(copy_in_order_copies_at_every_length_and_alignment))
