// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Accepts every connection to a port, and prints each event: acceptor PORT */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <rdma/rdma_cma.h>

/* Returns false if the id has no future. */
static int serve(struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC };

	if (type == RDMA_CM_EVENT_CONNECT_REQUEST)
		return !rdma_create_qp(id, NULL, &attr) && !rdma_accept(id, NULL);
	return type == RDMA_CM_EVENT_ESTABLISHED;
}

int main(int argc, char **argv)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct sockaddr_in any = { .sin_family = AF_INET };
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	any.sin_port = htons(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
	if (!channel || rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) ||
	    rdma_bind_addr(id, (struct sockaddr *)&any) || rdma_listen(id, 0))
		err(EXIT_FAILURE, "cannot listen");
	setlinebuf(stdout);
	puts("listening");
	while (!rdma_get_cm_event(channel, &event)) {
		const enum rdma_cm_event_type type = event->event;

		id = event->id;
		rdma_ack_cm_event(event);
		puts(rdma_event_str(type));
		if (!serve(id, type))
			rdma_destroy_ep(id);
	}
	err(EXIT_FAILURE, "cannot get an event");
}
