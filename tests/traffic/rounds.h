/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * In a round, each end of a connection posts a chain of work that ends in a send, and checks its
 * own results and what the other's chain has left in its memory.
 */
#ifndef TESTS_ROUNDS_H
#define TESTS_ROUNDS_H

#include "connection.h"

/* What an end tells the other, from which both work out all its requests. */
struct plan {
	char operations[32]; /* of "sSwWrac": see exchange.c */
	uint32_t longest;
	uint32_t seed;
	uint32_t breaks_in;
	uint32_t key;
	uint64_t address;
};

struct rounds {
	struct connection connection;
	struct plan own, peers;
	int socket; /* which hangs up if the peer fails */
	uint64_t number;
	uint64_t own_counter, peers_counter; /* as the atomics should have left them */
	unsigned int completed; /* of this round's chain */
	unsigned int received, checked;
	struct ibv_wc receives[CONNECTION_DEPTH];
};

/* Opens the connection, and completes the own plan. */
void rounds_open(struct rounds *rounds, struct ibv_context *context, enum ibv_qp_type type);
/* Before the first round. */
void rounds_post_receives(struct rounds *rounds);
/* Returns whether either end has called it the last. */
bool rounds_play(struct rounds *rounds, bool is_last);

/* After the last: a write with a wrong key, and what its target must find. */
void rounds_break_in(struct rounds *rounds);
void rounds_expect_flush(struct rounds *rounds);
void rounds_check_counter(const struct rounds *rounds);

#endif
