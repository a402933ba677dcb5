/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A UD queue pair for either end of a ping, made through verbs as any program's is. */
#ifndef XROCE_LOADER_PING_ENDPOINT_H
#define XROCE_LOADER_PING_ENDPOINT_H

#include <infiniband/verbs.h>

#include <xroce/abi/ping.h>

#define ENDPOINT_SENDS 16
#define ENDPOINT_RECEIVES 32

struct ping_packet {
	struct ibv_grh grh;
	struct ping_header header;
	__u8 payload[XR_MAX_PAYLOAD - sizeof(struct ping_header)];
};

struct endpoint {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_comp_channel *channel;
	struct ibv_cq *send_cq;
	struct ibv_cq *receive_cq;
	struct ibv_qp *qp;
	int stop_fd; /* waiting ends when this is readable */

	struct ping_packet outgoing;
	struct ping_packet incoming[ENDPOINT_RECEIVES];
};

/* These return 0 or a negative errno, and print nothing. */

int endpoint_open(struct endpoint *endpoint, const char *device, int stop_fd);
void endpoint_close(struct endpoint *endpoint);

/* Sends the first length bytes of the outgoing packet, from its header on, as a chain of copies. */
int endpoint_send(struct endpoint *endpoint, struct ibv_ah *ah, __u32 qpn, __u32 length,
		  unsigned int copies);

/*
 * Copies out the next packet, of completion->byte_len bytes. -ETIMEDOUT at the deadline on
 * CLOCK_MONOTONIC, if that is not 0; -EINTR when told to stop.
 */
int endpoint_receive(struct endpoint *endpoint, __s64 deadline_ns, struct ping_packet *packet,
		     struct ibv_wc *completion);

#endif
