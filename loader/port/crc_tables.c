/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <isa-l/crc.h>

#include "port/crc_tables.h"

/* The polynomial 1, with its lowest power in the highest bit. */
#define REFLECTED_ONE 0x80000000U

static __u32 run_register(__u32 crc, const __u8 *bytes, size_t length)
{
	return ~crc32_gzip_refl(~crc, bytes, length);
}

void crc_tables_fill(struct xr_crc_tables *tables)
{
	static const __u8 zeroes[4];
	__u32 power = REFLECTED_ONE;

	for (unsigned int byte = 0; byte < XR_ARRAY_SIZE(tables->byte[0]); byte++) {
		const __u8 bytes[XR_ARRAY_SIZE(tables->byte)] = { byte };

		for (size_t after = 0; after < sizeof(bytes); after++)
			tables->byte[after][byte] = run_register(0, bytes, after + 1);
	}
	for (size_t words = 0; words < XR_ARRAY_SIZE(tables->zero_words); words++) {
		tables->zero_words[words] = power;
		power = run_register(power, zeroes, sizeof(zeroes));
	}
}
