// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * An MPI job that checks every word it receives: collectives ROUNDS [FILE]
 * With FILE, the rounds start over until that file exists.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_RANKS 8
#define MAX_WORDS 16384

static unsigned int out[MAX_RANKS * MAX_WORDS], in[MAX_RANKS * MAX_WORDS];
static int rank, ranks;

static unsigned int word(int round, int from, int to, int index)
{
	return ((round * MAX_RANKS + from) * MAX_RANKS + to) * 2654435761U + index;
}

static void expect(const char *what, int round, unsigned int got, unsigned int wanted)
{
	if (got == wanted)
		return;
	fprintf(stderr, "rank %d, %s, round %d: %#x, not %#x\n", rank, what, round, got, wanted);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

static void ping_pong(int round, int words)
{
	int peer = rank ^ 1;

	for (int i = 0; i < words; i++)
		out[i] = word(round, rank, peer, i);
	if (rank < peer)
		MPI_Send(out, words, MPI_UNSIGNED, peer, 0, MPI_COMM_WORLD);
	MPI_Recv(in, words, MPI_UNSIGNED, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	if (rank > peer)
		MPI_Send(out, words, MPI_UNSIGNED, peer, 0, MPI_COMM_WORLD);
	for (int i = 0; i < words; i++)
		expect("ping-pong", round, in[i], word(round, peer, rank, i));
}

static void all_to_all(int round, int words)
{
	for (int i = 0; i < ranks * words; i++)
		out[i] = word(round, rank, i / words, i % words);
	MPI_Alltoall(out, words, MPI_UNSIGNED, in, words, MPI_UNSIGNED, MPI_COMM_WORLD);
	for (int i = 0; i < ranks * words; i++)
		expect("all-to-all", round, in[i], word(round, i / words, rank, i % words));
}

static void all_reduce(int round, int words)
{
	for (int i = 0; i < words; i++)
		out[i] = word(round, rank, 0, i);
	MPI_Allreduce(out, in, words, MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < words; i++) {
		unsigned int sum = 0;

		for (int from = 0; from < ranks; from++)
			sum += word(round, from, 0, i);
		expect("all-reduce", round, in[i], sum);
	}
}

/* Each rank puts words in the next one's window, adds to them, and gets them back. */
static void one_sided(int round, int words)
{
	const int next = (rank + 1) % ranks, last = (rank + ranks - 1) % ranks;
	unsigned int *memory;
	MPI_Win window;

	MPI_Win_allocate(words * (MPI_Aint)sizeof(*memory), sizeof(*memory), MPI_INFO_NULL,
			 MPI_COMM_WORLD, &memory, &window);
	for (int i = 0; i < words; i++)
		out[i] = word(round, rank, next, i);
	MPI_Win_fence(0, window);
	MPI_Put(out, words, MPI_UNSIGNED, next, 0, words, MPI_UNSIGNED, window);
	MPI_Win_fence(0, window);
	MPI_Accumulate(out, words, MPI_UNSIGNED, next, 0, words, MPI_UNSIGNED, MPI_SUM, window);
	MPI_Win_fence(0, window);
	MPI_Get(in, words, MPI_UNSIGNED, next, 0, words, MPI_UNSIGNED, window);
	MPI_Win_fence(0, window);
	for (int i = 0; i < words; i++) {
		expect("put and accumulate", round, memory[i], 2 * word(round, last, rank, i));
		expect("get", round, in[i], 2 * out[i]);
	}
	MPI_Win_free(&window);
}

/* Rank 0 looks, so that all stop together. */
static int should_stop(const char *file)
{
	int stop = !file || !access(file, F_OK);

	MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD);
	return stop;
}

int main(int argc, char **argv)
{
	static const int sizes[] = { 1, 61, 1000, MAX_WORDS };
	int rounds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0, round = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (rounds < 1 || ranks % 2 || ranks > MAX_RANKS) {
		fprintf(stderr, "usage: collectives ROUNDS [FILE], on 2, 4, 6 or 8 ranks\n");
		MPI_Abort(MPI_COMM_WORLD, 2);
	}
	do {
		for (int end = round + rounds; round < end; round++) {
			int words = sizes[round % (sizeof(sizes) / sizeof(*sizes))];

			ping_pong(round, words);
			all_to_all(round, words);
			all_reduce(round, words);
		}
		one_sided(round, MAX_WORDS);
		printf("rank %d checked %d rounds\n", rank, round);
		fflush(stdout);
	} while (!should_stop(argv[2]));
	return MPI_Finalize();
}
