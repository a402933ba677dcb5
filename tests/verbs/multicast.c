// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Groups: who gets a copy, and what joining does to the host. */
#include "fixture/fixture.h"

#include <signal.h>

#define MULTICAST_LID 0xc001

static void address_the_group(struct fixture *f)
{
	struct ibv_ah_attr *route = &f->message.route;

	route->is_global = true;
	route->grh.dgid = parse_gid(f->path->group);
	route->dlid = f->path->id == INFINIBAND ? MULTICAST_LID : 0;
	f->message.qpn = MULTICAST_QPN;
}

static int attach(const struct fixture *f, struct endpoint *member)
{
	return ibv_attach_mcast(member->qp, &f->message.route.grh.dgid, f->message.route.dlid);
}

static int detach(const struct fixture *f, struct endpoint *member)
{
	return ibv_detach_mcast(member->qp, &f->message.route.grh.dgid, f->message.route.dlid);
}

static void join(const struct fixture *f, struct endpoint *member)
{
	assert_ok(attach(f, member));
	post_receives(member, 4);
}

RULE(every_member_gets_one_copy_and_others_none, EVERY_PATH)
{
	struct ibv_context *context = host_open(f->receiving_host);
	struct endpoint *members[3], *outsider;

	defer(ibv_close_device, context);
	members[0] = f->receiver;
	members[1] = endpoint_open(f->receiver->context);
	members[2] = endpoint_open(context);
	outsider = endpoint_open(context);
	post_receives(outsider, 1);
	address_the_group(f);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		join(f, members[i]);

	for (int round = 0; round < 2; round++) {
		uint32_t source;

		f->message.length = round ? f->mtu : 61;
		source = transmit(f);
		for (size_t i = 0; i < ARRAY_SIZE(members); i++)
			assert_int_equal(expect_message(members[i], &f->message).src_qp, source);
	}
	expect_no_completion(outsider->recv_cq);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		assert_ok(detach(f, members[i]));
}

RULE(sender_gets_its_own_copy_unless_it_blocks_that, OWN_SENDER &TWO_QPS)
{
	struct endpoint *blocking = endpoint_open(
		f->sender->context, .create_flags = IBV_QP_CREATE_BLOCK_SELF_MCAST_LB);

	address_the_group(f);
	join(f, f->receiver);
	join(f, f->sender);
	join(f, blocking);

	send_message(blocking, &f->message);
	expect_message(f->receiver, &f->message);
	expect_message(f->sender, &f->message);

	transmit(f);
	expect_message(f->receiver, &f->message);
	expect_message(f->sender, &f->message);
	expect_message(blocking, &f->message);

	assert_ok(detach(f, f->receiver));
	assert_ok(detach(f, f->sender));
	assert_ok(detach(f, blocking));
}

RULE(members_that_cannot_receive_do_not_stop_the_rest, EVERY_PATH)
{
	struct endpoint *empty = endpoint_open(f->receiver->context);
	struct endpoint *failed = endpoint_open(f->receiver->context);

	address_the_group(f);
	assert_ok(attach(f, empty));
	assert_ok(attach(f, failed));
	assert_ok(endpoint_modify(failed, IBV_QPS_ERR));
	assert_ok(attach(f, f->receiver));
	expect_delivery(f);
	assert_ok(detach(f, empty));
	assert_ok(detach(f, failed));
	assert_ok(detach(f, f->receiver));
}

RULE(attaching_twice_gives_one_copy_and_one_detach_ends_it, EVERY_PATH)
{
	struct endpoint *witness = endpoint_open(f->receiver->context);

	address_the_group(f);
	join(f, f->receiver);
	assert_ok(attach(f, f->receiver));
	join(f, witness);
	transmit(f);
	expect_message(f->receiver, &f->message);
	expect_message(witness, &f->message);

	assert_ok(detach(f, f->receiver));
	transmit(f);
	expect_message(witness, &f->message);
	expect_no_completion(f->receiver->recv_cq);
	assert_int_equal(detach(f, f->receiver), EINVAL);
	assert_ok(detach(f, witness));
}

RULE(group_message_keeps_the_callers_hop_limit, ROCE)
{
	const bool ipv4 = !strchr(f->path->group, ':');
	const int offset = ipv4 ? 20 + 8 : offsetof(struct ibv_grh, hop_limit);

	address_the_group(f);
	assert_ok(attach(f, f->receiver));
	expect_delivery(f);
	assert_int_equal(f->receiver->slots[0][offset], CALLERS_HOP_LIMIT);
	assert_ok(detach(f, f->receiver));
}

RULE(unicast_address_is_no_group, ONCE)
{
	assert_int_equal(attach(f, f->receiver), EINVAL);
}

RULE(attached_qp_cannot_be_destroyed, ONCE)
{
	address_the_group(f);
	assert_ok(attach(f, f->receiver));
	assert_int_equal(ibv_destroy_qp(f->receiver->qp), EBUSY);
	assert_ok(detach(f, f->receiver));
}

/* Counts the lines for the IP group and for the NIC's filter. */
static bool host_memberships_are(const struct fixture *f, int count)
{
	const char *mac = strchr(f->path->group, ':') ? "33:33:00:01:02:03" : "01:00:5e:01:02:03";

	return host_succeeds(f->receiving_host,
			     "test $(ip maddress show dev eth0 | grep -cFw -e %s -e %s) = %d",
			     f->path->group, mac, count);
}

RULE(host_is_in_the_group_from_first_attach_to_last_detach, WIRE_IPV4 | WIRE_IPV6)
{
	struct endpoint *second = endpoint_open(f->receiver->context);

	address_the_group(f);
	assert_true(host_memberships_are(f, 0));
	assert_ok(attach(f, f->receiver));
	assert_true(host_memberships_are(f, 2));
	assert_ok(attach(f, second));
	assert_ok(detach(f, f->receiver));
	assert_true(host_memberships_are(f, 2));
	assert_ok(detach(f, second));
	eventually(host_memberships_are(f, 0));
}

RULE(killed_member_leaves_the_group, WIRE_IPV4 | WIRE_IPV6)
{
	pid_t child;

	address_the_group(f);
	child = fork_child();
	if (!child) {
		assert_ok(attach(f, endpoint_open(host_open(f->receiving_host))));
		pause();
	}
	eventually(host_memberships_are(f, 2));
	kill_child(child);
	eventually(host_memberships_are(f, 0));
}
