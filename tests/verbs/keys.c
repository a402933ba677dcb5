// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Q_Keys and partitions. */
#include "fixture/fixture.h"

#define CONTROLLED 0x80000000
#define FULL_MEMBER 0x8000
#define NOBODY 65534

static int set_qkey(struct endpoint *endpoint, uint32_t qkey)
{
	return ibv_modify_qp(endpoint->qp, &(struct ibv_qp_attr){ .qkey = qkey }, IBV_QP_QKEY);
}

RULE(wrong_qkey_is_counted_and_consumes_no_receive, EVERY_PATH)
{
	uint32_t violations = query_port(f->receiver->context).qkey_viol_cntr;

	post_receives(f->receiver, 1);
	f->message.qkey = QKEY ^ 1;
	expect_drop(f, "bad_qkey");
	assert_int_equal(query_port(f->receiver->context).qkey_viol_cntr, violations + 1);
	f->message.qkey = QKEY;
	transmit(f);
	expect_message(f->receiver, &f->message);
}

RULE(qkey_with_bit_31_stands_for_the_senders_own, EVERY_PATH)
{
	f->message.qkey = CONTROLLED | 0x5555;
	expect_delivery(f);
}

RULE(controlled_qkey_cannot_be_named_in_a_request, TWO_QPS)
{
	assert_ok(set_qkey(f->receiver, CONTROLLED | QKEY));
	post_receives(f->receiver, 1);
	f->message.qkey = CONTROLLED | QKEY;
	expect_drop(f, "bad_qkey");
}

RULE(holders_of_a_controlled_qkey_reach_each_other, OWN_SENDER)
{
	assert_ok(set_qkey(f->receiver, CONTROLLED | 1));
	host_enter(f->sending_host);
	assert_ok(set_qkey(f->sender, CONTROLLED | 1));
	f->message.qkey = CONTROLLED;
	expect_delivery(f);
}

RULE(qkey_may_change_in_rts, EVERY_PATH)
{
	assert_ok(set_qkey(f->receiver, 0x01234567));
	expect_drop(f, "bad_qkey");
	f->message.qkey = 0x01234567;
	expect_delivery(f);
}

RULE(controlled_qkey_needs_privilege, ONCE)
{
	pid_t child;

	host_enter(f->sending_host);
	child = fork_child();
	if (!child) {
		struct endpoint *endpoint;

		assert_ok(setuid(NOBODY));
		endpoint = endpoint_open(open_first_device());
		assert_int_equal(set_qkey(endpoint, CONTROLLED | 1), EPERM);
		assert_ok(set_qkey(endpoint, ~CONTROLLED));
		_exit(EXIT_SUCCESS);
	}
	expect_success(child);
}

static uint16_t add_pkey(const struct host *host, struct ibv_context *context, uint16_t pkey)
{
	int index;

	host_run(host, "xroce pkey add %#x >/dev/null", pkey);
	index = ibv_get_pkey_index(context, PORT, htobe16(pkey));
	assert_return_code(index, errno);
	return index;
}

/* In loopback the two ends share a table, and so the indices; two hosts get the same ones. */
static uint16_t add_pkey_to_both(struct fixture *f, uint16_t pkey)
{
	uint16_t index = add_pkey(f->receiving_host, f->receiver->context, pkey);

	if (f->path->id & WIRE)
		assert_int_equal(add_pkey(f->sending_host, f->sender->context, pkey), index);
	return index;
}

static void check_partitions(struct fixture *f, uint16_t from, uint16_t to, bool reaches)
{
	uint32_t violations = query_port(f->receiver->context).bad_pkey_cntr;
	uint64_t before = host_drops(f->receiving_host, "bad_pkey");

	f->receiver->pkey_index = to;
	endpoint_restart(f->receiver, IBV_QPS_RTS);
	post_receives(f->receiver, 1);
	transmit_from(f, &(struct endpoint_options){ .pkey_index = from });
	if (reaches)
		expect_message(f->receiver, &f->message);
	else
		await_drop(f, "bad_pkey", before);
	assert_int_equal(query_port(f->receiver->context).bad_pkey_cntr, violations + !reaches);
}

RULE(partition_needs_one_full_member, (ROCE & TWO_QPS) | DISRUPTIVE)
{
	const uint16_t full = add_pkey_to_both(f, FULL_MEMBER | 0x12);
	const uint16_t limited = add_pkey_to_both(f, 0x12);
	const uint16_t by_default = 0;

	check_partitions(f, full, full, true);
	check_partitions(f, full, limited, true);
	check_partitions(f, limited, full, true);
	check_partitions(f, limited, limited, false);
	check_partitions(f, by_default, full, false);
	check_partitions(f, full, by_default, false);
}

RULE(pkey_table_starts_with_the_default_partition, ONCE | INFINIBAND)
{
	struct ibv_context *context = f->receiver->context;
	int length = query_port(context).pkey_tbl_len;
	struct endpoint *endpoint;
	__be16 pkey;

	assert_ok(ibv_query_pkey(context, PORT, 0, &pkey));
	assert_int_equal(pkey, 0xffff);
	assert_ok(ibv_query_pkey(context, PORT, length - 1, &pkey));
	assert_int_equal(pkey, 0);
	assert_int_not_equal(ibv_query_pkey(context, PORT, length, &pkey), 0);

	endpoint = endpoint_open(context, .stay_in_reset = true, .pkey_index = length);
	assert_int_equal(endpoint_modify(endpoint, IBV_QPS_INIT), EINVAL);
}

RULE(deleting_a_pkey_raises_an_event_and_shuts_its_qps_out, WIRE_IPV4 | DISRUPTIVE)
{
	uint16_t index = add_pkey_to_both(f, FULL_MEMBER | 0x12);
	struct ibv_context *context = f->receiver->context;

	assert_int_equal(expect_event(context, IBV_EVENT_PKEY_CHANGE).element.port_num, PORT);
	check_partitions(f, index, index, true);

	discard_events(context);
	host_run(f->receiving_host, "xroce pkey del 0x8012 >/dev/null");
	expect_event(context, IBV_EVENT_PKEY_CHANGE);
	post_receives(f->receiver, 1);
	transmit_from(f, &(struct endpoint_options){ .pkey_index = index });
	await_drop(f, "bad_pkey", 0);
}

RULE(infiniband_loopback_admits_any_partition_of_the_port, INFINIBAND | DISRUPTIVE)
{
	const uint16_t limited = add_pkey_to_both(f, 0x12), by_default = 0;

	check_partitions(f, limited, limited, false);
	add_pkey_to_both(f, FULL_MEMBER | 0x12);
	check_partitions(f, limited, by_default, true);
}
