// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * One datagram there and one back, in plain verbs.
 *
 *   cc -o hello hello.c $(pkg-config --cflags --libs xroce)
 *   ./hello                  prints its QP number, waits for a message and answers it
 *   ./hello ADDRESS QPN      sends to that QP at an IPv4 address and prints the answer
 */
#include <arpa/inet.h>
#include <err.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

#define PORT 1
#define IPV4_GID_INDEX 1 /* index 0 is the link-local IPv6 address */
#define QKEY 0x11111111 /* a QP takes only messages that carry its Q_Key */

/* Every UD receive starts with 40 bytes that say where the message came from. */
static struct {
	struct ibv_grh origin;
	char text[256];
} inbox;

static void *need(void *object, const char *what)
{
	if (!object)
		err(1, "cannot get %s", what);
	return object;
}

static void check(int error, const char *what)
{
	if (error)
		errx(1, "cannot %s: %s", what, strerror(error));
}

/* A UD QP has no peer: three steps make it ready to talk to anyone. */
static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_UD,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 1,
			 .max_recv_wr = 1,
			 .max_send_sge = 1,
			 .max_recv_sge = 1,
			 .max_inline_data = 64 },
	};
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = PORT, .qkey = QKEY };
	struct ibv_qp *qp = need(ibv_create_qp(pd, &init), "a queue pair");

	check(ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY),
	      "initialise the QP");
	attr.qp_state = IBV_QPS_RTR;
	check(ibv_modify_qp(qp, &attr, IBV_QP_STATE), "start receiving");
	attr.qp_state = IBV_QPS_RTS;
	check(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN), "start sending");
	return qp;
}

/* A message that finds no receive posted is dropped, so this comes before any send. */
static void post_receive(struct ibv_qp *qp)
{
	struct ibv_mr *mr = need(ibv_reg_mr(qp->pd, &inbox, sizeof(inbox), IBV_ACCESS_LOCAL_WRITE),
				 "a memory region");
	struct ibv_sge buffer = { (uintptr_t)&inbox, sizeof(inbox), mr->lkey };
	struct ibv_recv_wr request = { .sg_list = &buffer, .num_sge = 1 }, *bad;

	check(ibv_post_recv(qp, &request, &bad), "post a receive");
}

/* Inline data is copied at once and needs no memory region. */
static void send_text(struct ibv_qp *qp, struct ibv_ah *ah, uint32_t qpn, const char *text)
{
	struct ibv_sge data = { .addr = (uintptr_t)text, .length = strlen(text) };
	struct ibv_send_wr *bad, request = {
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_INLINE | IBV_SEND_SIGNALED,
		.sg_list = &data,
		.num_sge = 1,
		.wr.ud = { .ah = ah, .remote_qpn = qpn, .remote_qkey = QKEY },
	};

	check(ibv_post_send(qp, &request, &bad), "post a send");
}

static struct ibv_wc wait_for(struct ibv_cq *cq, enum ibv_wc_opcode opcode)
{
	for (;;) {
		struct ibv_wc wc;
		int count = ibv_poll_cq(cq, 1, &wc);

		if (count < 0 || (count && wc.status))
			errx(1, "%s", count < 0 ? "cannot poll" : ibv_wc_status_str(wc.status));
		if (count && wc.opcode == opcode)
			return wc;
	}
}

static struct ibv_wc print_message(struct ibv_cq *cq)
{
	struct ibv_wc wc = wait_for(cq, IBV_WC_RECV);

	printf("QP %u says: %.*s\n", wc.src_qp, (int)(wc.byte_len - sizeof(inbox.origin)),
	       inbox.text);
	return wc;
}

/* A RoCE address is an IPv6 address; IPv4 is written ::ffff:a.b.c.d. */
static struct ibv_ah *address_handle(struct ibv_pd *pd, const char *address)
{
	struct ibv_ah_attr attr = {
		.port_num = PORT,
		.is_global = 1,
		.grh = { .dgid.raw = { [10] = 0xff, 0xff },
			 .sgid_index = IPV4_GID_INDEX,
			 .hop_limit = 64 },
	};

	if (inet_pton(AF_INET, address, &attr.grh.dgid.raw[12]) != 1)
		errx(2, "%s is not an IPv4 address", address);
	return need(ibv_create_ah(pd, &attr), "an address handle");
}

int main(int argc, char **argv)
{
	struct ibv_device **devices = need(ibv_get_device_list(NULL), "the devices");
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;

	if (argc != 1 && argc != 3)
		errx(2, "usage: hello [ADDRESS QPN]");
	if (!devices[0])
		errx(1, "no device; run `xroce load IFACE` first");
	context = need(ibv_open_device(devices[0]), "a context");
	ibv_free_device_list(devices);
	pd = need(ibv_alloc_pd(context), "a protection domain");
	cq = need(ibv_create_cq(context, 2, NULL, NULL, 0), "a completion queue");
	qp = create_qp(pd, cq);
	post_receive(qp);

	if (argc == 3) {
		send_text(qp, address_handle(pd, argv[1]), strtoul(argv[2], NULL, 0), "hello");
		print_message(cq);
	} else {
		struct ibv_wc wc;
		struct ibv_ah *back;

		printf("waiting on QP %u\n", qp->qp_num);
		fflush(stdout);
		wc = print_message(cq);
		back = need(ibv_create_ah_from_wc(pd, &wc, &inbox.origin, PORT), "the way back");
		send_text(qp, back, wc.src_qp, "hello to you");
		wait_for(cq, IBV_WC_SEND);
	}
	return 0; /* everything is released when the process ends */
}
