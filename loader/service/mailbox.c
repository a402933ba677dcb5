/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <netinet/in.h>

#include "random.h"
#include "service/mailbox.h"
#include "service/ports.h"
#include "service/qp.h"

#define EPHEMERAL_ATTEMPTS 64
#define FIRST_EPHEMERAL_PORT 32768

/* The kernel has judged the client's privilege, if it let it bind the UDP port of that number. */
static bool may_have(const struct service *service, const struct client *client, __u16 port,
		     const struct xr_descriptors *given)
{
	struct sockaddr_in name = {};
	socklen_t size = sizeof(name);

	if (!port || port >= IPPORT_RESERVED || client->peer.uid == 0)
		return true;
	return gave_socket(service, given, SOCK_DGRAM, IPPROTO_UDP) &&
	       !getsockname(given->fd[0], (struct sockaddr *)&name, &size) &&
	       ntohs(name.sin_port) == port;
}

static int take_port(const struct service *service, const struct xr_qp *qp,
		     const struct xr_binding *binding)
{
	if (!port_admits(service, qp, binding) || port_is_the_kernels(binding))
		return -EADDRINUSE;
	return port_publish(service, binding, qp->qpn, NULL);
}

static int take_any_port(const struct service *service, const struct xr_qp *qp,
			 struct xr_binding *binding)
{
	int error = -EADDRINUSE;

	for (int attempt = 0; error == -EADDRINUSE && attempt < EPHEMERAL_ATTEMPTS; attempt++) {
		struct xr_binding alone = *binding;

		alone.shares = false;
		alone.port = binding->port =
			FIRST_EPHEMERAL_PORT +
			random_number() % (XR_SPACE_PORTS - FIRST_EPHEMERAL_PORT);
		error = take_port(service, qp, &alone);
	}
	return error == -EADDRINUSE ? -EADDRNOTAVAIL : error;
}

/* It will get QP 1's Q_Key, and so must never send: not later, nor in a doorbell under way. */
bool may_become_mailbox(const struct xr_qp *qp)
{
	return qp && qp->type == XR_QP_UD && !qp->has_been_in_rts && !qp->binding.port;
}

void mailbox_make(struct xr_qp *qp, const struct xr_binding *binding)
{
	qp->qkey = XR_GSI_QKEY;
	qp->binding = *binding;
}

static int bind_in(enum xr_port_space space, struct service *service, struct client *client,
		   struct exchange *exchange)
{
	const struct xr_bind *wanted = &exchange->arguments.bind;
	struct xr_binding binding = { .address = wanted->address,
				      .port = wanted->port,
				      .families = wanted->families,
				      .space = space,
				      .shares = space == XR_TCP && wanted->shares };
	struct xr_qp *qp = qp_of(service, client, wanted->qpn);
	int error;

	if (!xr_gid_is_zero(&binding.address))
		binding.families = 1 << xr_family_of(&binding.address);
	if (!may_become_mailbox(qp) || !binding.families || binding.families >> XR_FAMILY_COUNT)
		return -EINVAL;
	if (!may_have(service, client, binding.port, &exchange->given))
		return -EACCES;
	error = binding.port ? take_port(service, qp, &binding)
			     : take_any_port(service, qp, &binding);
	if (error)
		return error;
	mailbox_make(qp, &binding);
	exchange->result.number = binding.port;
	return 0;
}

int mailbox_bind_udp(struct service *service, struct client *client, struct exchange *exchange)
{
	return bind_in(XR_UDP, service, client, exchange);
}

int mailbox_bind_tcp(struct service *service, struct client *client, struct exchange *exchange)
{
	service->state.contexts[client->context].control_version = XR_CONNECTED_CONTROL_VERSION;
	return bind_in(XR_TCP, service, client, exchange);
}

static int bequeath(const struct service *service, struct xr_qp *qp, struct xr_qp *heir,
		    const struct xr_binding *binding)
{
	int error;

	if (binding->space != XR_TCP || !may_become_mailbox(heir))
		return -EINVAL;
	mailbox_make(heir, binding);
	error = port_publish(service, binding, heir->qpn, qp);
	(error ? heir : qp)->binding.families = 0;
	return error;
}

int mailbox_listen(struct service *service, struct client *client, struct exchange *exchange)
{
	const struct xr_listen *wanted = &exchange->arguments.listen;
	struct xr_qp *qp = qp_of(service, client, wanted->qpn);
	struct xr_binding binding;

	if (!qp || !qp->binding.families)
		return -EINVAL;
	binding = qp->binding;
	binding.listens = true;
	if (!port_admits(service, qp, &binding))
		return -EADDRINUSE;
	if (wanted->heir)
		return bequeath(service, qp, qp_of(service, client, wanted->heir), &binding);
	XR_WRITE_ONCE(qp->binding.listens, true);
	return 0;
}
