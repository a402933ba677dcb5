/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef BENCH_SESSION_H
#define BENCH_SESSION_H

#include "bench.h"

void check_setup(struct setup *setup);
void run_server(struct setup *setup);
void run_client(struct setup *setup, const char *host);
/* The client's half alone, for a receiver that drops in XDP. */
void run_sender(struct setup *setup, const char *host);

#endif
