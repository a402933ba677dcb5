/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <bpf/bpf.h>
#include <isa-l/crc.h>

#include <xroce/abi/ring.h>

#include "service/mad.h"
#include "service/qp.h"

const struct xr_ah *mad_path(const struct service *service, __u32 context, __u32 number)
{
	const struct xr_ah *ah = path_to_peer(service, context, number);

	return ah && service->gids[xr_av_sgid_index(&ah->av)].type == XR_GID_ROCE_V2 ? ah : NULL;
}

const union xr_gid *mad_source(const struct service *service, const struct xr_ah *path)
{
	return &service->gids[xr_av_sgid_index(&path->av)].gid;
}

static void put_address(void *field, const union xr_gid *address)
{
	union xr_gid written = *address;

	if (xr_gid_is_ipv4(address))
		written.word[2] = 0;
	memcpy(field, &written, sizeof(written));
}

struct xr_ip_header mad_ip_header(const struct service *service, const struct xr_ah *path,
				  __u16 port)
{
	const union xr_gid *source = mad_source(service, path);
	struct xr_ip_header header = { .ip_version = (xr_gid_is_ipv4(source) ? 4 : 6) << 4,
				       .source_port = htobe16(port) };

	put_address(header.source, source);
	put_address(header.destination, xr_av_dgid(&path->av));
	return header;
}

bool mad_was_asked(const struct service *service, const struct client *client,
		   const struct xr_asker *asker, struct xr_asked *asked)
{
	return !bpf_map_lookup_elem(service->state.fd[XR_MAP_sidr_asked], asker, asked) &&
	       asked->tap_ifindex == service->state.contexts[client->context].tap_ifindex;
}

static int ring_doorbell(struct xr_send_ring *ring, int tap, __u32 ah, const struct xr_mad *mad)
{
	struct {
		struct xr_doorbell doorbell;
		__u8 room[sizeof(*mad) + XR_HEADER_ALLOWANCE];
	} frame = { .doorbell = { XR_RING_VERSION, XR_DOORBELL_SEND_GENERIC, .end = 1 } };

	memcpy(ring->payload, mad, sizeof(*mad));
	ring->requests[0] = (struct xr_request){
		.qpn = XR_GSI_QPN,
		.ah = ah,
		.dest_qpn = XR_GSI_QPN,
		.qkey = XR_GSI_QKEY,
		.payload_crc = ~crc32_gzip_refl(~0U, ring->payload, sizeof(*mad)),
		.length = sizeof(*mad),
		.flags = XR_HAS_CRC | XR_SOURCE_AWAITED,
	};
	if (write(tap, &frame, xr_doorbell_length(sizeof(*mad))) < 0)
		return -errno;
	if (ring->requests[0].status == XR_SEND_REFUSED)
		return -ECONNREFUSED;
	return ring->requests[0].status == XR_SEND_PENDING ? -EAGAIN : 0;
}

int mad_send(struct service *service, __u32 ah, struct xr_mad *mad)
{
	const struct port_state *state = &service->state;
	__u32 context = state->qps[XR_GSI_QPN].context;
	const struct tap *tap = &service->contexts[context].tap;

	if (!service->gsi_ring)
		return -ENOMEM;
	mad->kind = htobe32(XR_MAD_CM_SEND);
	mad->status = mad->reserved = mad->modifier = 0;
	/* QP 1 sends as a lane of the context that has this one. */
	state->lanes[context] =
		(struct xr_lane){ tap->ifindex,
				  state->contexts[state->ahs[ah].context].tap_ifindex };
	return ring_doorbell(service->gsi_ring, tap->fd, ah, mad);
}

void mad_send_at_once(struct service *service, __u32 ah, struct xr_mad *mad)
{
	service->state.contexts[service->state.qps[XR_GSI_QPN].context].paced_until = 0;
	mad_send(service, ah, mad);
}
