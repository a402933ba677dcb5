/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>

#include <bpf/bpf.h>
#include <rdma/rdma_user_cm.h>

#include <xroce/wire/sockaddr.h>

#include "random.h"
#include "service/gsi.h"
#include "service/qp.h"
#include "service/service.h"
#include "service/sidr.h"

#define EPHEMERAL_ATTEMPTS 64
#define FIRST_EPHEMERAL_PORT 32768
#define UD_QP_TYPE 4

/* The QP that holds a port, or NULL. */
static struct xr_qp *holder_of(const struct service *service, __u32 port, enum xr_family family)
{
	struct xr_sidr_port entry = {};
	struct xr_qp *qp;

	bpf_map_lookup_elem(service->state.fd[XR_MAP_sidr_ports], &port, &entry);
	qp = &service->state.qps[xr_qp_index(entry.qpn[family])];
	return qp->qpn == entry.qpn[family] && xr_binding_holds(&qp->binding, port, family) ? qp
											    : NULL;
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

/* XDP comes first, so a listener here would take the requests of one on an RDMA device. */
static bool kernel_holds(const struct xr_binding *binding)
{
	struct xr_ip_address address = { .port = binding->port };
	struct rdma_ucm_bind_ip bind = {};
	struct rdma_ucm_create_id create = { .response = (uintptr_t)&bind.id,
					     .ps = RDMA_PS_UDP,
					     .qp_type = UD_QP_TYPE };
	int fd = open("/dev/infiniband/rdma_cm", O_RDWR | O_CLOEXEC), error;

	if (fd < 0)
		return false;
	if (binding->families == 1 << XR_IPV4)
		xr_gid_from_ipv4(&address.gid, binding->address.word[3]);
	else if (!xr_gid_is_link_local(&binding->address))
		address.gid = binding->address;
	xr_ip_to_sockaddr(&address, &bind.addr);
	error = ask_kernel(fd, RDMA_USER_CM_CMD_CREATE_ID, &create, sizeof(create), sizeof(bind.id))
			?: ask_kernel(fd, RDMA_USER_CM_CMD_BIND_IP, &bind, sizeof(bind), 0);
	close(fd);
	return error == -EADDRINUSE || error == -EADDRNOTAVAIL;
}

static bool is_free(const struct service *service, const struct xr_binding *binding)
{
	for (enum xr_family family = 0; family < XR_FAMILY_COUNT; family++)
		if ((binding->families >> family & 1) && holder_of(service, binding->port, family))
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
				random_number() % (XR_SIDR_PORTS - FIRST_EPHEMERAL_PORT);
		if (is_free(service, binding))
			return 0;
	}
	return -EADDRNOTAVAIL;
}

static int publish(const struct service *service, const struct xr_binding *binding, __u32 qpn)
{
	int map = service->state.fd[XR_MAP_sidr_ports];
	struct xr_sidr_port entry = {};
	__u32 port = binding->port;

	bpf_map_lookup_elem(map, &port, &entry);
	for (enum xr_family family = 0; family < XR_FAMILY_COUNT; family++)
		if (binding->families >> family & 1)
			entry.qpn[family] = qpn;
	return bpf_map_update_elem(map, &port, &entry, BPF_ANY);
}

/* The QP gets QP 1's Q_Key, and so must never send: not later, nor in a doorbell under way. */
int sidr_bind(struct service *service, struct client *client, struct exchange *exchange)
{
	const struct xr_bind *wanted = &exchange->arguments.bind;
	struct xr_binding binding = { .address = wanted->address,
				      .port = wanted->port,
				      .families = wanted->families };
	struct xr_qp *qp = qp_of(service, client, wanted->qpn);
	int error;

	if (!xr_gid_is_zero(&binding.address))
		binding.families = 1 << xr_family_of(&binding.address);
	if (!qp || qp->type != XR_QP_UD || qp->has_been_in_rts || qp->binding.port ||
	    !binding.families || binding.families >> XR_FAMILY_COUNT)
		return -EINVAL;
	error = choose_port(service, client, &binding) ?: publish(service, &binding, qp->qpn);
	if (error)
		return error;
	qp->qkey = XR_GSI_QKEY;
	qp->binding = binding;
	exchange->result.number = binding.port;
	return 0;
}

int sidr_listen(struct service *service, struct client *client, struct exchange *exchange)
{
	struct xr_qp *qp = qp_of(service, client, exchange->arguments.number);

	if (!qp || !qp->binding.port)
		return -EINVAL;
	XR_WRITE_ONCE(qp->binding.listens, true);
	return 0;
}

/* A handle of the client's for RoCE v2 unicast, or NULL. */
static const struct xr_ah *path_of(const struct service *service, const struct client *client,
				   __u32 number)
{
	const struct xr_ah *ah = &service->state.ahs[number % XR_PORT_AHS];

	if (number >= XR_PORT_AHS || ah->context != client->context ||
	    ah->route == XR_ROUTE_MULTICAST ||
	    service->gids[xr_av_sgid_index(&ah->av)].type != XR_GID_ROCE_V2)
		return NULL;
	return ah;
}

static const union xr_gid *source_of(const struct service *service, const struct xr_ah *path)
{
	return &service->gids[xr_av_sgid_index(&path->av)].gid;
}

static void put_address(void *field, const union xr_gid *address)
{
	union xr_gid written = *address;

	if (xr_gid_is_ipv4(address))
		written.word[2] = 0;
	memcpy(field, &written, sizeof(written));
}

/* A binding has one transaction, so a second request is a retry. */
int sidr_request(struct service *service, struct client *client, struct exchange *exchange)
{
	const struct xr_sidr_message *message = &exchange->arguments.sidr;
	const struct xr_ah *path = path_of(service, client, message->ah);
	struct xr_qp *qp = qp_of(service, client, message->qpn);
	struct xr_mad mad = { .kind = htobe32(XR_MAD_CM_SEND),
			      .attribute = htobe16(XR_SIDR_REQUEST) };
	__u64 random;

	if (!path || !qp ||
	    !xr_binding_covers(&qp->binding, qp->binding.port, source_of(service, path)))
		return -EINVAL;
	if (!qp->binding.transaction) {
		random_fill(&random, sizeof(random));
		XR_WRITE_ONCE(qp->binding.transaction, htobe64(random << 16 | qp->binding.port));
	}
	mad.transaction = qp->binding.transaction;
	mad.request_id = htobe32(be64toh(mad.transaction));
	mad.request = (struct xr_sidr_request){
		.pkey = htobe16(service->state.port->pkeys[0]),
		.service_id = htobe64(XR_UDP_SERVICES + message->port),
		.ip_version = (xr_gid_is_ipv4(source_of(service, path)) ? 4 : 6) << 4,
		.source_port = htobe16(qp->binding.port),
	};
	put_address(mad.request.source, source_of(service, path));
	put_address(mad.request.destination, xr_av_dgid(&path->av));
	memcpy(mad.request.private_data, exchange->attachment.bytes,
	       sizeof(mad.request.private_data));
	return gsi_send(service, message->ah, &mad);
}

/* Linux matches a reply by its request ID alone, which a bystander could guess. */
int sidr_reply(struct service *service, struct client *client, struct exchange *exchange)
{
	const struct xr_sidr_message *message = &exchange->arguments.sidr;
	const struct xr_ah *path = path_of(service, client, message->ah);
	struct xr_mad mad = { .kind = htobe32(XR_MAD_CM_SEND),
			      .attribute = htobe16(XR_SIDR_REPLY),
			      .request_id = message->request_id };
	int map = service->state.fd[XR_MAP_sidr_asked], error;
	struct xr_asker asker = { .request_id = message->request_id };
	struct xr_asked asked;

	if (!path)
		return -EINVAL;
	asker.address = *xr_av_dgid(&path->av);
	if (bpf_map_lookup_elem(map, &asker, &asked) ||
	    asked.tap_ifindex != service->state.contexts[client->context].tap_ifindex)
		return -ENOENT;
	mad.transaction = asked.transaction;
	mad.reply = (struct xr_sidr_reply){
		.status = message->rejects ? XR_SIDR_REJECTED : XR_SIDR_SUCCESS,
		.qpn = htobe32(message->qpn << 8),
		.service_id = htobe64(XR_UDP_SERVICES + asked.port),
		.qkey = htobe32(message->qkey),
	};
	memcpy(mad.reply.private_data, exchange->attachment.bytes, sizeof(mad.reply.private_data));
	error = gsi_send(service, message->ah, &mad);
	/* That the asker has given up is no more an error here than across the wire. */
	if (error && error != -ECONNREFUSED)
		return error;
	bpf_map_delete_elem(map, &asker);
	return 0;
}
