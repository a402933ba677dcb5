// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* RC's timers, retry counts and window, with each frame passed on or lost by hand. */
#include "rc/completer.h"
#include "simulation/node.h"

#define MTU 1024
#define TIMEOUT 14
#define TIMEOUT_NS (4096ULL << TIMEOUT)
#define RETRIES 3
#define EVERY UINT32_MAX
#define RECOVERY(name) cmocka_unit_test_setup_teardown(name, connect_both, free_both)

static struct node requester, responder;
static uint64_t local[1 << 18], remote[1 << 18];
static uint32_t lkey, rkey;
static uint64_t now;

static int connect_both(void **state UNUSED)
{
	nodes_connect(&requester, &responder, XR_SERVICE_RC,
		      &(struct ibv_qp_attr){ .path_mtu = IBV_MTU_1024,
					     .sq_psn = XR_24_BITS - 1,
					     .qp_access_flags = REMOTE_ACCESS,
					     .max_rd_atomic = 2,
					     .max_dest_rd_atomic = 2,
					     .min_rnr_timer = 1,
					     .timeout = TIMEOUT,
					     .retry_cnt = RETRIES,
					     .rnr_retry = RNR_FOREVER });
	lkey = node_register(&requester, local, sizeof(local), IBV_ACCESS_LOCAL_WRITE);
	rkey = node_register(&responder, remote, sizeof(remote), ALL_ACCESS);
	*local = *remote = 0;
	now = SECOND;
	return 0;
}

static int free_both(void **state UNUSED)
{
	node_free(&requester);
	node_free(&responder);
	return 0;
}

static void post(enum ibv_wr_opcode opcode, uint32_t length)
{
	struct ibv_send_wr wr = { .sg_list = &(struct ibv_sge){ (uintptr_t)local, length, lkey },
				  .num_sge = 1,
				  .opcode = opcode,
				  .wr.rdma = { (uintptr_t)remote, rkey } };

	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		wr.wr.atomic = (typeof(wr.wr.atomic)){ (uintptr_t)remote, 1, 0, rkey };
	node_post_send(&requester, &wr);
}

/* Sends all that it has, and returns how many frames. Each that is lost has a bit, up to 32. */
static uint32_t send_all(struct node *node, uint32_t lost, bool marked)
{
	uint32_t count = 0;

	for (struct frame *frame; (frame = node_transmit(node, now)); count++) {
		frame->is_marked = marked;
		if (lost != EVERY && (count >= 32 || !(lost >> count & 1)))
			node_receive(node->peer, frame, now);
		free(frame);
	}
	return count;
}

static uint32_t pass(struct node *node)
{
	return send_all(node, 0, false);
}

static uint32_t lose(struct node *node, uint32_t lost)
{
	return send_all(node, lost, false);
}

/* Returns how many frames the requester sent. */
static uint32_t round_trip(void)
{
	const uint32_t count = pass(&requester);

	now += 10 * MICROSECOND;
	pass(&responder);
	return count;
}

/* Returns how long that took. */
static uint64_t await_timer(void)
{
	const uint64_t start = now, deadline = completer_deadline(&requester.endpoint);

	assert_true(deadline > now);
	completer_expire(&requester.endpoint, deadline - 1);
	assert_null(node_transmit(&requester, deadline - 1));
	now = deadline;
	completer_expire(&requester.endpoint, now);
	return now - start;
}

static void expect_last(uint32_t count, enum ibv_wc_status status)
{
	assert_int_equal(requester.sent_count, count);
	assert_int_equal(requester.sent[count - 1].status, status);
}

static uint32_t window(void)
{
	return requester.endpoint.requester.congestion.window;
}

TEST(silent_peer_is_tried_once_and_retry_cnt_times_more)
{
	post(IBV_WR_RDMA_WRITE, 8);
	for (int attempt = 0; attempt <= RETRIES; attempt++) {
		assert_int_equal(lose(&requester, EVERY), 1);
		assert_int_equal(requester.sent_count, 0);
		assert_int_equal(await_timer(), TIMEOUT_NS);
	}
	expect_last(1, IBV_WC_RETRY_EXC_ERR);
	assert_int_equal(requester.endpoint.failure, SEND_FAILED);
}

TEST(timeout_has_a_floor_and_zero_means_never)
{
	post(IBV_WR_RDMA_WRITE, 8);
	assert_int_equal(completer_deadline(&requester.endpoint), 0);
	lose(&requester, EVERY);
	for (uint8_t timeout = 0; timeout < 32; timeout++) {
		requester.attributes.timeout = timeout;
		assert_int_equal(completer_deadline(&requester.endpoint),
				 timeout ? now + (4096ULL << XR_MAX(timeout, 12)) : 0);
	}
}

TEST(later_posts_do_not_put_the_timeout_off)
{
	post(IBV_WR_RDMA_WRITE, 8);
	lose(&requester, EVERY);
	now += TIMEOUT_NS / 2;
	post(IBV_WR_RDMA_WRITE, 8);
	lose(&requester, EVERY);
	assert_int_equal(await_timer(), TIMEOUT_NS / 2);
}

static void lose_until_timeouts(uint32_t count)
{
	count += requester.endpoint.events[XR_EVENT_timeouts];
	while (requester.endpoint.events[XR_EVENT_timeouts] < count) {
		assert_true(lose(&requester, EVERY));
		await_timer();
	}
}

TEST(progress_gives_the_retries_back)
{
	for (uint32_t done = 1; done <= 3; done++) {
		post(IBV_WR_RDMA_WRITE, 8);
		lose_until_timeouts(RETRIES);
		round_trip();
		expect_last(done, IBV_WC_SUCCESS);
		assert_int_equal(completer_deadline(&requester.endpoint), 0);
	}
}

TEST(probe_recovers_a_lost_tail_long_before_the_timeout)
{
	post(IBV_WR_RDMA_WRITE, 8);
	round_trip();
	post(IBV_WR_RDMA_WRITE, 4 * MTU);
	lose(&requester, 1 << 3);
	assert_int_equal(await_timer(), 2 * MILLISECOND);
	assert_int_equal(round_trip(), 2);
	expect_last(2, IBV_WC_SUCCESS);
}

TEST(probes_neither_hasten_nor_delay_giving_up)
{
	uint64_t start;

	post(IBV_WR_RDMA_WRITE, 8);
	round_trip();
	start = now;
	post(IBV_WR_RDMA_WRITE, 8);
	lose_until_timeouts(RETRIES + 1);
	expect_last(2, IBV_WC_RETRY_EXC_ERR);
	assert_int_equal(now - start, (RETRIES + 1) * TIMEOUT_NS);
	assert_true(requester.endpoint.events[XR_EVENT_probes]);
}

TEST(gap_draws_one_nak_and_is_sent_again_from_there)
{
	post(IBV_WR_RDMA_WRITE, 10 * MTU);
	assert_int_equal(lose(&requester, 1 << 4), 10);
	assert_int_equal(pass(&responder), 1);
	assert_int_equal(round_trip(), 6);
	expect_last(1, IBV_WC_SUCCESS);
	assert_int_equal(responder.endpoint.events[XR_EVENT_naks_sent], 1);
}

TEST(one_ack_completes_all_before_it)
{
	for (int i = 0; i < 20; i++)
		post(IBV_WR_RDMA_WRITE, 8);
	pass(&requester);
	assert_int_equal(pass(&responder), 1);
	expect_last(20, IBV_WC_SUCCESS);
}

TEST(ack_does_not_stand_for_a_lost_response_and_the_atomic_happens_once)
{
	*remote = 41;
	post(IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	post(IBV_WR_RDMA_WRITE, 0);
	pass(&requester);
	assert_int_equal(lose(&responder, 1 << 0), 2);
	assert_int_equal(requester.sent_count, 0);
	round_trip();
	expect_last(2, IBV_WC_SUCCESS);
	assert_int_equal(*local, 41);
	assert_int_equal(*remote, 42);
}

TEST(read_is_asked_for_again_from_its_gap)
{
	post(IBV_WR_RDMA_READ, 10 * MTU);
	pass(&requester);
	assert_int_equal(lose(&responder, 1 << 6), 10);
	assert_int_equal(pass(&requester), 1);
	assert_int_equal(pass(&responder), 4);
	expect_last(1, IBV_WC_SUCCESS);
}

TEST(no_more_reads_are_in_flight_than_the_depth)
{
	for (int i = 0; i < 5; i++)
		post(IBV_WR_RDMA_READ, 8);
	assert_int_equal(round_trip(), 2);
	assert_int_equal(round_trip(), 2);
	assert_int_equal(round_trip(), 1);
	expect_last(5, IBV_WC_SUCCESS);
}

TEST(rnr_wait_is_the_one_that_the_responder_names)
{
	static const uint32_t microseconds[32] = {
		655360, 10,    20,    30,    40,    60,	    80,	    120,    160,    240,    320,
		480,	640,   960,   1280,  1920,  2560,   3840,   5120,   7680,   10240,  15360,
		20480,	30720, 40960, 61440, 81920, 122880, 163840, 245760, 327680, 491520,
	};

	post(IBV_WR_SEND, 0);
	for (int code = 0; code < 32; code++) {
		responder.attributes.min_rnr_timer = code;
		assert_int_equal(round_trip(), 1);
		assert_int_equal(await_timer(), microseconds[code] * MICROSECOND);
	}
	node_post_receive(&responder, 0, NULL, 0);
	round_trip();
	expect_last(1, IBV_WC_SUCCESS);
	assert_int_equal(responder.received_count, 1);
}

TEST(rnr_retries_run_out)
{
	requester.attributes.rnr_retry = 6;
	post(IBV_WR_RDMA_WRITE, 8);
	post(IBV_WR_RDMA_WRITE_WITH_IMM, 3 * MTU);
	for (int wait = 0; wait < 6; wait++) {
		round_trip();
		expect_last(1, IBV_WC_SUCCESS);
		await_timer();
	}
	round_trip();
	expect_last(2, IBV_WC_RNR_RETRY_EXC_ERR);
	assert_int_equal(responder.endpoint.failure, NO_FAILURE);
}

TEST(window_grows_while_all_arrives_and_halves_once_for_a_loss)
{
	uint32_t first, before;

	post(IBV_WR_RDMA_WRITE, sizeof(local));
	first = round_trip();
	before = window();
	assert_true(before > first);
	assert_int_equal(lose(&requester, 1 << 0 | 1 << 9), before);
	pass(&responder);
	assert_int_equal(window(), before / 2);
	assert_int_equal(lose(&requester, 1 << 5), before / 2);
	pass(&responder);
	assert_int_equal(window(), before / 2);
}

TEST(window_that_is_not_used_does_not_grow)
{
	const uint32_t before = window();

	for (int i = 0; i < 300; i++) {
		post(IBV_WR_RDMA_WRITE, 8);
		round_trip();
	}
	assert_int_equal(window(), before);
}

TEST(marks_draw_one_cnp_which_halves_the_window)
{
	const uint32_t before = window();

	post(IBV_WR_RDMA_WRITE, 20 * MTU);
	send_all(&requester, 0, true);
	pass(&responder);
	assert_int_equal(responder.endpoint.events[XR_EVENT_cnps_sent], 1);
	assert_int_equal(window(), before / 2);
	expect_last(1, IBV_WC_SUCCESS);
}

TEST(marks_on_a_response_halve_the_readers_window)
{
	const uint32_t before = window();

	post(IBV_WR_RDMA_READ, 20 * MTU);
	pass(&requester);
	send_all(&responder, 0, true);
	assert_int_equal(window(), before / 2);
}

TEST(timeout_leaves_a_window_of_two)
{
	post(IBV_WR_RDMA_WRITE, sizeof(local));
	lose_until_timeouts(1);
	assert_int_equal(round_trip(), 2);
	while (round_trip())
		;
	expect_last(1, IBV_WC_SUCCESS);
}

TEST(window_that_shrinks_below_what_is_in_flight_still_draws_an_ack)
{
	post(IBV_WR_RDMA_WRITE, 100 * MTU);
	for (int i = 0; i < 5; i++) {
		struct frame *frame = node_transmit(&requester, now);

		node_receive(&responder, frame, now);
		free(frame);
	}
	requester.window = 2;
	while (round_trip())
		;
	expect_last(1, IBV_WC_SUCCESS);
}

RUN_TESTS(RECOVERY(silent_peer_is_tried_once_and_retry_cnt_times_more),
	  RECOVERY(timeout_has_a_floor_and_zero_means_never),
	  RECOVERY(later_posts_do_not_put_the_timeout_off),
	  RECOVERY(progress_gives_the_retries_back),
	  RECOVERY(probe_recovers_a_lost_tail_long_before_the_timeout),
	  RECOVERY(probes_neither_hasten_nor_delay_giving_up),
	  RECOVERY(gap_draws_one_nak_and_is_sent_again_from_there),
	  RECOVERY(one_ack_completes_all_before_it),
	  RECOVERY(ack_does_not_stand_for_a_lost_response_and_the_atomic_happens_once),
	  RECOVERY(read_is_asked_for_again_from_its_gap),
	  RECOVERY(no_more_reads_are_in_flight_than_the_depth),
	  RECOVERY(rnr_wait_is_the_one_that_the_responder_names), RECOVERY(rnr_retries_run_out),
	  RECOVERY(window_grows_while_all_arrives_and_halves_once_for_a_loss),
	  RECOVERY(window_that_is_not_used_does_not_grow),
	  RECOVERY(marks_draw_one_cnp_which_halves_the_window),
	  RECOVERY(marks_on_a_response_halve_the_readers_window),
	  RECOVERY(timeout_leaves_a_window_of_two),
	  RECOVERY(window_that_shrinks_below_what_is_in_flight_still_draws_an_ack))
