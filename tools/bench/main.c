// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <argp.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "session.h"

#define MAX_SECONDS 3600

const char *argp_program_version = "xroce-bench " XROCE_VERSION;

static const char usage[] = "server\nclient ADDRESS\nsend ADDRESS\nxdp IFACE drop|pass\n"
			    "sink IFACE\nobjects qp|ah|group|context\naccept\nconnect ADDRESS";

static const char help[] =
	"Measures datagram rate and latency, and prints JSON.\v"
	"Between two hosts, start `xroce run xroce-bench server` on one and "
	"`xroce run xroce-bench client ADDRESS` on the other. The server takes --transport and "
	"--port, learns the rest from the client, and serves one run. CPU time is that of every "
	"CPU the program may use, so pin it with taskset. The burst tests compare the two sides' "
	"clocks, and need both on one host.\n\n"
	"`send` streams with no server, `xdp` counts and drops RoCE frames or passes everything, "
	"`sink` counts and drops them in tc, where a GSO packet arrives whole, "
	"and `objects` times creation up to the device's limit. After each line of output, these "
	"four wait for a line of input. `connect` times TCP connections to `accept`.";

static const struct argp_option options[] = {
	{ "transport", 't', "NAME", 0,
	  "verbs (default), udp, udp-gso, udp-gro, tcp, tcp-sleep, af-xdp, fanout", 0 },
	{ "test", 'T', "NAME", 0, "stream (default), pingpong, burst-sleep, burst-compute", 0 },
	{ "size", 's', "BYTES", 0, "Payload of a message (64)", 0 },
	{ "batch", 'b', "N", 0, "Messages a call in a stream (32)", 0 },
	{ "seconds", 'S', "S", 0, "Length of the run (1)", 0 },
	{ "depth", 'd', "N", 0, "Receives kept posted (2048)", 0 },
	{ "qps", 'q', "N", 0, "Queue pairs on each side, used in turn (1)", 0 },
	{ "ahs", 'a', "N", 0, "Address handles, used in turn (1)", 0 },
	{ "hosts", 'H', "N", 0,
	  "Destinations in turn: ADDRESS and the next ones, all the server's (1)", 0 },
	{ "sizes", 'z', "N", 0, "Sizes in turn: --size, its half, its quarter and so on (1)", 0 },
	{ "count", 'n', "N", 0, "Objects to make (the limit), or connections (1000)", 0 },
	{ "threads", 'j', "N", 0,
	  "Threads of `send`, with a CPU and queues each, in one context (1)", 0 },
	{ "port", 'p', "PORT", 0, "TCP port of the control connection (18600)", 0 },
	{ 0 },
};

static struct setup setup = {
	.transport = &verbs_transport,
	.size = 64,
	.batch = 32,
	.seconds = 1,
	.depth = 2048,
	.qps = 1,
	.ahs = 1,
	.hosts = 1,
	.sizes = 1,
	.threads = 1,
	.port = 18600,
};

void *allocate(size_t count, size_t size)
{
	void *memory = mmap(NULL, count * size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	return must_have(memory == MAP_FAILED ? NULL : memory, "allocate memory");
}

void allow_many_descriptors(void)
{
	struct rlimit limit;

	must(getrlimit(RLIMIT_NOFILE, &limit), "read the descriptor limit");
	limit.rlim_cur = limit.rlim_max;
	must(setrlimit(RLIMIT_NOFILE, &limit), "raise the descriptor limit");
}

static const struct transport *transport_named(const char *name)
{
	static const struct transport *const transports[] = {
		&verbs_transport,   &udp_transport,    &udp_gso_transport,
		&udp_gro_transport, &tcp_transport,    &tcp_sleep_transport,
		&af_xdp_transport,  &fanout_transport, NULL,
	};

	for (int i = 0; transports[i]; i++)
		if (!strcmp(name, transports[i]->name))
			return transports[i];
	errx(2, "no transport is called '%s'; see --help", name);
}

static int *integer_option(int key)
{
	int *const places[] = { &setup.size,  &setup.batch, &setup.depth, &setup.qps,
				&setup.ahs,   &setup.count, &setup.port,  &setup.threads,
				&setup.hosts, &setup.sizes };
	static const char keys[] = "sbdqanpjHz";
	const char *found = key > 0 && key <= CHAR_MAX ? strchr(keys, key) : NULL;

	return found ? places[found - keys] : NULL;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	int *integer = integer_option(key);
	char *end;

	if (integer) {
		long value = strtol(text, &end, 10);

		if (end == text || *end || value != (int)value)
			argp_failure(state, 2, 0, "'%s' is not a count; see --help", text);
		*integer = value;
	} else if (key == 'S') {
		setup.seconds = strtod(text, &end);
		if (*end || !(setup.seconds > 0 && setup.seconds <= MAX_SECONDS))
			argp_failure(state, 2, 0, "--seconds must be above 0 and at most %d",
				     MAX_SECONDS);
	} else if (key == 't') {
		setup.transport = transport_named(text);
	} else if (key == 'T') {
		setup.test = test_named(text);
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static bool is_command(char **words, const char *name, int operands)
{
	int count = 0;

	while (words[count])
		count++;
	return count == 1 + operands && !strcmp(words[0], name);
}

int main(int argc, char **argv)
{
	const struct argp argp = {
		.options = options, .parser = parse_option, .args_doc = usage, .doc = help
	};
	char **words;
	int first;

	argp_err_exit_status = 2;
	setup.test = test_named("stream");
	argp_parse(&argp, argc, argv, 0, &first, NULL);
	words = argv + first;
	check_setup(&setup);
	signal(SIGPIPE, SIG_IGN);

	if (is_command(words, "send", 1))
		run_sender(&setup, words[1]);
	else if (!setup.transport->receive)
		errx(2, "%s cannot receive; use it with `send`", setup.transport->name);
	else if (is_command(words, "server", 0))
		run_server(&setup);
	else if (is_command(words, "client", 1))
		run_client(&setup, words[1]);
	else if (is_command(words, "xdp", 2))
		hold_xdp_program(words[1], words[2]);
	else if (is_command(words, "sink", 1))
		hold_sink(words[1]);
	else if (is_command(words, "objects", 1))
		measure_objects(&setup, words[1]);
	else if (is_command(words, "accept", 0))
		accept_connections(&setup);
	else if (is_command(words, "connect", 1))
		open_connections(&setup, words[1]);
	else
		errx(2, "expected `server` or `client ADDRESS`; see --help");
	return 0;
}
