/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A request as the operation that serves it sees it. */
#ifndef XROCE_LOADER_REQUEST_H
#define XROCE_LOADER_REQUEST_H

#include <fcntl.h>

#include <xroce/abi/transport.h>

#include "service/service.h"

struct client {
	struct service *service;
	int socket;
	struct ucred peer;
	struct user *user;
	__u32 context; /* 0 for none */
	bool capturing;
	bool ends_service; /* when it closes */
};

/* One request and its reply. */
struct exchange {
	union xr_arguments arguments;
	union {
		struct xr_mad mad;
		struct xr_attachment attachment;
	};
	struct xr_descriptors given;
	union xr_arguments result;
	struct xr_descriptors passed; /* closed once sent */
	struct xr_port_info *info; /* freed once sent */
};

/* Runs with the lock held, and returns 0 or a negative errno. */
typedef int operation_t(struct service *service, struct client *client, struct exchange *exchange);

XR_INLINE void pass(struct exchange *exchange, int fd)
{
	exchange->passed.fd[exchange->passed.count++] = fd;
}

XR_INLINE int pass_copy(struct exchange *exchange, int fd)
{
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	pass(exchange, fd);
	return 0;
}

#endif
