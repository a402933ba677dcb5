/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Carries out the peer's requests, each once and in order. The peer is not trusted. */
#ifndef XROCE_LIB_RC_RESPONDER_H
#define XROCE_LIB_RC_RESPONDER_H

#include "rc/endpoint.h"

void responder_start(struct endpoint *endpoint);

/* Forgets all that is in progress or due. It must hold no receive. */
void responder_stop(struct endpoint *endpoint);

/* Returns why it was dropped, unless an event accounts for that. */
enum xr_drop responder_receive(struct endpoint *endpoint, const struct packet *packet,
			       uint64_t now);

#endif
