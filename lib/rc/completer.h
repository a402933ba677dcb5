/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Takes the peer's responses and the passing of time: completes work, or has it sent again. */
#ifndef XROCE_LIB_RC_COMPLETER_H
#define XROCE_LIB_RC_COMPLETER_H

#include "rc/endpoint.h"

/* A response, or a CNP. */
void completer_receive(struct endpoint *endpoint, const struct packet *packet, uint64_t now);

/* UC has no responses: its packets before this PSN have left. */
void completer_note_sent(struct endpoint *endpoint, uint64_t end_psn);

/* When completer_expire() has something to do; 0 for never. */
uint64_t completer_deadline(const struct endpoint *endpoint);
void completer_expire(struct endpoint *endpoint, uint64_t now);

#endif
