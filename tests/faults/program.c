// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "program.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

static sigset_t cue;

void await_cue(const char *line)
{
	puts(line);
	TEMP_FAILURE_RETRY(sigwaitinfo(&cue, NULL));
}

bool was_cued(void)
{
	return sigtimedwait(&cue, NULL, &(struct timespec){ 0 }) > 0;
}

struct endpoint *open_target(int receives)
{
	struct endpoint *endpoint = endpoint_open(open_first_device());
	struct ibv_qp_attr attr = { .qkey = FUZZ_QKEY };

	assert_ok(ibv_modify_qp(endpoint->qp, &attr, IBV_QP_QKEY));
	post_receives(endpoint, receives);
	return endpoint;
}

void kill_children(uint32_t count, void (*work)(const char *argument), const char *argument)
{
	while (count--) {
		pid_t child = fork_child();
		int status;

		if (!child)
			for (;;)
				work(argument);
		usleep(random_below(200000));
		kill(child, SIGKILL);
		waitpid(child, &status, 0);
		assert_int_equal(status, SIGKILL);
	}
}

uint32_t number(const char *text)
{
	return strtoul(text, NULL, 0);
}

uint32_t random_below(uint32_t limit)
{
	return (uint32_t)mrand48() % limit;
}

bool one_in(uint32_t chances)
{
	return !random_below(chances);
}

void random_fill(void *memory, size_t length)
{
	for (size_t i = 0; i < length; i++)
		((uint8_t *)memory)[i] = lrand48() >> 8;
}

int main(int argc, char **argv)
{
	struct rlimit files;

	setenv("CMOCKA_TEST_ABORT", "1", 1);
	setvbuf(stdout, NULL, _IOLBF, 0);
	sigaddset(&cue, SIGUSR1);
	sigprocmask(SIG_BLOCK, &cue, NULL);
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	srand48(number(getenv("SEED") ?: "1"));

	for (const struct mode *mode = modes; mode->name; mode++) {
		if (argc == 2 + mode->argument_count && !strcmp(argv[1], mode->name)) {
			mode->run(&argv[2]);
			return 0;
		}
	}
	for (const struct mode *mode = modes; mode->name; mode++)
		fprintf(stderr, "usage: %s %s %s\n", argv[0], mode->name, mode->usage ?: "");
	return 2;
}
