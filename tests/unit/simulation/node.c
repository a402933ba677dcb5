// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "node.h"
#include "rc/dispatch.h"
#include "rc/replies.h"
#include "rc/requester.h"

static struct node *node_of(struct endpoint *endpoint)
{
	return container_of(endpoint, struct node, endpoint);
}

static void complete_send(struct endpoint *endpoint, const struct work *work,
			  enum ibv_wc_status status)
{
	struct node *node = node_of(endpoint);
	const struct ibv_wc wc = { .wr_id = work->id, .status = status, .byte_len = work->length };

	assert_true(node->sent_count < node->sends_posted);
	node->sent[node->sent_count++] = wc;
	if (node->on_sent)
		node->on_sent(node, &wc);
}

static bool take_receive(struct endpoint *endpoint, struct taken_receive *receive)
{
	struct node *node = node_of(endpoint);

	if (node->receives_taken == node->receives_posted)
		return false;
	*receive = node->receives[node->receives_taken++];
	return true;
}

static void complete_receive(struct endpoint *endpoint, const struct ibv_wc *wc, bool solicited)
{
	struct node *node = node_of(endpoint);
	struct ibv_wc *kept = &node->received[node->received_count++];

	assert_int_equal(node->received_count, node->receives_taken);
	*kept = *wc;
	kept->vendor_err = solicited;
	if (node->on_received)
		node->on_received(node, kept);
}

static void start(struct node *node, struct node *peer, enum xr_service service,
		  const struct ibv_qp_attr *attributes)
{
	static const struct endpoint_ops ops = { .complete_send = complete_send,
						 .take_receive = take_receive,
						 .complete_receive = complete_receive };
	const struct ibv_qp_cap cap = { .max_send_wr = NODE_DEPTH,
					.max_send_sge = NODE_SGES,
					.max_inline_data = NODE_INLINE };

	memset(node, 0, sizeof(*node));
	node->attributes = *attributes;
	node->attributes.rq_psn = attributes->sq_psn;
	node->peer = peer;
	node->bundle = 1;
	node->window = QP_WINDOW_PACKETS;
	node->endpoint = (struct endpoint){
		.ops = &ops,
		.regions = &node->regions,
		.pd = &node->pd,
		.attributes = &node->attributes,
		.service = service,
		.mtu = 128 << attributes->path_mtu,
	};
	assert_int_equal(send_queue_init(&node->endpoint.requester.queue, &cap), 0);
	responder_start(&node->endpoint);
	requester_start(&node->endpoint);
}

void nodes_connect(struct node *a, struct node *b, enum xr_service service,
		   const struct ibv_qp_attr *attributes)
{
	start(a, b, service, attributes);
	start(b, a, service, attributes);
}

void node_free(struct node *node)
{
	free(node->endpoint.requester.queue.entries);
	responder_stop(&node->endpoint);
	regions_destroy(&node->regions);
}

uint32_t node_register(struct node *node, void *memory, size_t length, unsigned int access)
{
	const uint32_t key = regions_add(&node->regions, &(struct region){
								 .access = access,
								 .pd = &node->pd,
								 .iova = (uintptr_t)memory,
								 .length = length,
								 .memory = memory,
							 });
	struct region *region = region_at(&node->regions, region_index(&node->regions, key));

	/* The table's own tags would make a seed's run differ from the last. */
	region->key = (key >> KEY_INDEX_SHIFT << KEY_INDEX_SHIFT) + 1;
	return region->key;
}

void node_post_send(struct node *node, const struct ibv_send_wr *wr)
{
	assert_true(node->sends_posted++ < NODE_DEPTH);
	requester_post(&node->endpoint, wr, true);
}

void node_post_receive(struct node *node, uint64_t id, const struct ibv_sge *sges, uint32_t count)
{
	struct taken_receive *receive = &node->receives[node->receives_posted];

	assert_true(node->receives_posted++ < NODE_DEPTH);
	receive->wr_id = id;
	receive->list = (struct scatter_list){ &node->pd, receive->sges, count };
	for (uint32_t i = 0; i < count; i++)
		receive->sges[i] = sges[i];
}

static struct frame *frame_create(struct node *to, uint32_t length)
{
	struct frame *frame = calloc(1, sizeof(*frame) + length);

	if (!frame)
		abort();
	frame->to = to;
	frame->length = length;
	return frame;
}

struct frame *frame_copy(const struct frame *frame, uint32_t length)
{
	struct frame *copy = frame_create(frame->to, length);

	copy->is_marked = frame->is_marked;
	memcpy(copy->bytes, frame->bytes, XR_MIN(length, frame->length));
	return copy;
}

struct packet frame_packet(const struct frame *frame)
{
	struct packet packet = { 0 };

	assert_true(packet_parse(&packet, frame->bytes, frame->length));
	return packet;
}

static bool write_next(struct node *node, uint64_t now, struct outgoing *out)
{
	struct endpoint *endpoint = &node->endpoint;
	const struct allowance allowance = { node->window, !node->is_draining };

	if (node->requests_go_first && requester_next(endpoint, allowance, now, out))
		return true;
	return !endpoint->failure &&
	       ((replies_are_due(&endpoint->responder) && replies_next(endpoint, out)) ||
		requester_next(endpoint, allowance, now, out));
}

struct frame *node_transmit(struct node *node, uint64_t now)
{
	static uint8_t room[XR_LONGEST_BUNDLE] __attribute__((aligned(XR_CACHE_LINE)));
	struct endpoint *endpoint = &node->endpoint;
	struct outgoing out = {
		.bytes = room,
		.most = XR_MIN(node->bundle, (sizeof(room) - XR_LONGEST_TRANSPORT) / endpoint->mtu),
		.may_borrow = true,
		.may_borrow_any = node->bundle > 1,
	};
	struct frame *frame;

	if (!write_next(node, now, &out))
		return NULL;
	frame = frame_create(node->peer, out.length);
	memcpy(frame->bytes, room, out.headers);
	memcpy(frame->bytes + out.headers, out.borrowed ?: room + out.headers,
	       out.length - out.headers);
	if (!is_reliable(endpoint))
		completer_note_sent(endpoint, endpoint->requester.next_psn);
	return frame;
}

enum xr_drop node_receive(struct node *node, const struct frame *frame, uint64_t now)
{
	struct packet packet = { .may_be_bundle = node->peer->bundle > 1,
				 .congested = frame->is_marked };

	return packet_parse(&packet, frame->bytes, frame->length)
		       ? endpoint_receive(&node->endpoint, &packet, now)
		       : XR_DROP_malformed;
}
