/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An RC or UC queue pair with one CQ and one region, all released by run_deferred(). */
#ifndef TESTS_CONNECTION_H
#define TESTS_CONNECTION_H

#include "../verbs/fixture/endpoint.h"

#define CONNECTION_DEPTH 128

struct connection {
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	uint8_t *memory;
	uint32_t qpn, key;
};

/* Both directions start at the same PSN. */
struct peer_path {
	union ibv_gid gid;
	uint32_t qpn, psn, sgid_index, mtu, timeout;
};

/* In INIT. The peer may do anything to the region, which is zeroed. */
struct connection connection_open(struct ibv_context *context, enum ibv_qp_type type, size_t size);
/* Back to INIT. */
void connection_reset(const struct connection *connection);
void connection_start(const struct connection *connection, const struct peer_path *path);
void connection_post_receive(const struct connection *connection, uint64_t id, size_t offset,
			     uint32_t length);

#endif
