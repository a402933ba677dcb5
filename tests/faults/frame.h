/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Frames from host 2 to host 1: built, mutated, and run through the program on host 1's NIC. */
#ifndef TESTS_FRAME_H
#define TESTS_FRAME_H

#include "program.h"

#define BTH 12
#define ICRC 4
#define PORT_MTU 1024

enum framing {
	OVER_IPV4,
	OVER_IPV6,
	ROCE_V1
};

struct frame {
	uint8_t bytes[6000]; /* more than a page, so that some have fragments */
	uint32_t length;
	enum framing framing;
	uint32_t network, bth, icrc; /* offsets */
};

/* Comes first, since frames are built to suit the program's hook. */
void frames_aim_at(uint32_t program_id);

/* Up to the BTH, for that many bytes of transport headers, payload and pad. */
void frame_begin(struct frame *frame, enum framing framing, uint32_t transport);
void frame_put(struct frame *frame, uint32_t value, int bytes);
/* Fills the rest at random, and adds the checksums. */
void frame_end(struct frame *frame);

/* Mostly within that many bytes of transport headers, and those before them. */
void frame_mutate(struct frame *frame, uint32_t headers);

/* Returns whether the program took the frame. One that it passes on must be untouched. */
bool frame_inject(const struct frame *frame);

/* 32 bits in network order. */
uint32_t frame_field(const struct frame *frame, uint32_t offset);
void expect_icrc_at(const struct frame *frame, uint32_t offset);

void fuzz_connection(char **arguments);

#endif
