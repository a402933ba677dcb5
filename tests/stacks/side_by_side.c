// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * One process, two devices: side_by_side XROCE-ADDRESS OTHER-NAMESPACE OTHER-ADDRESS
 * A message goes each way between xroce0 and the kernel's device that is listed after it.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>

#include "../verbs/fixture/endpoint.h"

struct side {
	struct endpoint *endpoint;
	const char *address;
};

static struct side open_side(struct ibv_device *device, const char *address)
{
	struct ibv_context *context = ibv_open_device(device);

	defer(ibv_close_device, context);
	printf("opened %s\n", ibv_get_device_name(device));
	return (struct side){ endpoint_open(context, .depth = 4), address };
}

static void send_between(const struct side *from, const struct side *to)
{
	int source = find_gid(from->endpoint->context, from->address, IBV_GID_TYPE_ROCE_V2);
	struct message message = {
		.route = { .grh = { .dgid = parse_gid(to->address),
				    .sgid_index = source,
				    .hop_limit = 64 },
			   .is_global = true,
			   .port_num = PORT },
		.qpn = to->endpoint->qp->qp_num,
		.qkey = QKEY,
		.length = 333,
	};
	struct ibv_cq *cq;
	void *cq_context;

	post_receives(to->endpoint, 1);
	assert_ok(ibv_req_notify_cq(to->endpoint->recv_cq, 0));
	send_message(from->endpoint, &message);
	assert_ok(ibv_get_cq_event(to->endpoint->channel, &cq, &cq_context));
	ibv_ack_cq_events(cq, 1);
	expect_message(to->endpoint, &message);
	printf("%s heard %s\n", to->address, from->address);
}

int main(int argc, char **argv)
{
	struct side ours, other;
	struct ibv_device **devices;
	int count;

	/* Outside a cmocka test, a failed assertion would otherwise end the program in silence. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	assert_int_equal(argc, 4);
	devices = ibv_get_device_list(&count);
	assert_int_equal(count, 2);
	ours = open_side(devices[0], argv[1]);
	/* The kernel resolves its device's addresses in the caller's namespace. */
	assert_ok(setns(open(argv[2], O_RDONLY), CLONE_NEWNET));
	other = open_side(devices[1], argv[3]);
	ibv_free_device_list(devices);
	send_between(&ours, &other);
	send_between(&other, &ours);
	return run_deferred();
}
