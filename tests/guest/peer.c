// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * One datagram with immediate data.
 *
 *   peer receive [GROUP]                  prints "qpn N", and then what arrived
 *   peer send SOURCE DESTINATION QPN SL
 *   peer hold SOURCE DESTINATION QPN SL   creates the handle, prints "holding" and waits for a
 * signal
 */
#include "../verbs/fixture/endpoint.h"

#include <arpa/inet.h>
#include <stdio.h>

static const struct message datagram = {
	.route.is_global = true,
	.qkey = QKEY,
	.length = 333,
	.seed = 11,
	.with_immediate = true,
	.immediate = 0x01020304,
};

static void receive(struct endpoint *endpoint, const char *group)
{
	union ibv_gid gid = parse_gid(group ?: "::");
	char source[INET6_ADDRSTRLEN];
	struct ibv_wc wc;
	uint8_t *grh;

	post_receives(endpoint, 1);
	if (group)
		assert_ok(ibv_attach_mcast(endpoint->qp, &gid, 0));
	printf("qpn %u\n", endpoint->qp->qp_num);
	wc = expect_message(endpoint, &datagram);
	grh = endpoint->slots[wc.wr_id];
	if (grh[0] >> 4 == 6)
		inet_ntop(AF_INET6, &grh[8], source, sizeof(source));
	else
		inet_ntop(AF_INET, &grh[32], source, sizeof(source));
	printf("from %s sl %u\n", source, wc.sl);
	if (group)
		assert_ok(ibv_detach_mcast(endpoint->qp, &gid, 0));
}

static struct message parse_message(struct ibv_context *context, char **arguments)
{
	struct message message = datagram;
	int source_index = find_gid(context, arguments[0], IBV_GID_TYPE_ROCE_V2);

	message.route.port_num = PORT;
	message.route.grh = (struct ibv_global_route){ .sgid_index = source_index,
						       .dgid = parse_gid(arguments[1]),
						       .hop_limit = 8,
						       .flow_label = 0x12345,
						       .traffic_class = 0x20 };
	message.qpn = strtoul(arguments[2], NULL, 0);
	message.route.sl = strtoul(arguments[3], NULL, 0);
	return message;
}

/* Every namespace sees every kernel device, so a sender takes the one that has its source. */
static struct ibv_context *open_device_with(const char *source)
{
	for (struct ibv_device **device = ibv_get_device_list(NULL); device && *device; device++) {
		struct ibv_context *context = ibv_open_device(*device);

		if (context && find_gid(context, source, IBV_GID_TYPE_ROCE_V2) >= 0)
			return context;
		if (context)
			ibv_close_device(context);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct ibv_context *context;
	struct endpoint *endpoint;
	struct message message;

	if (argc < 2 || (strcmp(argv[1], "receive") != 0 && argc != 6)) {
		fputs("usage: peer receive [GROUP] | send|hold SOURCE DESTINATION QPN SL\n",
		      stderr);
		return 2;
	}
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	setvbuf(stdout, NULL, _IONBF, 0);
	if (!strcmp(argv[1], "receive")) {
		receive(endpoint_open(open_first_device(), .depth = 4), argv[2]);
		return run_deferred();
	}
	eventually((context = open_device_with(argv[2])));
	endpoint = endpoint_open(context, .depth = 4);
	message = parse_message(context, &argv[2]);
	if (!strcmp(argv[1], "hold")) {
		endpoint_create_ah(endpoint, message.route);
		puts("holding");
		pause();
	}
	send_message(endpoint, &message);
	return run_deferred();
}
