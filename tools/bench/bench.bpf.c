// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The peers' and the sinks' programs. None of them shares code with xroce. */
#include <linux/bpf.h>
#include <linux/in.h>
#include <linux/pkt_cls.h>
#include <stdbool.h>
#include <stddef.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "frame.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} dropped SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_XSKMAP);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} sockets SEC(".maps");

/* Sized at load: one slot for each frame of a batch. */
struct {
	__uint(type, BPF_MAP_TYPE_DEVMAP);
	__type(key, __u32);
	__type(value, __u32);
} slots SEC(".maps");

static __always_inline bool is_roce(const struct frame *frame)
{
	return frame->eth.h_proto == bpf_htons(ETH_P_IP) && frame->ip.protocol == IPPROTO_UDP &&
	       frame->udp.dest == bpf_htons(FRAME_UDP_PORT);
}

static __always_inline bool is_measured(const struct xdp_md *ctx)
{
	const struct frame *frame = (void *)(long)ctx->data;

	return (void *)(frame + 1) <= (void *)(long)ctx->data_end && is_roce(frame);
}

/* Counts the frames that a NIC would have cut a GSO packet into. */
SEC("tc")
int bench_sink(struct __sk_buff *skb)
{
	__u64 *count = bpf_map_lookup_elem(&dropped, &(__u32){ 0 });
	const __u32 headers = offsetof(struct frame, roce), each = skb->gso_size;
	struct frame frame;

	if (!count || bpf_skb_load_bytes(skb, 0, &frame, headers) || !is_roce(&frame))
		return TC_ACT_UNSPEC;
	*count += each ? (skb->len - headers + each - 1) / each : 1;
	return TC_ACT_SHOT;
}

SEC("xdp")
int bench_drop(struct xdp_md *ctx)
{
	__u64 *count = bpf_map_lookup_elem(&dropped, &(__u32){ 0 });

	if (!count || !is_measured(ctx))
		return XDP_PASS;
	++*count;
	return XDP_DROP;
}

SEC("xdp")
int bench_pass(void)
{
	return XDP_PASS;
}

SEC("xdp")
int bench_to_socket(struct xdp_md *ctx)
{
	return is_measured(ctx) ? bpf_redirect_map(&sockets, ctx->rx_queue_index, XDP_PASS)
				: XDP_PASS;
}

SEC("xdp")
int bench_fan_out(void)
{
	return bpf_redirect_map(&slots, 0, BPF_F_BROADCAST);
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
