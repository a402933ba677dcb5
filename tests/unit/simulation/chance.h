/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Random choices, in runs that a seed repeats. */
#ifndef TESTS_CHANCE_H
#define TESTS_CHANCE_H

#include "../unit.h"

static inline uint32_t below(uint32_t limit)
{
	return random_bits(32) % limit;
}

static inline bool one_in(uint32_t chances)
{
	return chances && !below(chances);
}

/* Quicker than random_bytes(), for a whole memory. */
void random_memory(void *memory, size_t size);

/* Runs that many times FUZZ_SCALE, each with a seed of its own from SEED on. */
void run_seeded(unsigned int runs, void (*run)(void));

#endif
