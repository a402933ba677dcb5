// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stddef.h>

#include "cm/deadlines.h"

static void put(struct deadline **link, struct deadline *deadline)
{
	*link = deadline;
	if (deadline)
		deadline->link = link;
}

/* The later becomes the first child of the earlier, which is returned. Either may be NULL. */
static struct deadline *meld(struct deadline *one, struct deadline *other)
{
	if (!one || !other)
		return one ?: other;
	struct deadline *earlier = other->due < one->due ? other : one;
	struct deadline *later = earlier == one ? other : one;

	put(&later->sibling, earlier->child);
	put(&earlier->child, later);
	return earlier;
}

/* In pairs first, which is what keeps the heap shallow. */
static struct deadline *meld_siblings(struct deadline *first)
{
	struct deadline *pairs = NULL, *all = NULL, *next;

	for (; first; first = next) {
		next = first->sibling ? first->sibling->sibling : NULL;
		first = meld(first, first->sibling);
		first->sibling = pairs;
		pairs = first;
	}
	for (; pairs; pairs = next) {
		next = pairs->sibling;
		all = meld(all, pairs);
	}
	return all;
}

void deadline_add(struct deadline **earliest, struct deadline *deadline, uint64_t due)
{
	*deadline = (struct deadline){ .due = due };
	put(earliest, meld(*earliest, deadline));
}

/* The earliest of its children takes its place. */
void deadline_remove(struct deadline *deadline)
{
	struct deadline *heir = meld_siblings(deadline->child);

	if (heir)
		put(&heir->sibling, deadline->sibling);
	put(deadline->link, heir ?: deadline->sibling);
	deadline->link = NULL;
}
