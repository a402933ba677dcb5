/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <sys/random.h>
#include <unistd.h>

#include "os/random.h"
#include "os/thread.h"

/* Not arc4random(), which would take glibc 2.36. Aborts rather than let a key be guessed. */
uint32_t random_word(void)
{
	uint32_t word;
	NO_CANCEL;

	if (TEMP_FAILURE_RETRY(getrandom(&word, sizeof(word), 0)) != sizeof(word))
		abort();
	return word;
}
