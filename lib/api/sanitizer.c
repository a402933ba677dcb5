// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * AddressSanitizer refuses to start behind a preloaded library, lest that replace malloc(). This
 * one does not, and passes on what it takes of libc's.
 */

const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
