/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The maps of a port's state, and the lookups that every program needs. */
#ifndef XROCE_BPF_STATE_H
#define XROCE_BPF_STATE_H

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_endian.h>

#include <xroce/abi/maps.h>
#include <xroce/abi/ring.h>
#include <xroce/wire/opcodes.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define MAPPED_ARRAY(name, element, count)                                                         \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);                                                  \
		__uint(map_flags, BPF_F_MMAPABLE);                                                 \
		__uint(max_entries, count);                                                        \
		__type(key, __u32);                                                                \
		__type(value, element);                                                            \
	} name SEC(".maps")

#define HASH(name, key_type, element, count)                                                       \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_HASH);                                                   \
		__uint(map_flags, BPF_F_NO_PREALLOC);                                              \
		__uint(max_entries, count);                                                        \
		__type(key, key_type);                                                             \
		__type(value, element);                                                            \
	} name SEC(".maps")

/* XDP runs to completion with softirqs off, so what is per CPU needs no lock. */
#define PER_CPU(name, element)                                                                     \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);                                           \
		__uint(max_entries, 1);                                                            \
		__type(key, __u32);                                                                \
		__type(value, element);                                                            \
	} name SEC(".maps")

#define MAP_OF_MAPS(name, kind, key_type, inner, count)                                            \
	struct {                                                                                   \
		__uint(type, kind);                                                                \
		__uint(max_entries, count);                                                        \
		__type(key, key_type);                                                             \
		__array(values, inner);                                                            \
	} name SEC(".maps")

struct send_ring_map {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct xr_send_ring));
};

struct recv_ring_map {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE | BPF_F_INNER_MAP);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct xr_block));
};

struct ring_buffer_map {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
};

MAPPED_ARRAY(xr_port, struct xr_port, 1);
HASH(xr_gids, __u32, struct xr_gid_entry, XR_MAX_GIDS);
HASH(xr_addresses, struct xr_address, __u32, 8 * XR_MAX_GIDS);
MAPPED_ARRAY(xr_ahs, struct xr_ah, XR_PORT_AHS);
MAPPED_ARRAY(xr_qps, struct xr_qp, XR_PORT_QPS);
HASH(xr_groups, union xr_gid, struct xr_group, XR_PORT_GROUPS);
MAPPED_ARRAY(xr_contexts, struct xr_context, XR_PORT_CONTEXTS);
MAP_OF_MAPS(xr_send_rings, BPF_MAP_TYPE_ARRAY_OF_MAPS, __u32, struct send_ring_map,
	    XR_PORT_CONTEXTS);
MAP_OF_MAPS(xr_recv_rings, BPF_MAP_TYPE_ARRAY_OF_MAPS, __u32, struct recv_ring_map,
	    XR_PORT_CONTEXTS);
MAP_OF_MAPS(xr_channels, BPF_MAP_TYPE_HASH_OF_MAPS, struct xr_channel_key, struct ring_buffer_map,
	    XR_PORT_CHANNELS);
PER_CPU(xr_counters, struct xr_counters);
MAP_OF_MAPS(xr_capture, BPF_MAP_TYPE_ARRAY_OF_MAPS, __u32, struct ring_buffer_map, 1);
MAPPED_ARRAY(xr_sidr_ports, struct xr_sidr_port, XR_SPACE_PORTS);
MAPPED_ARRAY(xr_lanes, struct xr_lane, XR_PORT_CONTEXTS);
MAPPED_ARRAY(xr_events, struct xr_events, XR_PORT_QPS);
MAPPED_ARRAY(xr_tcp_ports, struct xr_sidr_port, XR_SPACE_PORTS);
MAPPED_ARRAY(xr_cm_ids, struct xr_cm_id, XR_PORT_QPS);
struct ring_buffer_map xr_strays SEC(".maps");

/* Anyone on the network can add to this, so the oldest make way. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, XR_PORT_QPS);
	__type(key, struct xr_asker);
	__type(value, struct xr_asked);
} xr_sidr_asked SEC(".maps");

#define HOLD_MAP(name) asm volatile("" : : "r"(&xr_##name));

/* A program holds the maps that it names anywhere, and so keeps them when the service dies. */
XR_INLINE void hold_state(void){ XR_STATE_MAPS(HOLD_MAP) }

XR_INLINE void *element_at(void *map, __u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}

XR_INLINE struct xr_send_ring *send_ring_of(__u32 context)
{
	void *map = element_at(&xr_send_rings, context);

	return map ? element_at(map, 0) : NULL;
}

XR_INLINE struct xr_qp *find_qp(__u32 qpn)
{
	struct xr_qp *qp = element_at(&xr_qps, xr_qp_index(qpn));

	return qp && qpn && XR_READ_ONCE(qp->qpn) == qpn ? qp : NULL;
}

/* Gives the verifier a bound that the compiler cannot move to another register or drop. */
XR_INLINE __u64 at_most(__u64 value, const __u64 limit)
{
	asm volatile("if %0 <= %1 goto +1\n\t%0 = %1" : "+r"(value) : "i"(limit));
	return value;
}

/* In 64 bits: the compiler would keep half of each pointer, which no verifier lets it spill. */
XR_INLINE __u64 distance(const void *from, const void *to)
{
	__u64 bytes = (__u64)to;

	asm("%0 -= %1" : "+r"(bytes) : "r"(from));
	return bytes;
}

/* The one way out for messages that are not delivered. qp may be NULL. */
XR_INLINE void count_drops(struct xr_counters *counters, struct xr_qp *qp, enum xr_drop reason,
			   __u64 count)
{
	__u64 index = at_most(reason, XR_DROP_COUNT - 1);

	((__u64 *)&counters->drops)[index] += count;
	if (qp)
		__sync_fetch_and_add((__u64 *)&qp->drops + index, count);
}

XR_INLINE void count_drop(struct xr_counters *counters, struct xr_qp *qp, enum xr_drop reason)
{
	count_drops(counters, qp, reason, 1);
}

/* The compiler's own copy goes byte by byte wherever it cannot prove the alignment. */
XR_INLINE void copy_words(void *to, const void *from, const __u64 bytes)
{
#pragma unroll
	for (__u64 i = 0; i < bytes / 8; i++)
		((volatile xr_word_t *)to)[i] = ((const volatile xr_word_t *)from)[i];
}

#endif
