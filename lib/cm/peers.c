// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <search.h>

#include "cm/peers.h"

static void *peers; /* cm_mutex covers it */

static int compare(const void *one, const void *other)
{
	const struct id *a = one, *b = other;

	return ORDER(a->terms.peer_qpn, b->terms.peer_qpn) ?: id_order_by_peer(a, b);
}

void peer_remember(struct id *id)
{
	LOCKED(&cm_mutex);
	struct id **entry = tsearch(id, &peers, compare);

	id->has_peer = entry && *entry == id;
}

void peer_forget(struct id *id)
{
	LOCKED(&cm_mutex);

	if (id->has_peer)
		tdelete(id, &peers, compare);
	id->has_peer = false;
}

struct id *peer_find(const struct id *id)
{
	LOCKED(&cm_mutex);
	struct id **found = tfind(id, &peers, compare);

	if (!found)
		return NULL;
	(*found)->references++;
	return *found;
}
