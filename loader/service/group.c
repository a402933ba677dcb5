/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <netinet/in.h>

#include <bpf/bpf.h>

#include "net/mld.h"
#include "service/group.h"
#include "service/qp.h"
#include "service/service.h"
#include "service/user.h"

static int join_on(const struct service *service, const struct group *group, int ifindex)
{
	struct ip_mreqn ipv4 = { .imr_multiaddr.s_addr = group->gid.word[3],
				 .imr_ifindex = ifindex };
	struct ipv6_mreq ipv6 = { .ipv6mr_interface = ifindex };
	int failed;

	memcpy(&ipv6.ipv6mr_multiaddr, &group->gid, sizeof(group->gid));
	if (xr_gid_is_ipv4(&group->gid))
		failed = setsockopt(group->socket, IPPROTO_IP, IP_ADD_MEMBERSHIP, &ipv4,
				    sizeof(ipv4));
	else
		failed = setsockopt(group->socket, IPPROTO_IPV6, IPV6_JOIN_GROUP, &ipv6,
				    sizeof(ipv6));
	if (failed)
		return -errno;
	mld_report(service->mld, ifindex, &group->gid, true);
	return 0;
}

static int first_gid_on(const struct service *service, int ifindex)
{
	for (int index = 0; ifindex && index < XR_MAX_GIDS; index++)
		if ((int)service->gids[index].ifindex == ifindex)
			return index;
	return -1;
}

static void leave(const struct service *service, const struct group *group)
{
	for (int index = 0; index < XR_MAX_GIDS; index++) {
		int ifindex = (int)service->gids[index].ifindex;

		if (first_gid_on(service, ifindex) == index)
			mld_report(service->mld, ifindex, &group->gid, false);
	}
	close(group->socket);
}

/* An attach names no netdev, so it holds on all that have a GID. Joining twice does nothing. */
static void join_on_upper_devices(const struct service *service, const struct group *group)
{
	for (int index = 0; index < XR_MAX_GIDS; index++) {
		int ifindex = (int)service->gids[index].ifindex;

		if (ifindex && ifindex != service->nic.ifindex)
			join_on(service, group, ifindex);
	}
}

static int join(const struct service *service, struct group *group)
{
	int error;

	group->socket = -1;
	if (service->state.port->config.infiniband)
		return 0;
	group->socket = socket(xr_gid_is_ipv4(&group->gid) ? AF_INET : AF_INET6,
			       SOCK_DGRAM | SOCK_CLOEXEC, 0);
	error = group->socket < 0 ? -errno : join_on(service, group, service->nic.ifindex);
	if (!error)
		join_on_upper_devices(service, group);
	return error;
}

static struct group *find(struct service *service, const union xr_gid *gid)
{
	FOR_EACH_BIT(index, service->group_indices)
		if (xr_gid_equal(&service->groups[index].gid, gid))
			return &service->groups[index];
	return NULL;
}

static struct group *add_group(struct service *service, const union xr_gid *gid)
{
	int index = bitmap_take(service->group_indices, XR_PORT_GROUPS);

	if (index < 0)
		return NULL;
	service->groups[index] = (struct group){ .gid = *gid, .socket = -1 };
	return &service->groups[index];
}

/* Writes the members to the map. A group with none ends. */
static int publish(struct service *service, struct group *group)
{
	int map = service->state.fd[XR_MAP_groups];

	if (group->members.count)
		return bpf_map_update_elem(map, &group->gid, &group->members, BPF_ANY);
	bpf_map_delete_elem(map, &group->gid);
	if (group->socket >= 0)
		leave(service, group);
	bitmap_clear(service->group_indices, group - service->groups);
	return 0;
}

static struct user *user_of(const struct service *service, __u32 qpn)
{
	return service->contexts[service->state.qps[xr_qp_index(qpn)].context].user;
}

/* A group counts once against each user who has a member in it. */
static unsigned int members_of(const struct service *service, const struct group *group,
			       const struct user *user)
{
	unsigned int count = 0;

	for (__u32 i = 0; i < group->members.count; i++)
		count += user_of(service, group->members.qpns[i]) == user;
	return count;
}

static int position_of(const struct group *group, __u32 qpn)
{
	for (__u32 i = 0; group && i < group->members.count; i++)
		if (group->members.qpns[i] == qpn)
			return (int)i;
	return -1;
}

static int add_member(struct service *service, struct group *group, __u32 qpn)
{
	struct user *user = user_of(service, qpn);
	unsigned int own = members_of(service, group, user);

	if (group->members.count == XR_PORT_GROUP_MEMBERS || own == XR_USER_GROUP_MEMBERS ||
	    user_charge(user, GROUPS, !own))
		return -ENOMEM;
	group->members.qpns[group->members.count++] = qpn;
	service->memberships[xr_qp_index(qpn)]++;
	return 0;
}

static void remove_member(struct service *service, struct group *group, __u32 position)
{
	__u32 qpn = group->members.qpns[position];
	struct user *user = user_of(service, qpn);

	group->members.qpns[position] = group->members.qpns[--group->members.count];
	group->members.qpns[group->members.count] = 0;
	service->memberships[xr_qp_index(qpn)]--;
	user->holds[GROUPS] -= !members_of(service, group, user);
}

int group_attach(struct service *service, struct client *client, struct exchange *exchange)
{
	const union xr_gid *gid = &exchange->arguments.membership.gid;
	__u32 qpn = exchange->arguments.membership.qpn;
	const struct xr_qp *qp = qp_of(service, client, qpn);
	struct group *group = find(service, gid);
	int error;

	if (!qp || qp->type != XR_QP_UD || !xr_gid_is_multicast(gid))
		return -EINVAL;
	if (position_of(group, qpn) >= 0)
		return 0;
	group = group ?: add_group(service, gid);
	if (!group)
		return -ENOMEM;
	error = add_member(service, group, qpn);
	if (!error) {
		error = (group->members.count == 1 ? join(service, group) : 0)
				?: publish(service, group);
		if (error)
			remove_member(service, group, group->members.count - 1);
	}
	if (!group->members.count)
		publish(service, group);
	return error;
}

int group_detach(struct service *service, struct client *client, struct exchange *exchange)
{
	struct group *group = find(service, &exchange->arguments.membership.gid);
	__u32 qpn = exchange->arguments.membership.qpn;
	int position = position_of(group, qpn);

	if (position < 0 || !qp_of(service, client, qpn))
		return -EINVAL;
	remove_member(service, group, position);
	return publish(service, group);
}

void groups_release(struct service *service, __u32 context)
{
	FOR_EACH_BIT(index, service->group_indices) {
		struct group *group = &service->groups[index];
		__u32 before = group->members.count;

		for (__u32 i = before; i--;)
			if (service->state.qps[xr_qp_index(group->members.qpns[i])].context ==
			    context)
				remove_member(service, group, i);
		if (group->members.count != before)
			publish(service, group);
	}
}

void groups_adopt(struct service *service)
{
	int map = service->state.fd[XR_MAP_groups];
	union xr_gid gid, *after = NULL;

	/* The keys first: updating a hash map would upset the walk. */
	for (; !bpf_map_get_next_key(map, after, &gid); after = &gid)
		add_group(service, &gid);
	FOR_EACH_BIT(index, service->group_indices) {
		struct group *group = &service->groups[index];
		struct xr_group stored = {};

		bpf_map_lookup_elem(map, &group->gid, &stored);
		for (__u32 i = 0; i < stored.count; i++)
			if (service->state.qps[xr_qp_index(stored.qpns[i])].qpn == stored.qpns[i])
				add_member(service, group, stored.qpns[i]);
		join(service, group);
		publish(service, group);
	}
}

void groups_follow_gids(struct service *service)
{
	FOR_EACH_BIT(index, service->group_indices)
		join_on_upper_devices(service, &service->groups[index]);
}

void groups_answer_query(struct service *service)
{
	int ifindex = mld_take_query(service->mld);

	if (first_gid_on(service, ifindex) < 0)
		return;
	FOR_EACH_BIT(index, service->group_indices)
		mld_report(service->mld, ifindex, &service->groups[index].gid, true);
}
