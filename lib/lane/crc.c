// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lane/crc.h"
#include "os/library.h"

void *_Atomic isal_crc32;

int crc_load(void)
{
	static const struct library isal = { "libisal.so.2", "libisal2" };

	isal_crc32 = CACHED(library_find(&isal, "crc32_gzip_refl"));
	if (isal_crc32)
		return 0;
	library_explain(&isal);
	return ELIBACC;
}
