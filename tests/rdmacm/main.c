/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Run it unprivileged under `xroce run` on 10.0.0.1 and .11. An argument selects cases. */
#include "fixture.h"

int main(int argc, char **argv)
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return begin() || test_datagrams() + test_connections() + test_mads();
}
