/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Asks the kernel what a fan-out to the NIC would do, and sends nothing. A write() succeeds whether
 * or not egress runs, and older kernels let generic clones share their bytes.
 */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_DEVMAP);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct bpf_devmap_val);
} xr_probe_pair SEC(".maps");

/* Clones that reached egress with their last byte still zero. */
__u32 untouched_clones;

SEC("xdp")
int xr_probe(struct xdp_md *frame __attribute__((unused)))
{
	untouched_clones = 0;
	return bpf_redirect_map(&xr_probe_pair, 0, BPF_F_BROADCAST);
}

SEC("xdp/devmap")
int xr_probe_egress(struct xdp_md *frame)
{
	__u32 last = bpf_xdp_get_buff_len(frame) - 1;
	__u8 mark = 1;

	if (!bpf_xdp_load_bytes(frame, last, &mark, sizeof(mark)) && !mark++)
		untouched_clones++;
	bpf_xdp_store_bytes(frame, last, &mark, sizeof(mark));
	return XDP_DROP;
}
