// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Somebody else's XDP program, which runs ahead of xroce's and counts every frame. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <xdp/xdp_helpers.h>

struct {
	__uint(priority, 10);
	__uint(XDP_PASS, 1);
} XDP_RUN_CONFIG(neighbour);

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} neighbour_count SEC(".maps");

SEC("xdp")
int neighbour(struct xdp_md *frame __attribute__((unused)))
{
	__u32 key = 0;
	__u64 *count = bpf_map_lookup_elem(&neighbour_count, &key);

	if (count)
		++*count;
	return XDP_PASS;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
