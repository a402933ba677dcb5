// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm/mailbox.h"
#include "cm/qp.h"
#include "core/create_qp.h"
#include "core/memory.h"
#include "os/log.h"

/* The device's CQ keeps its mailboxes on the first lane. */
int mailbox_call(const struct cm_device *device, struct xr_call *call)
{
	return connection_call(device->context->control, call);
}

static void set_id(struct mailbox *mailbox, struct id *id)
{
	LOCKED(&mailbox->device->polling);

	mailbox->id = id;
}

/* The CQ has room for every buffer, so no flood can overrun it. */
static int count_buffers(struct mailbox *mailbox, unsigned int count)
{
	struct cm_device *device = mailbox->device;
	QUEUE_LOCKED(device->cq);
	const int total = (int)(device->buffer_count - mailbox->buffer_count + count);

	if (total > device->cq->ibv.cqe && cq_resize(device->cq, 2 * total))
		return ENOMEM;
	device->buffer_count = total;
	mailbox->buffer_count = count;
	return 0;
}

void mailbox_close(struct mailbox *mailbox)
{
	LIST_REMOVE(mailbox, link);
	set_id(mailbox, NULL);
	/* A QP that cannot be destroyed may still complete its buffers. */
	if (mailbox->qp && qp_destroy(to_qp(mailbox->qp)))
		return;
	count_buffers(mailbox, 0);
	if (mailbox->mr)
		mr_destroy(mailbox->mr);
	/* The device's thread may just have polled one of them. */
	LOCKED(&mailbox->device->polling);
	free(mailbox);
}

void mailboxes_close(struct id *id)
{
	struct mailbox *mailbox, *next;

	for (mailbox = LIST_FIRST(&id->mailboxes); mailbox; mailbox = next) {
		next = LIST_NEXT(mailbox, link);
		mailbox_close(mailbox);
	}
}

/* The proof for a low port is a socket on it. At a group's address, that takes nobody's datagrams.
 */
static int bind_with_privilege(const struct cm_device *device, struct xr_call *call)
{
	const struct sockaddr_in name = { .sin_family = AF_INET,
					  .sin_port = htons(call->arguments.bind.port),
					  .sin_addr.s_addr = htonl(INADDR_MAX_LOCAL_GROUP) };
	const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, IPPROTO_UDP);
	int error = EACCES;

	if (fd < 0)
		return errno;
	call->given = (struct xr_descriptors){ .count = 1, .fd = { fd } };
	if (!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ true }, sizeof(int)) &&
	    !bind(fd, (const struct sockaddr *)&name, sizeof(name)))
		error = mailbox_call(device, call);
	close(fd);
	return error;
}

int mailbox_bind(struct mailbox *mailbox)
{
	struct id *id = mailbox->id;
	struct xr_call call = { .operation = id->space->wire == XR_TCP ? XR_BIND_TCP : XR_BIND };
	struct xr_bind *bind = &call.arguments.bind;
	int error;

	bind->qpn = mailbox->qp->qp_num;
	bind->port = id->local.port;
	bind->shares = id->shares_port;
	bind->families = 1 << xr_family_of(&id->local.gid);
	if (!is_any_address(&id->local.gid))
		bind->address = id->local.gid;
	else if (!id->ipv6_only)
		bind->families |= 1 << XR_IPV4;
	error = mailbox_call(mailbox->device, &call);
	if (error == EACCES)
		error = bind_with_privilege(mailbox->device, &call);
	if (error == EOPNOTSUPP)
		warn_once(
			"the service is too old for the TCP port space: run `sudo xroce upgrade`");
	if (error)
		mailbox_close(mailbox);
	else
		id->local.port = call.result.number;
	return error;
}

int mailbox_open(struct id *id, struct cm_device *device, unsigned int buffers, lose_device_t *lose)
{
	const size_t size = buffers * sizeof(struct mad_buffer);
	struct mailbox *mailbox = calloc(1, sizeof(*mailbox) + size);
	struct ibv_qp_init_attr_ex attr = { .send_cq = &device->cq->ibv,
					    .recv_cq = &device->cq->ibv,
					    .cap = { .max_recv_wr = buffers, .max_recv_sge = 1 },
					    .qp_type = IBV_QPT_UD,
					    .comp_mask = IBV_QP_INIT_ATTR_PD,
					    .pd = device->pd };
	int error;

	if (!mailbox)
		return ENOMEM;
	mailbox->id = id;
	mailbox->lose = lose;
	mailbox->device = device;
	LIST_INSERT_HEAD(&id->mailboxes, mailbox, link);
	mailbox->mr = mr_create(device->pd, mailbox->buffers, size, (uintptr_t)mailbox->buffers,
				IBV_ACCESS_LOCAL_WRITE);
	mailbox->qp = mailbox->mr ? qp_create(device->context, &attr) : NULL;
	error = mailbox->qp ? cm_qp_make_ready(mailbox->qp, IBV_QPS_RTR) : errno ?: ENOMEM;
	error = error ?: count_buffers(mailbox, buffers);
	for (unsigned int i = 0; !error && i < buffers; i++) {
		mailbox->buffers[i].mailbox = mailbox;
		error = mad_buffer_post(&mailbox->buffers[i]);
	}
	if (error)
		mailbox_close(mailbox);
	return error;
}

int mailbox_listen(struct mailbox *mailbox, unsigned int buffers)
{
	struct xr_call call = { .operation = XR_LISTEN,
				.arguments.listen.qpn = mailbox->qp->qp_num };
	struct id *id = mailbox->id;
	struct mailbox *heir;
	int error;

	if (buffers <= mailbox->buffer_count)
		return mailbox_call(mailbox->device, &call);
	error = mailbox_open(id, mailbox->device, buffers, mailbox->lose);
	if (error)
		return error;
	heir = id_mailbox(id, mailbox->device);
	call.arguments.listen.heir = heir->qp->qp_num;
	error = mailbox_call(mailbox->device, &call);
	mailbox_close(error ? heir : mailbox);
	return error;
}
