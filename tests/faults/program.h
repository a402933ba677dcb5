/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the programs of this folder share: a table of modes, cues from the test, seeded chance. */
#ifndef TESTS_PROGRAM_H
#define TESTS_PROGRAM_H

#include <stdio.h>

#include "../verbs/fixture/endpoint.h"

/* Where the hosts of tests/lib have their addresses. */
#define IPV4_GID_INDEX 1
#define IPV6_GID_INDEX 2

/* Not that of tests/traffic: with it, a mutated QP number could lawfully reach a stream. */
#define FUZZ_QKEY 0x6eddccbb

struct mode {
	const char *name;
	void (*run)(char **arguments);
	int argument_count;
	const char *usage;
};

/* Each program defines this, and ends it with an empty entry. A mode that fails aborts. */
extern const struct mode modes[];

/* Prints the line, and waits for SIGUSR1. */
void await_cue(const char *line);
bool was_cued(void);

/* On the first device, with FUZZ_QKEY and so many receives posted. */
struct endpoint *open_target(int receives);

/* One child after another repeats the work, and is killed within about the time that it takes. */
void kill_children(uint32_t count, void (*work)(const char *argument), const char *argument);

uint32_t number(const char *text);
uint32_t random_below(uint32_t limit);
bool one_in(uint32_t chances);
void random_fill(void *memory, size_t length);
#define PICK(array) ((array)[random_below(ARRAY_SIZE(array))])

#endif
