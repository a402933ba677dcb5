// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdio.h>

#include "chance.h"

#define FIRST_SEED 4791

__attribute__((no_sanitize("address", "undefined"))) void random_memory(void *memory, size_t size)
{
	uint64_t value = random_bits(32);

	for (size_t at = 0; at + sizeof(value) <= size; at += sizeof(value)) {
		value = value * 6364136223846793005 + 1442695040888963407;
		*(uint64_t *)((uint8_t *)memory + at) = value ^ value >> 32;
	}
}

static unsigned long seed;
static bool is_running;

static unsigned long setting(const char *name, unsigned long otherwise)
{
	const char *text = getenv(name);

	return text ? strtoul(text, NULL, 0) : otherwise;
}

/* A failed assertion leaves by longjmp(). */
static __attribute__((destructor)) void tell_seed(void)
{
	if (is_running)
		printf("# failed with SEED=%lu\n", seed);
}

void run_seeded(unsigned int runs, void (*run)(void))
{
	tell_seed();
	is_running = true;
	seed = setting("SEED", FIRST_SEED);
	for (unsigned long left = runs * setting("FUZZ_SCALE", 1); left; left--, seed++) {
		srand48((long)(seed * 2654435761));
		run();
	}
	is_running = false;
}
