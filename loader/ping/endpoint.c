/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <fcntl.h>
#include <poll.h>

#include <xroce/abi/control.h>

#include "clock.h"
#include "ping/endpoint.h"

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;
	int error = ENODEV;

	if (!devices)
		return NULL;
	for (struct ibv_device **device = devices; *device; device++) {
		if (strcmp(ibv_get_device_name(*device), name))
			continue;
		context = ibv_open_device(*device);
		error = errno;
		break;
	}
	ibv_free_device_list(devices);
	errno = error;
	return context;
}

static int post_receive(struct endpoint *endpoint, __u64 index)
{
	struct ibv_sge buffer = { (uintptr_t)&endpoint->incoming[index], sizeof(struct ping_packet),
				  endpoint->mr->lkey };
	struct ibv_recv_wr request = { .wr_id = index, .sg_list = &buffer, .num_sge = 1 }, *bad;

	return -ibv_post_recv(endpoint->qp, &request, &bad);
}

static struct ibv_qp *create_qp(const struct endpoint *endpoint)
{
	struct ibv_qp_init_attr attributes = {
		.send_cq = endpoint->send_cq,
		.recv_cq = endpoint->receive_cq,
		.cap = { .max_send_wr = ENDPOINT_SENDS,
			 .max_recv_wr = ENDPOINT_RECEIVES,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
		.qp_type = IBV_QPT_UD,
		.sq_sig_all = 1,
	};

	return ibv_create_qp(endpoint->pd, &attributes);
}

/* On failure errno says why. */
static bool create_objects(struct endpoint *endpoint)
{
	struct ibv_context *context = endpoint->context;

	endpoint->pd = ibv_alloc_pd(context);
	if (!endpoint->pd)
		return false;
	endpoint->mr = ibv_reg_mr(endpoint->pd, &endpoint->outgoing,
				  sizeof(endpoint->outgoing) + sizeof(endpoint->incoming),
				  IBV_ACCESS_LOCAL_WRITE);
	if (!endpoint->mr)
		return false;
	endpoint->channel = ibv_create_comp_channel(context);
	if (!endpoint->channel || fcntl(endpoint->channel->fd, F_SETFL, O_NONBLOCK))
		return false;
	endpoint->send_cq = ibv_create_cq(context, ENDPOINT_SENDS, NULL, NULL, 0);
	if (!endpoint->send_cq)
		return false;
	endpoint->receive_cq =
		ibv_create_cq(context, ENDPOINT_RECEIVES, NULL, endpoint->channel, 0);
	if (!endpoint->receive_cq)
		return false;
	endpoint->qp = create_qp(endpoint);
	return endpoint->qp;
}

static int move_qp(struct ibv_qp *qp, enum ibv_qp_state state, int fields)
{
	struct ibv_qp_attr attributes = {
		.qp_state = state,
		.qkey = PING_QKEY,
		.port_num = XR_PORT_NUMBER,
	};

	return -ibv_modify_qp(qp, &attributes, IBV_QP_STATE | fields);
}

static int start_qp(struct endpoint *endpoint)
{
	struct ibv_qp *qp = endpoint->qp;
	int error = move_qp(qp, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);

	for (int i = 0; !error && i < ENDPOINT_RECEIVES; i++)
		error = post_receive(endpoint, i);
	return error ?: move_qp(qp, IBV_QPS_RTR, 0) ?: move_qp(qp, IBV_QPS_RTS, IBV_QP_SQ_PSN);
}

int endpoint_open(struct endpoint *endpoint, const char *device, int stop_fd)
{
	int error;

	memset(endpoint, 0, sizeof(*endpoint));
	endpoint->stop_fd = stop_fd;
	endpoint->context = open_device(device);
	if (!endpoint->context)
		return -errno;
	error = create_objects(endpoint) ? start_qp(endpoint) : -errno;
	if (error)
		endpoint_close(endpoint);
	return error;
}

void endpoint_close(struct endpoint *endpoint)
{
	if (endpoint->qp)
		ibv_destroy_qp(endpoint->qp);
	if (endpoint->receive_cq)
		ibv_destroy_cq(endpoint->receive_cq);
	if (endpoint->send_cq)
		ibv_destroy_cq(endpoint->send_cq);
	if (endpoint->channel)
		ibv_destroy_comp_channel(endpoint->channel);
	if (endpoint->mr)
		ibv_dereg_mr(endpoint->mr);
	if (endpoint->pd)
		ibv_dealloc_pd(endpoint->pd);
	ibv_close_device(endpoint->context);
}

/* Returns the first status that is not success, or a negative errno. */
static int await_sends(struct endpoint *endpoint, unsigned int count)
{
	enum ibv_wc_status status = IBV_WC_SUCCESS;

	while (count) {
		struct ibv_wc completion;
		int polled = ibv_poll_cq(endpoint->send_cq, 1, &completion);

		if (polled < 0)
			return -EIO;
		if (polled && status == IBV_WC_SUCCESS)
			status = completion.status;
		count -= polled;
	}
	return (int)status;
}

int endpoint_send(struct endpoint *endpoint, struct ibv_ah *ah, __u32 qpn, __u32 length,
		  unsigned int copies)
{
	struct ibv_sge buffer = { (uintptr_t)&endpoint->outgoing.header, length,
				  endpoint->mr->lkey };
	struct ibv_send_wr chain[ENDPOINT_SENDS], *bad;
	int status;

	for (unsigned int i = 0; i < copies; i++)
		chain[i] = (struct ibv_send_wr){
			.next = i + 1 < copies ? &chain[i + 1] : NULL,
			.sg_list = &buffer,
			.num_sge = 1,
			.opcode = IBV_WR_SEND,
			.wr.ud = { ah, qpn, PING_QKEY },
		};
	status = -ibv_post_send(endpoint->qp, chain, &bad) ?: await_sends(endpoint, copies);
	if (status <= 0)
		return status;

	/* The failure has stopped the send queue. */
	move_qp(endpoint->qp, IBV_QPS_RTS, 0);
	return status == IBV_WC_LOC_LEN_ERR ? -EMSGSIZE : -EADDRNOTAVAIL;
}

static int wait_for_event(struct endpoint *endpoint, __s64 deadline_ns)
{
	struct pollfd waits[] = { { .fd = endpoint->stop_fd, .events = POLLIN },
				  { .fd = endpoint->channel->fd, .events = POLLIN } };
	__s64 left_ns = deadline_ns - clock_ns(CLOCK_MONOTONIC);
	const struct timespec left = timespec_of(XR_MAX(left_ns, 0));
	struct ibv_cq *cq;
	void *cq_context;

	if (!ppoll(waits, XR_ARRAY_SIZE(waits), deadline_ns ? &left : NULL, NULL))
		return -ETIMEDOUT;
	if (waits[0].revents)
		return -EINTR;
	if (ibv_get_cq_event(endpoint->channel, &cq, &cq_context))
		return errno == EAGAIN ? 0 : -errno;
	ibv_ack_cq_events(cq, 1);
	return 0;
}

int endpoint_receive(struct endpoint *endpoint, __s64 deadline_ns, struct ping_packet *packet,
		     struct ibv_wc *completion)
{
	bool armed = false;
	int polled;

	/* Poll once more after arming: what came before raises no event. */
	while (!(polled = ibv_poll_cq(endpoint->receive_cq, 1, completion))) {
		int error = armed ? wait_for_event(endpoint, deadline_ns)
				  : -ibv_req_notify_cq(endpoint->receive_cq, 0);

		if (error)
			return error;
		armed = !armed;
	}
	if (polled < 0 || completion->status != IBV_WC_SUCCESS)
		return -ENODEV;
	memcpy(packet, &endpoint->incoming[completion->wr_id], completion->byte_len);
	return post_receive(endpoint, completion->wr_id);
}
