/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sending MADs, and what all kinds have in common. The service rings a doorbell as a program would.
 */
#ifndef XROCE_LOADER_MAD_H
#define XROCE_LOADER_MAD_H

#include "service/request.h"

/* A handle of that context's for RoCE v2 unicast, or NULL. */
const struct xr_ah *mad_path(const struct service *service, __u32 context, __u32 number);
const union xr_gid *mad_source(const struct service *service, const struct xr_ah *path);
struct xr_ip_header mad_ip_header(const struct service *service, const struct xr_ah *path,
				  __u16 port);

/* Whether XDP gave that request to a listener of the client's. */
bool mad_was_asked(const struct service *service, const struct client *client,
		   const struct xr_asker *asker, struct xr_asked *asked);

/*
 * Completes the header and sends to the QP 1 behind a handle. -EAGAIN while the link has no room,
 * and -ECONNREFUSED if that is this port's and nobody wants the MAD. Other losses go unreported.
 */
int mad_send(struct service *service, __u32 ah, struct xr_mad *mad);

/* For one that nobody could repeat. It books its time on the link, but does not wait its turn. */
void mad_send_at_once(struct service *service, __u32 ah, struct xr_mad *mad);

#endif
