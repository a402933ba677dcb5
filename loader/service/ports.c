/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <fcntl.h>

#include <bpf/bpf.h>
#include <rdma/rdma_user_cm.h>

#include <xroce/wire/sockaddr.h>

#include "service/ports.h"

#define RC_QP_TYPE 2
#define UD_QP_TYPE 4

static int ports_of(const struct service *service, enum xr_port_space space)
{
	return service->state.fd[space == XR_TCP ? XR_MAP_tcp_ports : XR_MAP_sidr_ports];
}

static struct xr_sidr_port entry_at(const struct service *service, enum xr_port_space space,
				    __u32 key)
{
	struct xr_sidr_port entry = {};

	bpf_map_lookup_elem(ports_of(service, space), &key, &entry);
	return entry;
}

/* NULL if that part of the entry is free. The holder's port need not be the binding's. */
static const struct xr_qp *holder_in(const struct service *service,
				     const struct xr_sidr_port *entry,
				     const struct xr_binding *binding, enum xr_family family)
{
	const struct xr_qp *qp = &service->state.qps[xr_qp_index(entry->qpn[family])];

	if (qp->qpn != entry->qpn[family])
		return NULL;
	for (__u32 choice = 0; choice < xr_port_entries(binding->space); choice++)
		if (xr_binding_holds(&qp->binding, binding->space,
				     xr_port_entry(binding->port, choice), family))
			return qp;
	return NULL;
}

static bool overlap(const struct xr_binding *one, const struct xr_binding *other)
{
	return one->port == other->port && one->families & other->families &&
	       (xr_gid_is_zero(&one->address) || xr_gid_is_zero(&other->address) ||
		xr_gid_equal(&one->address, &other->address));
}

static bool is_shared(const struct xr_binding *binding)
{
	return binding->shares && !binding->listens;
}

bool port_admits(const struct service *service, const struct xr_qp *mailbox,
		 const struct xr_binding *binding)
{
	const struct user *user = service->contexts[mailbox->context].user;

	for (__u32 choice = 0; choice < xr_port_entries(binding->space); choice++) {
		const struct xr_sidr_port entry =
			entry_at(service, binding->space, xr_port_entry(binding->port, choice));

		for (enum xr_family family = 0; family < XR_FAMILY_COUNT; family++) {
			const struct xr_qp *other = holder_in(service, &entry, binding, family);

			if (!other || other == mailbox || !overlap(binding, &other->binding))
				continue;
			if (!is_shared(binding) || !is_shared(&other->binding) ||
			    service->contexts[other->context].user != user)
				return false;
		}
	}
	return true;
}

static int publish_in(enum xr_family family, const struct service *service,
		      const struct xr_binding *binding, __u32 qpn, const struct xr_qp *predecessor)
{
	for (__u32 choice = 0; choice < xr_port_entries(binding->space); choice++) {
		const __u32 key = xr_port_entry(binding->port, choice);
		struct xr_sidr_port entry = entry_at(service, binding->space, key);

		if (holder_in(service, &entry, binding, family) != predecessor)
			continue;
		entry.qpn[family] = qpn;
		return bpf_map_update_elem(ports_of(service, binding->space), &key, &entry,
					   BPF_ANY);
	}
	return -EADDRINUSE;
}

int port_publish(const struct service *service, const struct xr_binding *binding, __u32 qpn,
		 const struct xr_qp *predecessor)
{
	int error = 0;

	for (enum xr_family family = 0; !error && family < XR_FAMILY_COUNT; family++)
		if (binding->families >> family & 1)
			error = publish_in(family, service, binding, qpn, predecessor);
	return error;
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

static int set_option(int fd, __u32 id, __u32 name, int value)
{
	const struct rdma_ucm_set_option option = { (uintptr_t)&value, id, RDMA_OPTION_ID, name,
						    sizeof(value) };

	return ask_kernel(fd, RDMA_USER_CM_CMD_SET_OPTION, &option, sizeof(option), 0);
}

/* XDP comes first, so a listener here would take the requests of one on an RDMA device. */
bool port_is_the_kernels(const struct xr_binding *binding)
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
	/* Left alone, it would be as net.ipv6.bindv6only says. */
	if (!error && binding->families != 1 << XR_IPV4)
		error = set_option(fd, bind.id, RDMA_OPTION_ID_AFONLY,
				   binding->families == 1 << XR_IPV6);
	if (!error && binding->shares)
		error = set_option(fd, bind.id, RDMA_OPTION_ID_REUSEADDR, true);
	error = error ?: ask_kernel(fd, RDMA_USER_CM_CMD_BIND_IP, &bind, sizeof(bind), 0);
	close(fd);
	return error == -EADDRINUSE || error == -EADDRNOTAVAIL;
}
