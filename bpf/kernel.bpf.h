/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What xroce reads of the kernel's own structures. libbpf finds the fields through BTF. */
#ifndef XROCE_BPF_KERNEL_H
#define XROCE_BPF_KERNEL_H

#include <linux/types.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct net {
	__u64 net_cookie;
};

struct Qdisc_ops {
	char id[16];
};

struct Qdisc {
	const struct Qdisc_ops *ops;
};

struct net_device {
	int ifindex;
	struct Qdisc *qdisc;
	struct {
		struct net *net;
	} nd_net;
};

struct sk_buff {
	struct net_device *dev;
	unsigned char *head;
	unsigned int end;
	unsigned int len;
	int skb_iif;
	__u16 csum_start;
	__u16 csum_offset;
	__u16 transport_header;
	__u16 network_header;
	__u16 mac_header;
};

struct skb_shared_info {
	unsigned short gso_size;
	unsigned int gso_type;
};

#pragma clang attribute pop

enum skb_drop_reason {
	SKB_DROP_REASON_NOT_SPECIFIED,
};

#define SKB_GSO_DODGY (1 << 1)
#define SKB_GSO_UDP_L4 (1 << 17)

/* From Linux 6.2, as are trains. */
extern void *bpf_cast_to_kern_ctx(void *context) __ksym;
extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym;

#define shared_info(skb)                                                                           \
	((const struct skb_shared_info *)bpf_rdonly_cast(                                          \
		(skb)->head + (skb)->end, bpf_core_type_id_kernel(struct skb_shared_info)))

#endif
