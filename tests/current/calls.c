// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The calls that rdma-core has gained since Debian 12's, built against its current headers. Run it
 * under `xroce run` on a veth.
 */
#include <dlfcn.h>
#include <rdma/rdma_cma.h>

#include "../verbs/fixture/endpoint.h"

#define CASE(name) static void name(void **state __attribute__((unused)))

static struct ibv_context *context;

static struct message message_to_self(const struct endpoint *endpoint)
{
	return (struct message){
		.route = { .grh = { .dgid = parse_gid("10.0.0.1"), .sgid_index = 1 },
			   .is_global = true,
			   .port_num = PORT },
		.qpn = endpoint->qp->qp_num,
		.qkey = QKEY,
		.length = 100,
	};
}

/* From memory that the region names by that address. */
static void expect_to_send(struct endpoint *endpoint, struct ibv_mr *mr, uint64_t address)
{
	struct message message = message_to_self(endpoint);
	struct send_request request;

	assert_non_null(mr);
	prepare_send(endpoint, &message, &request);
	message.seed = 77;
	fill_payload(mr->addr, &message);
	request.sge[0] = (struct ibv_sge){ address, message.length, mr->lkey };
	post_receives(endpoint, 1);
	assert_ok(try_post_send(endpoint, &request));
	expect_message(endpoint, &message);
	assert_ok(ibv_dereg_mr(mr));
}

CASE(extended_registration_takes_an_address_and_an_iova)
{
	struct endpoint *endpoint = endpoint_open(context);
	static uint8_t memory[200];
	struct ibv_mr_init_attr attr = { sizeof(memory), .addr = memory, .iova = 0x1000 };

	assert_refused(ibv_reg_mr_ex(endpoint->pd, &attr), EINVAL);
	attr.comp_mask = IBV_REG_MR_MASK_ADDR;
	expect_to_send(endpoint, ibv_reg_mr_ex(endpoint->pd, &attr), (uintptr_t)memory);
	attr.comp_mask |= IBV_REG_MR_MASK_IOVA;
	expect_to_send(endpoint, ibv_reg_mr_ex(endpoint->pd, &attr), attr.iova);
	attr.comp_mask = IBV_REG_MR_MASK_FD;
	assert_refused(ibv_reg_mr_ex(endpoint->pd, &attr), EOPNOTSUPP);
}

CASE(a_buffer_can_be_registered_within_its_bounds)
{
	struct endpoint *endpoint = endpoint_open(context);
	struct ibv_buf *buffer;
	uint8_t *memory = ibv_alloc_buf(endpoint->pd, 1000, &buffer);

	assert_non_null(memory);
	expect_to_send(endpoint, ibv_reg_buf_mr(endpoint->pd, buffer, memory + 900, 100, 0),
		       (uintptr_t)memory + 900);
	assert_refused(ibv_reg_buf_mr(endpoint->pd, buffer, memory + 900, 101, 0), EINVAL);
	assert_int_equal(ibv_export_buf_dmabuf_fd(buffer), -1);
	ibv_free_buf(buffer);
}

CASE(the_speed_is_the_links)
{
	uint64_t speed;

	assert_ok(ibv_query_port_speed(context, PORT, &speed));
	assert_int_equal(speed, 100);
	assert_int_equal(ibv_query_port_speed(context, PORT + 1, &speed), EINVAL);
}

CASE(counters_and_dma_handles_are_refused)
{
	struct ibv_comp_cntr_caps caps;

	assert_int_equal(ibv_query_comp_cntr_caps(context, &caps), EOPNOTSUPP);
	assert_refused(ibv_create_comp_cntr(context, &(struct ibv_comp_cntr_init_attr){ 0 }),
		       EOPNOTSUPP);
	assert_int_equal(ibv_qp_attach_comp_cntr(endpoint_open(context)->qp, NULL, NULL),
			 EOPNOTSUPP);
	assert_refused(ibv_alloc_dmah(context, &(struct ibv_dmah_init_attr){ 0 }), EOPNOTSUPP);
}

/* By libc's own dlsym(), as the preloaded one would give xroce's function. */
static void *real_function(const char *library, const char *name)
{
	typeof(&dlsym) look_up = dlsym(dlopen("libc.so.6", RTLD_LAZY), "dlsym");

	return look_up(dlopen(library, RTLD_LAZY), name);
}

/* The real library's own stand in for calls that xroce has never heard of. */
CASE(a_call_that_goes_round_xroce_fails_cleanly)
{
	typeof(&ibv_query_port_speed) query =
		real_function("libibverbs.so.1", "ibv_query_port_speed");
	typeof(&ibv_alloc_dmah) allocate = real_function("libibverbs.so.1", "ibv_alloc_dmah");

	assert_ptr_not_equal(query, ibv_query_port_speed);
	assert_int_equal(query(context, PORT, &(uint64_t){ 0 }), EOPNOTSUPP);
	assert_refused(allocate(context, &(struct ibv_dmah_init_attr){ 0 }), EOPNOTSUPP);
}

CASE(a_program_can_write_its_own_event)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	typeof(&rdma_write_cm_event) real = real_function("librdmacm.so.1", "rdma_write_cm_event");
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	assert_ok(rdma_create_id(channel, &id, NULL, RDMA_PS_UDP));
	assert_int_equal(rdma_write_cm_event(id, RDMA_CM_EVENT_ESTABLISHED, 0, 0), -1);
	assert_ok(rdma_write_cm_event(id, RDMA_CM_EVENT_USER, 5, 1ULL << 40));
	assert_ok(rdma_get_cm_event(channel, &event));
	assert_int_equal(event->event, RDMA_CM_EVENT_USER);
	assert_int_equal(event->status, 5);
	assert_int_equal(event->param.arg, 1ULL << 40);
	assert_ok(rdma_ack_cm_event(event));
	if (access("/dev/infiniband/rdma_cm", F_OK)) {
		assert_int_equal(rdma_resolve_addrinfo(id, "10.0.0.1", "7000", NULL), -1);
		assert_int_equal(errno, EOPNOTSUPP);
		assert_int_equal(rdma_query_addrinfo(id, &(struct rdma_addrinfo *){ NULL }), -1);
		assert_int_equal(real(id, RDMA_CM_EVENT_USER, 0, 0), -1);
	}
	assert_ok(rdma_destroy_id(id));
	rdma_destroy_event_channel(channel);
}

static int end_case(void **state __attribute__((unused)))
{
	return run_deferred();
}

#define TEST(name) cmocka_unit_test_teardown(name, end_case)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(extended_registration_takes_an_address_and_an_iova),
		TEST(a_buffer_can_be_registered_within_its_bounds),
		TEST(the_speed_is_the_links),
		TEST(counters_and_dma_handles_are_refused),
		TEST(a_call_that_goes_round_xroce_fails_cleanly),
		TEST(a_program_can_write_its_own_event),
	};

	context = open_first_device();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
