/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Programs that LD_PRELOAD does not reach. */
#ifndef XROCE_LOADER_PROGRAM_H
#define XROCE_LOADER_PROGRAM_H

/* Of the one that execvp() would run. Only a notice, since it may start others that are reached. */
void program_warn_if_unreached(const char *name);

#endif
