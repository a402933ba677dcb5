/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the kernel's exported headers leave out of Ethernet and IP. */
#ifndef XROCE_BPF_ETHERNET_H
#define XROCE_BPF_ETHERNET_H

#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/udp.h>

#include <xroce/wire/headers.h>

#define IPV4_WITHOUT_OPTIONS 0x45
#define IPV4_DONT_FRAGMENT 0x4000
#define IPV4_FRAGMENT_MASK 0x3fff

#define VLAN_PRIORITY_SHIFT 13
#define VLAN_ID_MASK 0xfff

struct vlan_tag {
	__be16 control;
	__be16 type;
};

XR_INLINE void copy_mac(__u8 *to, const __u8 *from)
{
	__builtin_memcpy(__builtin_assume_aligned(to, 2), __builtin_assume_aligned(from, 2),
			 XR_MAC_LEN);
}

/* Zeroes what precedes an IPv4 header in the 40 bytes, which could else be taken for IPv6. */
XR_INLINE struct iphdr *ipv4_in_grh(struct xr_grh *grh)
{
	volatile xr_word_t *word = (void *)grh;

	word[0] = 0;
	word[1] = 0;
	word[2] = 0;
	return (void *)grh + XR_GRH_IPV4_OFFSET;
}

XR_INLINE __u16 fold_checksum(__u64 sum)
{
	sum = (sum & 0xffff) + (sum >> 16);
	sum = (sum & 0xffff) + (sum >> 16);
	sum = (sum & 0xffff) + (sum >> 16);
	return sum + (sum >> 16);
}

/* Zero for a header whose checksum is right. */
XR_INLINE __u16 ipv4_checksum(const __be32 word[5])
{
	return ~fold_checksum((__u64)word[0] + word[1] + word[2] + word[3] + word[4]);
}

#endif
