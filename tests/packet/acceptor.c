// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Accepts connections to a port, and prints each event: acceptor PORT
 * A request with the private data "hold" gets no answer, and one with "last" ends the listener.
 */
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rdma/rdma_cma.h>

static bool accept_request(struct rdma_cm_id *id)
{
	static struct ibv_cq *cq;

	cq = cq ?: ibv_create_cq(id->verbs, 1, NULL, NULL, 0);
	return !rdma_create_qp(id, NULL,
			       &(struct ibv_qp_init_attr){
				       .send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC }) &&
	       !rdma_accept(id, NULL);
}

static void serve(struct rdma_cm_event *event)
{
	struct rdma_cm_id *id = event->id, *listener = event->listen_id;
	const char *wish = listener ? event->param.conn.private_data : "";
	const bool is_last = !strncmp(wish, "last", sizeof("last"));
	const bool stays =
		event->event == RDMA_CM_EVENT_ESTABLISHED || !strncmp(wish, "hold", sizeof("hold"));

	printf("%s %d, QP %u\n", rdma_event_str(event->event), event->status,
	       event->param.conn.qp_num);
	rdma_ack_cm_event(event);
	if (is_last)
		rdma_destroy_id(listener);
	if (!stays && !(listener && accept_request(id)))
		rdma_destroy_ep(id);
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
	while (!rdma_get_cm_event(channel, &event))
		serve(event);
	err(EXIT_FAILURE, "cannot get an event");
}
