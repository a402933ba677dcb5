// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Checked work in both directions of a connection, on any device. Its ends meet as the stock
 * programs' do. Each prints "flowing" after the first round, and "N rounds" after the last.
 *
 *   exchange [OPTION]... [SERVER-IPV4]
 *
 *   -o LETTERS  this end's work: send, write (capitals: with immediate), read, add, compare
 *   -s BYTES    the longest message, the same at both ends
 *   -n ROUNDS   otherwise until either end gets SIGTERM
 *   -g INDEX    of the GID
 *   -a ADDRESS  the same, by its address
 *   -t TIMEOUT  the QP's
 *   -u          UC
 *   -l          print "waiting", and post no receive until SIGUSR1
 *   -k          end with a write that has a wrong key
 */
#include <arpa/inet.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "rounds.h"

#define TCP_PORT 18515
/* So that the first round takes the PSN past its end. */
#define PSN 0xffffe0

static struct {
	struct peer_path path;
	struct plan plan;
	enum ibv_qp_type type;
	const char *source;
	uint64_t rounds;
	bool is_late;
} options = {
	.path = { .psn = PSN, .sgid_index = 1, .timeout = 18 },
	.plan = { .operations = "sSwWrac", .longest = 20000 },
	.type = IBV_QPT_RC,
};

static volatile sig_atomic_t stopping, cued;

static void note_signal(int number)
{
	*(number == SIGTERM ? &stopping : &cued) = true;
}

static void parse_options(int argc, char **argv)
{
	for (int option; (option = getopt(argc, argv, "o:s:n:g:a:t:ulk")) != -1;) {
		const uint32_t number = optarg ? strtoul(optarg, NULL, 0) : 0;

		if (option == 'o' && optarg && !optarg[strspn(optarg, "sSwWrac")])
			snprintf(options.plan.operations, sizeof(options.plan.operations), "%s",
				 optarg);
		else if (option == 's')
			options.plan.longest = number;
		else if (option == 'n')
			options.rounds = number;
		else if (option == 'g')
			options.path.sgid_index = number;
		else if (option == 'a')
			options.source = optarg;
		else if (option == 't')
			options.path.timeout = number;
		else if (option == 'u')
			options.type = IBV_QPT_UC;
		else if (option == 'l')
			options.is_late = true;
		else if (option == 'k')
			options.plan.breaks_in = true;
		else
			exit(2);
	}
}

static int meet(const char *server)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(TCP_PORT) };
	int fd = socket(AF_INET, SOCK_STREAM, 0), accepted;

	assert_return_code(fd, errno);
	if (server) {
		assert_int_equal(inet_pton(AF_INET, server, &address.sin_addr), 1);
		assert_ok(connect(fd, (void *)&address, sizeof(address)));
		return fd;
	}
	assert_ok(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
	assert_ok(bind(fd, (void *)&address, sizeof(address)));
	assert_ok(listen(fd, 1));
	accepted = accept(fd, NULL, NULL);
	assert_return_code(accepted, errno);
	close(fd);
	return accepted;
}

static void swap(int fd, const void *own, void *peers, size_t size)
{
	assert_int_equal(write(fd, own, size), size);
	assert_int_equal(recv(fd, peers, size, MSG_WAITALL), size);
}

static void wait_for_peer(int fd)
{
	swap(fd, "", &(char){ 0 }, 1);
}

static void connect_ends(struct rounds *rounds, struct ibv_context *context)
{
	struct peer_path own = options.path, peers;

	if (options.source)
		own.sgid_index = find_gid(context, options.source, IBV_GID_TYPE_ROCE_V2);
	own.qpn = rounds->connection.qpn;
	own.mtu = query_port(context).active_mtu;
	assert_ok(ibv_query_gid(context, PORT, own.sgid_index, &own.gid));
	swap(rounds->socket, &own, &peers, sizeof(own));
	swap(rounds->socket, &rounds->own, &rounds->peers, sizeof(rounds->own));
	assert_int_equal(rounds->own.longest, rounds->peers.longest);
	own.gid = peers.gid;
	own.qpn = peers.qpn;
	connection_start(&rounds->connection, &own);
	if (!options.is_late)
		rounds_post_receives(rounds);
	wait_for_peer(rounds->socket);
	if (!options.is_late)
		return;
	puts("waiting");
	while (!cued)
		usleep(10000);
	rounds_post_receives(rounds);
}

/* Neither end leaves while the other may still need an acknowledgement. */
static void part(struct rounds *rounds)
{
	wait_for_peer(rounds->socket);
	if (rounds->own.breaks_in)
		rounds_break_in(rounds);
	else if (rounds->peers.breaks_in)
		rounds_expect_flush(rounds);
	wait_for_peer(rounds->socket);
	rounds_check_counter(rounds);
}

int main(int argc, char **argv)
{
	static struct rounds rounds;
	struct ibv_context *context;

	parse_options(argc, argv);
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	setvbuf(stdout, NULL, _IONBF, 0);
	signal(SIGTERM, note_signal);
	signal(SIGUSR1, note_signal);
	context = open_first_device();
	rounds.own = options.plan;
	rounds.own.seed = !argv[optind];
	rounds_open(&rounds, context, options.type);
	rounds.socket = meet(argv[optind]);
	connect_ends(&rounds, context);
	while (!rounds_play(&rounds, stopping || rounds.number + 1 == options.rounds))
		if (rounds.number == 1)
			puts("flowing");
	part(&rounds);
	printf("%" PRIu64 " rounds\n", rounds.number);
	/* With the service gone these may fail, which says nothing about the connection. */
	run_deferred();
	ibv_close_device(context);
	return 0;
}
