/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <errno.h>
#include <stdlib.h>

#include <xroce/abi/limits.h>

#include "service/subuid.h"
#include "service/user.h"

static const unsigned int quota[RESOURCE_COUNT] = {
	/* Closed contexts keep their connections until their taps are gone. */
	[CONNECTIONS] = 4 * XR_USER_CONTEXTS,
	[CONTEXTS] = XR_USER_CONTEXTS,
	[CLOSED_TAPS] = 32,
	[QPS] = XR_USER_QPS,
	[AHS] = XR_USER_AHS,
	[GROUPS] = XR_USER_GROUPS,
	[CHANNELS] = XR_USER_CHANNELS,
	[RING_BLOCKS] = XR_USER_RING_BLOCKS,
	[LANES] = XR_USER_LANES,
};

struct user *user_get(struct user_list *users, uid_t uid)
{
	struct user *user;

	uid = subuid_owner(uid);
	LIST_FOREACH(user, users, list)
		if (user->uid == uid)
			return user;
	user = calloc(1, sizeof(*user));
	if (!user)
		abort();
	user->uid = uid;
	pthread_mutex_init(&user->reporting, NULL);
	LIST_INSERT_HEAD(users, user, list);
	return user;
}

void user_put(struct user *user)
{
	for (int resource = 0; resource < RESOURCE_COUNT; resource++)
		if (user->holds[resource])
			return;
	LIST_REMOVE(user, list);
	free(user);
}

unsigned int user_quota(enum resource resource)
{
	return quota[resource];
}

int user_charge(struct user *user, enum resource resource, unsigned int amount)
{
	if (user->holds[resource] + amount > quota[resource])
		return -ENOMEM;
	user->holds[resource] += amount;
	return 0;
}
