/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef TESTS_TRAFFIC_H
#define TESTS_TRAFFIC_H

#include <signal.h>

#include "../verbs/fixture/endpoint.h"

/* Less than a veth's ring, which drops what overflows. Receives take the first so many slots. */
#define WINDOW 128

extern volatile sig_atomic_t stopping;

/* Returns how many messages the receiver has had, modulo 2^32. */
uint32_t await_credit(struct endpoint *endpoint);

/* Returns NULL if there is none of that name. */
const struct manner *find_manner(const char *name);
void send_chains(struct endpoint *endpoint, const struct manner *manner, struct message message,
		 uint64_t limit);

#endif
