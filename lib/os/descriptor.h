/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* File descriptors: closing, writing under a lock, and sleeping as a read() would. */
#ifndef XROCE_LIB_OS_DESCRIPTOR_H
#define XROCE_LIB_OS_DESCRIPTOR_H

#include <poll.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "os/util.h"

/* Unlike write() and writev(), no points at which a thread could be cancelled with a lock held. */
XR_INLINE long write_uncancelled(int fd, const void *data, size_t length)
{
	return syscall(SYS_write, fd, data, length);
}

XR_INLINE long writev_uncancelled(int fd, const struct iovec *parts, int count)
{
	return syscall(SYS_writev, fd, parts, count);
}

void close_if_open(int *fd);

/* EAGAIN if the program has made the descriptor non-blocking. */
int check_may_sleep(int fd);

/* A cancellation point. Returns 0 when it is worth looking again. */
int sleep_on(struct pollfd *fds, size_t count);

#endif
