/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A link's rate in InfiniBand's terms: codes for the number of lanes and for their speed. */
#ifndef XROCE_RATE_H
#define XROCE_RATE_H

#include <xroce/wire/types.h>

struct xr_rate {
	__u32 mbps;
	__u8 width;
	__u8 speed;
	char name[10];
};

/* The least that is no slower, or else the fastest. */
XR_INLINE const struct xr_rate *xr_rate_of(__u32 mbps)
{
	static const struct xr_rate rates[] = {
		{ 2500, 1, 1, "1X SDR" },    { 5000, 1, 2, "1X DDR" },
		{ 10000, 1, 8, "1X FDR10" }, { 20000, 2, 2, "4X DDR" },
		{ 25000, 1, 32, "1X EDR" },  { 40000, 2, 8, "4X FDR10" },
		{ 50000, 1, 64, "1X HDR" },  { 100000, 2, 32, "4X EDR" },
		{ 200000, 2, 64, "4X HDR" }, { 400000, 2, 128, "4X NDR" },
	};
	unsigned int i = 0;

	while (i + 1 < XR_ARRAY_SIZE(rates) && rates[i].mbps < mbps)
		i++;
	return &rates[i];
}

#endif
