/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which of an endpoint's state machines takes a packet, if any. */
#ifndef XROCE_LIB_RC_DISPATCH_H
#define XROCE_LIB_RC_DISPATCH_H

#include "rc/completer.h"
#include "rc/responder.h"

/* The result is as responder_receive()'s. */
XR_INLINE enum xr_drop endpoint_receive(struct endpoint *endpoint, const struct packet *packet,
					uint64_t now)
{
	const bool is_cnp = packet->opcode == XR_OPCODE_CNP;

	if (unlikely(endpoint->failure))
		return XR_DROP_qp_state;
	/* In loopback, XDP has not seen the opcode. */
	if (unlikely(xr_opcode_service(packet->opcode) != endpoint->service && !is_cnp))
		return XR_DROP_malformed;
	if (!packet_has(packet, XR_OP_RESPONSE) && !is_cnp)
		return responder_receive(endpoint, packet, now);
	if (unlikely(!is_reliable(endpoint)))
		return XR_DROP_malformed;
	completer_receive(endpoint, packet, now);
	return XR_NO_DROP;
}

#endif
