/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>

#include <bpf/bpf.h>
#include <rdma/rdma_user_cm.h>

#include <xroce/wire/sockaddr.h>

#include "random.h"
#include "service/mailbox.h"
#include "service/qp.h"
#include "service/service.h"

#define EPHEMERAL_ATTEMPTS 64
#define FIRST_EPHEMERAL_PORT 32768
#define RC_QP_TYPE 2
#define UD_QP_TYPE 4

static int ports_of(const struct service *service, enum xr_port_space space)
{
	return service->state.fd[space == XR_TCP ? XR_MAP_tcp_ports : XR_MAP_sidr_ports];
}

static bool is_held(const struct service *service, enum xr_port_space space, __u32 port,
		    enum xr_family family)
{
	struct xr_sidr_port entry = {};
	const struct xr_qp *qp;

	bpf_map_lookup_elem(ports_of(service, space), &port, &entry);
	qp = &service->state.qps[xr_qp_index(entry.qpn[family])];
	return qp->qpn == entry.qpn[family] && xr_binding_holds(&qp->binding, space, port, family);
}

static int ask_kernel(int fd, __u32 command, const void *in, __u16 in_size, __u16 out_size)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		struct rdma_ucm_bind_ip room;
	} message = { .header = { command, in_size, out_size } };

	memcpy(&message.room, in, in_size);
	return write(fd, &message, sizeof(message.header) + in_size) < 0 ? -errno : 0;
}

/* Left alone, it would be as net.ipv6.bindv6only says. */
static int keep_to_ipv6(int fd, __u32 id, int only)
{
	const struct rdma_ucm_set_option option = { (uintptr_t)&only, id, RDMA_OPTION_ID,
						    RDMA_OPTION_ID_AFONLY, sizeof(only) };

	return ask_kernel(fd, RDMA_USER_CM_CMD_SET_OPTION, &option, sizeof(option), 0);
}

/* XDP comes first, so a listener here would take the requests of one on an RDMA device. */
static bool kernel_holds(const struct xr_binding *binding)
{
	const bool tcp = binding->space == XR_TCP;
	struct xr_ip_address address = { .port = binding->port };
	struct rdma_ucm_bind_ip bind = {};
	struct rdma_ucm_create_id create = { .response = (uintptr_t)&bind.id,
					     .ps = tcp ? RDMA_PS_TCP : RDMA_PS_UDP,
					     .qp_type = tcp ? RC_QP_TYPE : UD_QP_TYPE };
	int fd = open("/dev/infiniband/rdma_cm", O_RDWR | O_CLOEXEC), error;

	if (fd < 0)
		return errno == EMFILE || errno == ENFILE || errno == ENOMEM;
	if (binding->families == 1 << XR_IPV4)
		xr_gid_from_ipv4(&address.gid, binding->address.word[3]);
	else if (!xr_gid_is_link_local(&binding->address))
		address.gid = binding->address;
	xr_ip_to_sockaddr(&address, &bind.addr);
	error = ask_kernel(fd, RDMA_USER_CM_CMD_CREATE_ID, &create, sizeof(create),
			   sizeof(bind.id));
	if (!error && binding->families != 1 << XR_IPV4)
		error = keep_to_ipv6(fd, bind.id, binding->families == 1 << XR_IPV6);
	error = error ?: ask_kernel(fd, RDMA_USER_CM_CMD_BIND_IP, &bind, sizeof(bind), 0);
	close(fd);
	return error == -EADDRINUSE || error == -EADDRNOTAVAIL;
}

static bool is_free(const struct service *service, const struct xr_binding *binding)
{
	for (enum xr_family family = 0; family < XR_FAMILY_COUNT; family++)
		if ((binding->families >> family & 1) &&
		    is_held(service, binding->space, binding->port, family))
			return false;
	return !kernel_holds(binding);
}

static int choose_port(const struct service *service, const struct client *client,
		       struct xr_binding *binding)
{
	if (binding->port && binding->port < IPPORT_RESERVED && client->peer.uid != 0)
		return -EACCES;
	if (binding->port)
		return is_free(service, binding) ? 0 : -EADDRINUSE;
	for (int attempt = 0; attempt < EPHEMERAL_ATTEMPTS; attempt++) {
		binding->port = FIRST_EPHEMERAL_PORT +
				random_number() % (XR_SPACE_PORTS - FIRST_EPHEMERAL_PORT);
		if (is_free(service, binding))
			return 0;
	}
	return -EADDRNOTAVAIL;
}

static int publish(const struct service *service, const struct xr_binding *binding, __u32 qpn)
{
	int map = ports_of(service, binding->space);
	struct xr_sidr_port entry = {};
	__u32 port = binding->port;

	bpf_map_lookup_elem(map, &port, &entry);
	for (enum xr_family family = 0; family < XR_FAMILY_COUNT; family++)
		if (binding->families >> family & 1)
			entry.qpn[family] = qpn;
	return bpf_map_update_elem(map, &port, &entry, BPF_ANY);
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
				      .space = space };
	struct xr_qp *qp = qp_of(service, client, wanted->qpn);
	int error;

	if (!xr_gid_is_zero(&binding.address))
		binding.families = 1 << xr_family_of(&binding.address);
	if (!may_become_mailbox(qp) || !binding.families || binding.families >> XR_FAMILY_COUNT)
		return -EINVAL;
	error = choose_port(service, client, &binding) ?: publish(service, &binding, qp->qpn);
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

int mailbox_listen(struct service *service, struct client *client, struct exchange *exchange)
{
	struct xr_qp *qp = qp_of(service, client, exchange->arguments.number);

	if (!qp || !qp->binding.port)
		return -EINVAL;
	XR_WRITE_ONCE(qp->binding.listens, true);
	return 0;
}
