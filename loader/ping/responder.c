/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The answering end: an unprivileged verbs program, which the service starts. */
#include <grp.h>
#include <poll.h>
#include <unistd.h>

#include <xroce/abi/control.h>

#include "log.h"
#include "ping/endpoint.h"
#include "ping/ping.h"

#define NOBODY 65534
#define REST_MS 1 /* after each packet: at most a thousand answers a second */
#define OPEN_ATTEMPTS 100
#define OPEN_REST_MS 50

static bool told_to_stop_within(int milliseconds)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	return poll(&input, 1, milliseconds) > 0;
}

/* An answer is never answered, nor is another responder, so no forged packet starts a loop. */
static bool is_request(const struct ping_packet *packet, const struct ibv_wc *completion)
{
	return completion->byte_len >= sizeof(packet->grh) + sizeof(packet->header) &&
	       packet->header.kind == __cpu_to_be32(PING_REQUEST) &&
	       completion->src_qp > XR_GSI_QPN && completion->src_qp < PING_QPN;
}

static bool is_unicast(const struct ibv_ah_attr *route)
{
	union xr_gid gid;

	memcpy(&gid, &route->grh.dgid, sizeof(gid));
	return route->is_global ? !xr_gid_is_multicast(&gid) : !xr_lid_is_multicast(route->dlid);
}

/* One packet of the request's length, to one destination: nothing is amplified. */
static void answer(struct endpoint *endpoint, struct ibv_wc *completion)
{
	struct ping_packet *packet = &endpoint->outgoing;
	struct ibv_ah_attr route;
	struct ibv_ah *ah;

	if (ibv_init_ah_from_wc(endpoint->context, XR_PORT_NUMBER, completion, &packet->grh,
				&route) ||
	    !is_unicast(&route))
		return;
	ah = ibv_create_ah(endpoint->pd, &route);
	if (!ah)
		return;
	packet->header.kind = __cpu_to_be32(PING_ANSWER);
	endpoint_send(endpoint, ah, completion->src_qp, completion->byte_len - sizeof(packet->grh),
		      1);
	ibv_destroy_ah(ah);
}

/* After an upgrade, the last responder holds the queue pair for a moment longer. */
static int open_when_free(struct endpoint *endpoint, const char *device)
{
	int error = -EBUSY;

	for (int attempt = 0; error == -EBUSY && attempt < OPEN_ATTEMPTS; attempt++) {
		if (attempt && told_to_stop_within(OPEN_REST_MS))
			break;
		error = endpoint_open(endpoint, device, STDIN_FILENO);
	}
	return error;
}

static int become_nobody(__u32 group)
{
	if (setgroups(0, NULL) || setgid(group == XR_ANY_GROUP ? NOBODY : group) || setuid(NOBODY))
		return -errno;
	return 0;
}

int ping_answer(const char *device, __u32 group)
{
	static struct endpoint endpoint;
	struct ibv_wc completion;
	int error = become_nobody(group) ?: open_when_free(&endpoint, device);

	log_to_syslog();
	if (error)
		return told_to_stop_within(0)
			       ? 0
			       : fail(error,
				      "%s cannot answer pings: %s; `xroce upgrade` tries again",
				      device, strerror(-error));
	do {
		error = endpoint_receive(&endpoint, 0, &endpoint.outgoing, &completion);
		if (!error && is_request(&endpoint.outgoing, &completion))
			answer(&endpoint, &completion);
	} while (!error && !told_to_stop_within(REST_MS));
	return 0;
}
