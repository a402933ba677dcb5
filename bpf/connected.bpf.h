/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* XDP's part in the transport headers of RC and UC. The rest of them is the library's. */
#ifndef XROCE_BPF_CONNECTED_H
#define XROCE_BPF_CONNECTED_H

#include "state.bpf.h"

/* The BTH's first word, which has all but the PSN. */
#define BTH_SHIFT(field) (8 * offsetof(struct xr_bth, field))
#define BTH_FLAGS ((__u64)(0xff & ~XR_BTH_VERSION_MASK) << BTH_SHIFT(flags))

/* What XDP puts there for a checked request. */
XR_INLINE __u64 bth_address(const struct xr_request *request, __u16 pkey)
{
	return (__u64)bpf_htons(pkey) << BTH_SHIFT(pkey) | (__u64)bpf_htonl(request->dest_qpn)
								   << BTH_SHIFT(dest_qpn);
}

/* For a BTH that is out of the sender's reach. */
XR_INLINE void seal_bth(void *bth, __u64 address, __u32 service)
{
	const __u64 cnp = XR_OPCODE_CNP | (__u64)bpf_htonl(XR_BTH_BECN) << BTH_SHIFT(dest_qpn);
	const __u64 written = *(xr_word_t *)bth;

	*(xr_word_t *)bth =
		address | (written & BTH_FLAGS) |
		((__u8)written == XR_OPCODE_CNP ? cnp : service | (written & XR_OPERATION_MASK));
}

/* For `xroce qp`, from the last packet of a run. */
XR_INLINE void note_psn(struct xr_qp *qp, const struct xr_bth *bth)
{
	const __u32 next = (bpf_ntohl(bth->psn) + 1) & XR_24_BITS;
	const __u8 opcode = bth->opcode;

	if (xr_opcode_has(opcode, XR_OP_RESPONSE))
		qp->answered_psn = next;
	else if (opcode != XR_OPCODE_CNP)
		qp->psn = next;
}

#endif
