// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The heap of librdmacm's timers, against a search of them all. */
#include "cm/deadlines.h"
#include "unit.h"

#define BITS 8

TEST(the_earliest_is_first_whatever_was_added_and_removed)
{
	struct deadline all[1 << BITS] = { 0 }, *earliest = NULL;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct deadline *chosen =
			earliest && !random_bits(2) ? earliest : &all[random_bits(BITS)];
		uint64_t least = UINT64_MAX;

		if (chosen->link)
			deadline_remove(chosen);
		else
			deadline_add(&earliest, chosen, trial + random_bits(10));
		for (int i = 0; i < 1 << BITS; i++)
			if (all[i].link && all[i].due < least)
				least = all[i].due;
		assert_int_equal(earliest ? earliest->due : UINT64_MAX, least);
	}
}

RUN_TESTS(CASE(the_earliest_is_first_whatever_was_added_and_removed))
