/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* From a request at a listener to an id of its own, in either port space. */
#ifndef XROCE_LIB_CM_REQUEST_H
#define XROCE_LIB_CM_REQUEST_H

#include "cm/device.h"

/* As the kernel's rdma_cm: a MAD is repeated this often, about 4 s apart. */
#define CM_RETRIES 15
#define CM_RESPONSE_TIMEOUT 20

/* A request's sender, and the way back. */
struct requester {
	struct cm_device *device;
	__be32 id;
	struct ibv_ah_attr path;
	struct xr_gid_entry local;
};

bool requester_of(struct requester *requester, struct cm_device *device,
		  const struct received_mad *received, const struct ibv_wc *wc);

/* The id that its request already has, with a reference, or NULL. */
struct id *request_find(const struct requester *requester, const struct port_space *space);

/* With the listener locked. Returns an id in ID_ASKED, locked too, or NULL. */
struct id *request_begin(struct id *listener, const struct requester *requester,
			 const struct xr_ip_header *ip);

bool backlog_is_full(const struct id *listener);

/* For the caller to fill in. NULL if the backlog is full or the header is of another version. */
struct event *request_event(struct id *id, struct id *listener, const struct xr_ip_header *ip);

/* Posts the event, or without one destroys the id. Unlocks it. */
void request_announce(struct id *id, struct event *event);

/* A repetition counts as a new request from now on. With the id locked. */
void request_forget(struct id *id);

#endif
