// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "rdma/module.h"

#define PENDING 1

int module_connect(struct module_link *link)
{
	link->socket = nl_socket_alloc();
	if (!link->socket)
		return -ENOMEM;
	link->family =
		genl_connect(link->socket) ?: genl_ctrl_resolve(link->socket, XR_MODULE_FAMILY);
	if (link->family > 0)
		return 0;
	module_disconnect(link);
	return link->family == -NLE_OBJ_NOTFOUND ? -ENOENT : -EIO;
}

void module_disconnect(struct module_link *link)
{
	nl_socket_free(link->socket);
	link->socket = NULL;
}

/* libnl's own error codes would lose the errno. */
static int on_refusal(struct sockaddr_nl *sender __attribute__((unused)), struct nlmsgerr *refusal,
		      void *status)
{
	*(int *)status = refusal->error;
	return NL_STOP;
}

static int on_success(struct nl_msg *acknowledgement __attribute__((unused)), void *status)
{
	*(int *)status = 0;
	return NL_STOP;
}

static int on_reply(struct nl_msg *reply, void *gid_index)
{
	struct nlattr *index =
		nlmsg_find_attr(nlmsg_hdr(reply), GENL_HDRLEN, XR_MODULE_A_GID_INDEX);

	if (index && gid_index)
		*(__u32 *)gid_index = nla_get_u32(index);
	return NL_OK;
}

int module_ask(struct module_link *link, struct nl_msg *request, __u32 *gid_index)
{
	int status = PENDING, err;

	nl_socket_modify_err_cb(link->socket, NL_CB_CUSTOM, on_refusal, &status);
	nl_socket_modify_cb(link->socket, NL_CB_ACK, NL_CB_CUSTOM, on_success, &status);
	nl_socket_modify_cb(link->socket, NL_CB_VALID, NL_CB_CUSTOM, on_reply, gid_index);
	err = nl_send_auto(link->socket, request);
	nlmsg_free(request);
	while (err >= 0 && status == PENDING)
		err = nl_recvmsgs_default(link->socket);
	return status == PENDING ? -EIO : status;
}

/* A message has a page of room, so adding a request's few attributes cannot fail. */
static struct nl_msg *new_request(const struct module_link *link, enum xr_module_command command)
{
	struct nl_msg *request = nlmsg_alloc();

	if (request)
		genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, link->family, 0, 0, command,
			    XR_MODULE_VERSION);
	return request;
}

int module_subscribe(struct module_link *link, int program_fd)
{
	struct nl_msg *request = new_request(link, XR_MODULE_SUBSCRIBE);

	if (!request)
		return -ENOMEM;
	nla_put_u32(request, XR_MODULE_A_PROGRAM, program_fd);
	return module_ask(link, request, NULL);
}

int module_find_gid(struct module_link *link, struct xr_rdma_key *key,
		    const struct xr_gid_entry *wanted)
{
	struct nl_msg *request = new_request(link, XR_MODULE_FIND_GID);

	if (!request)
		return -ENOMEM;
	nla_put_u32(request, XR_MODULE_A_DEVICE, key->device);
	nla_put_u32(request, XR_MODULE_A_PORT, key->port);
	nla_put(request, XR_MODULE_A_GID, sizeof(wanted->gid), &wanted->gid);
	nla_put_u32(request, XR_MODULE_A_GID_TYPE, wanted->type);
	nla_put_u32(request, XR_MODULE_A_IFINDEX, wanted->ifindex);
	return module_ask(link, request, &key->index);
}

int module_resolve_ah(struct module_link *link, const struct xr_rdma_key *key,
		      const struct xr_av *av)
{
	struct nl_msg *request = new_request(link, XR_MODULE_RESOLVE_AH);
	struct xr_av on_port = *av;

	if (!request)
		return -ENOMEM;
	xr_av_set_port(&on_port, key->port);
	nla_put_u32(request, XR_MODULE_A_DEVICE, key->device);
	nla_put_u32(request, XR_MODULE_A_HANDLE, key->index);
	nla_put(request, XR_MODULE_A_AV, sizeof(on_port), &on_port);
	return module_ask(link, request, NULL);
}

struct nl_sock *module_watch(void)
{
	struct nl_sock *watch = nl_socket_alloc();
	int group;

	if (!watch)
		return NULL;
	group = genl_connect(watch) ?: genl_ctrl_resolve_grp(watch, "nlctrl", "notify");
	if (group < 0 || nl_socket_add_membership(watch, group) ||
	    nl_socket_set_nonblocking(watch)) {
		nl_socket_free(watch);
		return NULL;
	}
	nl_socket_disable_seq_check(watch);
	return watch;
}

static int on_family_event(struct nl_msg *event, void *ours)
{
	struct nlattr *name = nlmsg_find_attr(nlmsg_hdr(event), GENL_HDRLEN, CTRL_ATTR_FAMILY_NAME);

	if (name && !nla_strcmp(name, XR_MODULE_FAMILY))
		*(bool *)ours = true;
	return NL_OK;
}

bool module_came_or_went(struct nl_sock *watch)
{
	bool ours = false;
	int err;

	nl_socket_modify_cb(watch, NL_CB_VALID, NL_CB_CUSTOM, on_family_event, &ours);
	do
		err = nl_recvmsgs_default(watch);
	while (!err);
	/* Anything but an empty queue is an overflow, which may have lost our event. */
	return ours || err != -NLE_AGAIN;
}
