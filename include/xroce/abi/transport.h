/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Control messages on their socket, for the library, the command and the service alike. */
#ifndef XROCE_TRANSPORT_H
#define XROCE_TRANSPORT_H

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include <xroce/abi/control.h>

#define XR_VOUCH_SECONDS 5

struct xr_descriptors {
	int fd[XR_MAX_DESCRIPTORS];
	unsigned int count;
};

union xr_descriptor_message {
	struct cmsghdr header;
	char space[CMSG_SPACE(XR_MAX_DESCRIPTORS * sizeof(int))];
};

XR_INLINE void xr_descriptors_close(struct xr_descriptors *descriptors)
{
	while (descriptors->count)
		close(descriptors->fd[--descriptors->count]);
}

XR_INLINE socklen_t xr_control_address(unsigned int device, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "xroce/%u", device);
}

XR_INLINE int xr_send(int fd, struct iovec *parts, size_t count,
		      const struct xr_descriptors *passed)
{
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = count };
	union xr_descriptor_message control = { .space = { 0 } };

	if (passed && passed->count) {
		size_t size = passed->count * sizeof(int);

		control.header.cmsg_len = CMSG_LEN(size);
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), passed->fd, size);
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(size);
	}
	return TEMP_FAILURE_RETRY(sendmsg(fd, &message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

/* A signal starts the socket's timeout afresh, so under a periodic one it would never pass. */
XR_INLINE ssize_t xr_recvmsg(int fd, struct msghdr *message, int flags)
{
	struct timespec began = { 0 }, now;
	struct timeval timeout = { 0 };
	socklen_t size = sizeof(timeout);
	ssize_t length;

	clock_gettime(CLOCK_MONOTONIC, &began);
	while ((length = recvmsg(fd, message, flags)) < 0 && errno == EINTR) {
		getsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, &size);
		clock_gettime(CLOCK_MONOTONIC, &now);
		if ((timeout.tv_sec || timeout.tv_usec) &&
		    now.tv_sec - began.tv_sec > timeout.tv_sec + 1)
			flags |= MSG_DONTWAIT;
	}
	return length;
}

/* Returns the message's whole length, even if it did not fit, or a negative errno. */
XR_INLINE ssize_t xr_receive_with(int flags, int fd, struct iovec *parts, size_t count,
				  struct xr_descriptors *passed)
{
	union xr_descriptor_message control;
	struct msghdr message = {
		.msg_iov = parts,
		.msg_iovlen = count,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t length = xr_recvmsg(fd, &message, flags | MSG_CMSG_CLOEXEC | MSG_TRUNC);

	passed->count = 0;
	if (length < 0)
		return -errno;
	if (message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS) {
		passed->count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(passed->fd, CMSG_DATA(&control.header), passed->count * sizeof(int));
	}
	if (length && !(message.msg_flags & MSG_CTRUNC))
		return length;
	xr_descriptors_close(passed);
	return length ? -EMFILE : -ECONNRESET;
}

XR_INLINE ssize_t xr_receive(int fd, struct iovec *parts, size_t count,
			     struct xr_descriptors *passed)
{
	return xr_receive_with(0, fd, parts, count, passed);
}

struct xr_call {
	enum xr_operation operation;
	union xr_arguments arguments;
	struct xr_descriptors given;
	struct xr_attachment *attachment;
	struct xr_mad *mad; /* in its place */
	bool keeps_reply; /* unread, for xr_call_end() to try again, if its descriptors do not fit
			   */

	union xr_arguments result;
	struct xr_descriptors passed; /* the caller's to close */
	bool answered; /* tells the service's -EAGAIN from a timeout */
	bool descriptors_lost; /* it succeeded, but this process had no room for them: -EMFILE */
	struct xr_port_info *info; /* where XR_QUERY_PORT's answer goes */
};

XR_INLINE int xr_call_begin(int fd, const struct xr_call *call)
{
	struct xr_control_request request = { XR_CONTROL_VERSION, call->operation,
					      call->arguments };
	struct iovec parts[] = { { &request, sizeof(request) },
				 { call->attachment, sizeof(*call->attachment) } };
	int error;

	if (call->mad)
		parts[1] = (struct iovec){ call->mad, sizeof(*call->mad) };
	error = xr_send(fd, parts, parts[1].iov_base ? 2 : 1, &call->given);
	/* A service that turns a connection away says why before it closes. */
	return error == -EPIPE ? 0 : error;
}

XR_INLINE int xr_call_end(int fd, struct xr_call *call)
{
	struct xr_control_reply reply = { 0 };
	struct iovec parts[] = { { &reply, sizeof(reply) }, { call->info, sizeof(*call->info) } };
	const int flags = call->keeps_reply ? MSG_PEEK : 0, count = call->info ? 2 : 1;
	ssize_t length = xr_receive_with(flags, fd, parts, count, &call->passed);

	/* If the service closed without reading the request, the kernel reports that first. */
	if (length == -ECONNRESET)
		length = xr_receive_with(flags, fd, parts, count, &call->passed);
	if (length > 0 && call->keeps_reply)
		recv(fd, NULL, 0, MSG_DONTWAIT);
	call->answered = length > 0;
	call->descriptors_lost = length == -EMFILE;
	call->result = reply.result;
	if (length < 0)
		return (int)length;
	return length < (ssize_t)sizeof(reply) ? -EPROTO : -(int)reply.error;
}

/*
 * Returns 0 or a negative errno: the service's, -ECONNRESET if it is gone, or -EAGAIN if the
 * connection's timeout has passed.
 */
XR_INLINE int xr_call(int fd, struct xr_call *call)
{
	return xr_call_begin(fd, call) ?: xr_call_end(fd, call);
}

/* What the host's root is called in this user namespace. It owns the kernel's own files. */
XR_INLINE uid_t xr_root_uid(uid_t without_proc)
{
	struct stat file;

	return lstat("/proc/self", &file) ? without_proc : file.st_uid;
}

/*
 * A user namespace gives root the name that it gives all strangers. So the peer has to do to this
 * very socket what takes the host's CAP_NET_ADMIN. An impostor cannot have a true service do it, as
 * that first looks at who the socket's peer is. -ENOKEY if the service is too old for this.
 */
XR_INLINE int xr_demand_proof(int fd)
{
	const struct timeval timeout = { .tv_sec = XR_VOUCH_SECONDS };
	struct xr_call call = { .operation = XR_VOUCH, .given = { { fd }, 1 } };
	socklen_t size = sizeof(int);
	int error, proven = 0;

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	error = xr_call(fd, &call);
	xr_descriptors_close(&call.passed);
	if (error)
		return error == -EOPNOTSUPP ? -ENOKEY : error;
	getsockopt(fd, SOL_SOCKET, SO_DEBUG, &proven, &size);
	return proven ? 0 : -EPERM;
}

/* Anyone can bind an abstract address, so a peer that is not the host's root gives -EPERM. */
XR_INLINE int xr_connect(unsigned int device, struct ucred *service)
{
	/* Without blocking: an impostor need never accept. */
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address;
	socklen_t length = xr_control_address(device, &address);
	socklen_t size = sizeof(*service);
	int blocking = 0, error;

	if (fd < 0)
		return -errno;
	if (connect(fd, (struct sockaddr *)&address, length) || ioctl(fd, FIONBIO, &blocking) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, service, &size))
		error = -errno;
	else if (service->uid != xr_root_uid(service->uid))
		error = -EPERM;
	else
		error = service->uid ? xr_demand_proof(fd) : 0;
	if (!error)
		return fd;
	close(fd);
	return error;
}

/* Connects and makes a first call. Returns the connection, which keeps the timeout, or an errno. */
XR_INLINE int xr_dial(unsigned int device, struct xr_call *call, unsigned int timeout_ms)
{
	const struct timeval timeout = { timeout_ms / 1000, timeout_ms % 1000 * 1000 };
	int error = -ECONNRESET;

	/* A service that hands over drops its connections, and its successor answers. */
	for (int attempt = 0; attempt < 2 && error == -ECONNRESET; attempt++) {
		struct ucred service;
		int fd = xr_connect(device, &service);

		if (fd < 0) {
			error = fd;
			continue;
		}
		setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
		error = xr_call(fd, call);
		if (!error)
			return fd;
		close(fd);
	}
	return error;
}

/* One call on a connection of its own. */
XR_INLINE int xr_ask(unsigned int device, struct xr_call *call, unsigned int timeout_ms)
{
	int fd = xr_dial(device, call, timeout_ms);

	if (fd >= 0)
		close(fd);
	return XR_MIN(fd, 0);
}

#endif
