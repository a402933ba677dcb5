// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "raw.h"

#include <sys/mman.h>

static void *map_shared(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	assert_ptr_not_equal(memory, MAP_FAILED);
	return memory;
}

int raw_connect(void)
{
	const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	struct ucred service;
	int fd = xr_connect(0, &service);

	assert_return_code(fd, -fd);
	assert_ok(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)));
	return fd;
}

int raw_try(int control, enum xr_operation operation, union xr_arguments arguments)
{
	struct xr_call call = { .operation = operation, .arguments = arguments };
	int error = -xr_call(control, &call);

	xr_descriptors_close(&call.passed);
	return error;
}

struct xr_call raw_call(int control, enum xr_operation operation, union xr_arguments arguments)
{
	struct xr_call call = { .operation = operation, .arguments = arguments };

	assert_ok(-xr_call(control, &call));
	return call;
}

static int open_as(struct raw *raw, enum xr_operation operation, struct xr_context_claim claim)
{
	struct xr_call call = { .operation = operation, .arguments.claim = claim };
	int control = xr_dial(0, &call, PATIENCE_SECONDS * 1000);

	if (control < 0)
		return -control;
	*raw = (struct raw){ control, call.result.claim, call.passed,
			     map_shared(call.passed.fd[XR_FD_SEND_RING], sizeof(*raw->ring)) };
	return 0;
}

struct raw raw_open(void)
{
	struct raw raw;

	assert_ok(open_as(&raw, XR_OPEN,
			  (struct xr_context_claim){ .ring_version = XR_RING_VERSION }));
	return raw;
}

int raw_open_lane(struct raw *lane, struct xr_context_claim parent)
{
	return open_as(lane, XR_OPEN_LANE, parent);
}

uint32_t raw_qp(const struct raw *raw)
{
	struct xr_qp_settings settings = { .set = XR_SET_QKEY,
					   .state = XR_QP_RTS,
					   .qkey = FUZZ_QKEY };

	settings.qpn = raw_call(raw->control, XR_CREATE_QP, (union xr_arguments){}).result.qp.qpn;
	raw_call(raw->control, XR_MODIFY_QP, (union xr_arguments){ .qp = settings });
	return settings.qpn;
}

uint32_t raw_connected_qp(const struct raw *raw, enum xr_qp_type type, uint32_t ah, uint32_t peer)
{
	union xr_arguments arguments = {
		.qp = { .set = XR_SET_PEER, .state = XR_QP_RTS, .type = type, .ah = ah },
	};

	arguments.qp.qpn = raw_call(raw->control, XR_CREATE_CONNECTED_QP, arguments).result.qp.qpn;
	arguments.qp.peer_qpn = peer ?: arguments.qp.qpn;
	raw_call(raw->control, XR_MODIFY_QP, arguments);
	return arguments.qp.qpn;
}

struct xr_av raw_vector(const char *address)
{
	union ibv_gid gid = parse_gid(address);
	struct xr_av av = {};

	xr_av_set_port(&av, PORT);
	xr_av_set_grh(&av, &gid, 0, IPV4_GID_INDEX, 64, 0);
	return av;
}

uint32_t raw_ah(const struct raw *raw, const char *address)
{
	union xr_arguments arguments = { .av = raw_vector(address) };

	return raw_call(raw->control, XR_CREATE_AH, arguments).result.ah.number;
}

struct xr_block *raw_receive_ring(const struct raw *raw, uint32_t blocks)
{
	struct xr_call call = { .operation = XR_GROW_RING, .arguments.number = blocks };
	int error = -xr_call(raw->control, &call);
	struct xr_block *ring;

	if (error == ENOMEM)
		return NULL;
	assert_ok(error);
	ring = map_shared(call.passed.fd[0], blocks * sizeof(*ring));
	xr_descriptors_close(&call.passed);
	return ring;
}

struct xr_doorbell_answer raw_ring(const struct raw *raw, struct xr_doorbell doorbell,
				   size_t length)
{
	static uint8_t frame[2 * XR_MAX_PAYLOAD];

	memcpy(frame, &doorbell, sizeof(doorbell));
	raw->ring->answer = (struct xr_doorbell_answer){};
	(void)!write(raw->passed.fd[XR_FD_TAP], frame, XR_MIN(length, sizeof(frame)));
	return raw->ring->answer;
}
