/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A client of xroce0 that does without the library, and so can break its rules. */
#ifndef TESTS_RAW_H
#define TESTS_RAW_H

#include <xroce/abi/ring.h>
#include <xroce/abi/transport.h>

#include "program.h"

struct raw {
	int control;
	struct xr_context_claim claim;
	struct xr_descriptors passed;
	struct xr_send_ring *ring;
};

int raw_connect(void);
struct raw raw_open(void);
/* Returns 0 or an errno. */
int raw_open_lane(struct raw *lane, struct xr_context_claim parent);

/* Returns 0 or an errno, and closes what was passed. */
int raw_try(int control, enum xr_operation operation, union xr_arguments arguments);
struct xr_call raw_call(int control, enum xr_operation operation, union xr_arguments arguments);

/* In RTS, with FUZZ_QKEY, on the first receive queue and CQ. */
uint32_t raw_qp(const struct raw *raw);
/* Likewise an RC or UC QP. With a peer of 0 it is its own. */
uint32_t raw_connected_qp(const struct raw *raw, enum xr_qp_type type, uint32_t ah, uint32_t peer);
struct xr_av raw_vector(const char *address);
uint32_t raw_ah(const struct raw *raw, const char *address);
/* Returns NULL if the service has no memory for this user. */
struct xr_block *raw_receive_ring(const struct raw *raw, uint32_t blocks);

/* Writes length bytes that begin with the doorbell. Returns XDP's answer, or zeros. */
struct xr_doorbell_answer raw_ring(const struct raw *raw, struct xr_doorbell doorbell,
				   size_t length);

/* The modes that have a file of their own. */
void fuzz_rings(char **arguments);
void fuzz_trains(char **arguments);
void fuzz_references(char **arguments);
void fuzz_control(char **arguments);

#endif
