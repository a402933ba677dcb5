/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A mailbox is an ordinary QP, so it needs no service and outlasts an upgrade. The id is locked. */
#ifndef XROCE_LIB_CM_MAILBOX_H
#define XROCE_LIB_CM_MAILBOX_H

#include "cm/device.h"

/* How many MADs can wait for an id that is no listener. */
#define ONE_PEERS_BUFFERS 4

int mailbox_open(struct id *id, struct cm_device *device, unsigned int buffers,
		 lose_device_t *lose);

/* Binds the id's local address, and fills in the port if that is 0. Closes it if that fails. */
int mailbox_bind(struct mailbox *mailbox);

/* If it has fewer buffers, another takes its place, at the head of the id's list. */
int mailbox_listen(struct mailbox *mailbox, unsigned int buffers);
void mailbox_close(struct mailbox *mailbox);
void mailboxes_close(struct id *id);

/* For the control calls that name a mailbox. */
int mailbox_call(const struct cm_device *device, struct xr_call *call);

XR_INLINE bool is_any_address(const union xr_gid *gid)
{
	return xr_gid_is_zero(gid) || (xr_gid_is_ipv4(gid) && !gid->word[3]);
}

#endif
