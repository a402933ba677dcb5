// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Times messages between two MPI ranks: xroce-bench-mpi stream|pingpong SIZE SECONDS
 * Rank 0 sends a window of messages and waits for rank 1's answer, round after round, and prints
 * the result as JSON. A ping-pong is a window of one, answered at full size.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SIZE (1 << 20)
#define MAX_WINDOW 256
#define WINDOW_BYTES (8 << 20)
#define MAX_ROUNDS (1 << 20)
#define WARM_UP_SHARE 0.1

enum {
	SENDER,
	RECEIVER,
	RANKS
};
enum {
	TAG_MORE,
	TAG_LAST
};

struct shape {
	int size;
	int window;
	int answer_size;
};

static char buffer[WINDOW_BYTES];
static double round_seconds[MAX_ROUNDS];

static char *slot(const struct shape *shape, int index)
{
	return buffer + (size_t)index * shape->size;
}

/* NOLINTBEGIN(*MPI-Checker): it takes MPI_Waitall to wait for the whole array. */
static void send_round(const struct shape *shape, int tag)
{
	MPI_Request requests[MAX_WINDOW];

	for (int i = 0; i < shape->window; i++)
		MPI_Isend(slot(shape, i), shape->size, MPI_BYTE, RECEIVER, tag, MPI_COMM_WORLD,
			  &requests[i]);
	MPI_Waitall(shape->window, requests, MPI_STATUSES_IGNORE);
	MPI_Recv(buffer, shape->answer_size, MPI_BYTE, RECEIVER, tag, MPI_COMM_WORLD,
		 MPI_STATUS_IGNORE);
}

static void answer_rounds(const struct shape *shape)
{
	MPI_Request requests[MAX_WINDOW];
	MPI_Status statuses[MAX_WINDOW];

	do {
		for (int i = 0; i < shape->window; i++)
			MPI_Irecv(slot(shape, i), shape->size, MPI_BYTE, SENDER, MPI_ANY_TAG,
				  MPI_COMM_WORLD, &requests[i]);
		MPI_Waitall(shape->window, requests, statuses);
		MPI_Send(buffer, shape->answer_size, MPI_BYTE, SENDER, statuses[0].MPI_TAG,
			 MPI_COMM_WORLD);
	} while (statuses[0].MPI_TAG != TAG_LAST);
}

/* NOLINTEND(*MPI-Checker) */

/* Fills round_seconds and returns the number of rounds, at least one. */
static int time_rounds(const struct shape *shape, double seconds, double *elapsed)
{
	double start = MPI_Wtime(), now = start;
	int rounds = 0;

	do {
		double before = now;

		send_round(shape, TAG_MORE);
		now = MPI_Wtime();
		round_seconds[rounds++] = now - before;
	} while (now - start < seconds && rounds < MAX_ROUNDS);
	*elapsed = now - start;
	return rounds;
}

static int ascending(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static void measure(const struct shape *shape, double seconds)
{
	double elapsed;
	int rounds;

	/* The first round also makes the connection. */
	send_round(shape, TAG_MORE);
	time_rounds(shape, seconds * WARM_UP_SHARE, &elapsed);
	rounds = time_rounds(shape, seconds, &elapsed);
	send_round(shape, TAG_LAST);

	qsort(round_seconds, rounds, sizeof(*round_seconds), ascending);
	printf("{\"messages\": %d, \"seconds\": %.9f, \"median_round_seconds\": %.9f}\n",
	       rounds * shape->window, elapsed, round_seconds[rounds / 2]);
}

static bool parse(char **words, struct shape *shape, double *seconds)
{
	char *after_size, *after_seconds;
	long size = strtol(words[1], &after_size, 10);

	*seconds = strtod(words[2], &after_seconds);
	if (*after_size || size < 1 || size > MAX_SIZE || *after_seconds || !(*seconds > 0))
		return false;
	shape->size = (int)size;
	if (!strcmp(words[0], "pingpong")) {
		shape->window = 1;
		shape->answer_size = shape->size;
		return true;
	}
	shape->window = size * MAX_WINDOW > WINDOW_BYTES ? WINDOW_BYTES / shape->size : MAX_WINDOW;
	shape->answer_size = 0;
	return !strcmp(words[0], "stream");
}

int main(int argc, char **argv)
{
	struct shape shape;
	int rank, ranks;
	double seconds;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (ranks != RANKS || argc != 4 || !parse(argv + 1, &shape, &seconds)) {
		if (rank == SENDER)
			fprintf(stderr, "usage, on two ranks: %s stream|pingpong 1..%d SECONDS\n",
				argv[0], MAX_SIZE);
		MPI_Finalize();
		return 2;
	}
	/* Untouched pages would all be the one zero page, which is always in the cache. */
	memset(buffer, 1, (size_t)shape.window * shape.size);
	if (rank == SENDER)
		measure(&shape, seconds);
	else
		answer_rounds(&shape);
	return MPI_Finalize();
}
