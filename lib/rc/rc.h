/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reliable Connection, and Unreliable Connection, which is that less the responses. */
#ifndef XROCE_LIB_RC_RC_H
#define XROCE_LIB_RC_RC_H

extern const struct transport rc_transport, uc_transport;

#endif
