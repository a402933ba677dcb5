/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An RC or UC endpoint with plain arrays for its queues, and no lane. */
#ifndef TESTS_NODE_H
#define TESTS_NODE_H

#include <sys/queue.h>

#include "os/clock.h"
#include "rc/endpoint.h"

/* Last, as cmocka has a fail() of its own. */
#include "chance.h"

/* A node takes this many sends, and as many receives, in its life. */
#define NODE_DEPTH 512
#define NODE_SGES 4
#define NODE_INLINE 600
#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define ALL_ACCESS (IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS)
#define RNR_FOREVER 7

/* Allocated at its exact length, so that the sanitizer sees a read past its end. */
struct frame {
	TAILQ_ENTRY(frame) on_network;
	struct node *to;
	uint64_t arrives_at;
	bool is_marked;
	uint32_t length;
	uint8_t bytes[] __attribute__((aligned(8)));
};

struct node {
	struct endpoint endpoint;
	struct ibv_qp_attr attributes;
	struct regions regions;
	struct ibv_pd pd;
	struct node *peer;
	uint32_t bundle; /* packets that one frame may stand for */
	uint32_t window; /* its share of the lane's */
	bool is_draining;
	bool requests_go_first;

	struct taken_receive receives[NODE_DEPTH];
	uint32_t receives_posted, receives_taken;
	/* Every completion, signalled or not. A solicited receive has a vendor_err of 1. */
	struct ibv_wc sent[NODE_DEPTH], received[NODE_DEPTH];
	uint32_t sends_posted, sent_count, received_count;
	/* Either may be NULL. */
	void (*on_sent)(struct node *node, const struct ibv_wc *wc);
	void (*on_received)(struct node *node, const struct ibv_wc *wc);
};

/* Both get these attributes, and begin at their sq_psn. */
void nodes_connect(struct node *a, struct node *b, enum xr_service service,
		   const struct ibv_qp_attr *attributes);
void node_free(struct node *node);

/* Returns the key. Addresses in the region are those of its memory. */
uint32_t node_register(struct node *node, void *memory, size_t length, unsigned int access);
void node_post_send(struct node *node, const struct ibv_send_wr *wr);
void node_post_receive(struct node *node, uint64_t id, const struct ibv_sge *sges, uint32_t count);

/* NULL if it has nothing to send. The caller frees the frame. */
struct frame *node_transmit(struct node *node, uint64_t now);
enum xr_drop node_receive(struct node *node, const struct frame *frame, uint64_t now);

/* With another length, it is cut short or has zeros added. */
struct frame *frame_copy(const struct frame *frame, uint32_t length);
struct packet frame_packet(const struct frame *frame);

#endif
