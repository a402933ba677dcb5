// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <xroce/abi/transport.h>

#include "control/discovery.h"
#include "os/thread.h"

/* A service that is stopped must not hang every program that lists devices. */
#define QUERY_TIMEOUT_MS 5000

int device_query(unsigned int number, struct xr_port_info *info)
{
	struct xr_call call = { .operation = XR_QUERY_PORT, .info = info };
	NO_CANCEL;
	int error = -xr_ask(number, &call, QUERY_TIMEOUT_MS);

	return error == EAGAIN ? ETIMEDOUT : error;
}

int device_open_sysfs(unsigned int number, bool others_too)
{
	struct xr_call call = { .operation = XR_OPEN_SYSFS, .arguments.number = others_too };
	NO_CANCEL;
	int error = xr_ask(number, &call, QUERY_TIMEOUT_MS);

	return error ?: call.passed.count ? call.passed.fd[0] : -EPROTO;
}
