/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* verbs.py and connected.py repeat these structures. */
#ifndef TESTS_PEER_H
#define TESTS_PEER_H

#include "../traffic/connection.h"

struct peer_view {
	struct ibv_qp *qp;
	uint8_t *buffer;
	uint32_t buffer_size, qpn, channel_fd;
};

struct peer_send {
	const char *destination;
	uint32_t qpn, length, qkey, immediate, solicited;
	uint32_t sl, sgid_index, traffic_class, flow_label, hop_limit;
};

struct peer_work {
	uint64_t address, compare_add, swap;
	uint32_t opcode, flags, key, immediate, offset, length;
};

struct endpoint *peer_open(struct ibv_context *context);
struct peer_view peer_view(struct endpoint *endpoint);
int peer_restart(struct endpoint *endpoint, uint32_t qkey, uint32_t psn, uint16_t pkey_index);
int peer_arm(struct endpoint *endpoint);
int peer_poll(struct endpoint *endpoint, struct ibv_wc *wc);
void peer_send(struct endpoint *endpoint, const struct peer_send *send);
/* One post. The payloads follow each other, and immediates is NULL for none. */
void peer_send_chain(struct endpoint *endpoint, const struct peer_send *send, uint32_t count,
		     const uint8_t *payloads, const uint32_t *lengths, const uint32_t *immediates);

void peer_post_work(const struct connection *connection, const struct peer_work *work);
int peer_poll_connection(const struct connection *connection, struct ibv_wc *wc);

#endif
