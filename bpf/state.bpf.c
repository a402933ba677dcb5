/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The shared maps alone. Loading this makes a port's state, which the programs then reuse. */
#include "state.bpf.h"
