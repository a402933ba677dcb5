// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* UC across a bad network: a message arrives whole or not at all, and spoils no other. */
#include "simulation/network.h"

#define RUNS 200
#define MESSAGES 40
#define SLOT (5 * 4096)
/* Each copy of a message may take one. */
#define RECEIVES (2 * MESSAGES)

struct message {
	enum ibv_wr_opcode opcode;
	uint32_t length, end_psn;
	bool is_damaged;
	uint32_t completions;
};

static struct network network;
static struct message messages[MESSAGES];
static uint8_t source[MESSAGES][SLOT];
static struct {
	uint8_t targets[MESSAGES][SLOT], receives[RECEIVES][SLOT];
} memory;

static void note_loss(const struct frame *frame)
{
	const uint32_t psn =
		(frame_packet(frame).psn - network.nodes->attributes.sq_psn) & XR_24_BITS;
	struct message *message = messages;

	while (message->end_psn <= psn)
		message++;
	message->is_damaged = true;
}

static void check_received(struct node *node, const struct ibv_wc *wc)
{
	const uint32_t index = wc->imm_data;
	const bool is_write = messages[index].opcode == IBV_WR_RDMA_WRITE_WITH_IMM;

	assert_int_equal(wc->status, IBV_WC_SUCCESS);
	assert_int_equal(wc->wr_id, node->received_count - 1);
	assert_int_equal(wc->opcode, is_write ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
	assert_int_equal(wc->byte_len, messages[index].length);
	assert_false(memcmp(is_write ? memory.targets[index] : memory.receives[wc->wr_id],
			    source[index], wc->byte_len));
	messages[index].completions++;
}

static void post_all(struct node *sender, struct node *receiver)
{
	static const uint8_t opcodes[] = { IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE,
					   IBV_WR_RDMA_WRITE_WITH_IMM };
	const uint32_t lkey = node_register(sender, source, sizeof(source), 0);
	const uint32_t rkey = node_register(receiver, &memory, sizeof(memory), ALL_ACCESS);
	const uint32_t mtu = sender->endpoint.mtu;

	for (uint32_t i = 0; i < RECEIVES; i++)
		node_post_receive(receiver, i,
				  &(struct ibv_sge){ (uintptr_t)memory.receives[i], SLOT, rkey },
				  1);
	for (uint32_t i = 0, psn = 0; i < MESSAGES; i++) {
		const uint32_t length = below(5) * mtu + (one_in(2) ? 0 : below(mtu));

		psn += length ? (length + mtu - 1) / mtu : 1;
		messages[i] = (struct message){ .opcode = opcodes[below(XR_ARRAY_SIZE(opcodes))],
						.length = length,
						.end_psn = psn };
		node_post_send(sender, &(struct ibv_send_wr){
					       .wr_id = i,
					       .sg_list = &(struct ibv_sge){ (uintptr_t)source[i],
									     length, lkey },
					       .num_sge = 1,
					       .opcode = messages[i].opcode,
					       .imm_data = i,
					       .wr.rdma = { (uintptr_t)memory.targets[i], rkey } });
	}
}

static void simulate(void)
{
	static const uint8_t zeros[SLOT];
	struct node *sender = &network.nodes[0], *receiver = &network.nodes[1];
	bool only_loses;

	network_start(&network, XR_SERVICE_UC);
	network.on_loss = note_loss;
	receiver->on_received = check_received;
	only_loses = !network.weather.duplication && !network.weather.reordering;
	memset(&memory, 0, sizeof(memory));
	post_all(sender, receiver);
	while (network_step(&network))
		assert_null(node_transmit(receiver, network.now));

	assert_int_equal(sender->sent_count, MESSAGES);
	for (uint32_t i = 0; i < MESSAGES; i++) {
		const struct message *message = &messages[i];
		const uint32_t written =
			message->opcode == IBV_WR_SEND_WITH_IMM ? 0 : message->length;

		assert_int_equal(sender->sent[i].wr_id, i);
		assert_int_equal(sender->sent[i].status, IBV_WC_SUCCESS);
		assert_false(memcmp(memory.targets[i] + written, zeros, SLOT - written));
		if (!only_loses)
			continue;
		assert_int_equal(message->completions,
				 !message->is_damaged && message->opcode != IBV_WR_RDMA_WRITE);
		assert_true(message->is_damaged || !memcmp(memory.targets[i], source[i], written));
	}
	network_free(&network);
}

TEST(messages_arrive_whole_or_not_at_all)
{
	random_memory(source, sizeof(source));
	run_seeded(RUNS, simulate);
}

RUN_TESTS(CASE(messages_arrive_whole_or_not_at_all))
