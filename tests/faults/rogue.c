// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A user of host 1's xroce0 who breaks the rules, in one way for each mode. */
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <linux/bpf.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <linux/sockios.h>

#include "raw.h"

#define USER_CONNECTIONS (4 * XR_USER_CONTEXTS)
#define PAYLOAD 1024

static const union xr_arguments no_arguments;
static const struct xr_doorbell empty_doorbell = { .version = XR_RING_VERSION };

static unsigned int count_until_refused(int control, enum xr_operation operation,
					union xr_arguments arguments)
{
	unsigned int count = 0;
	int error;

	while (!(error = raw_try(control, operation, arguments)))
		count++;
	assert_int_equal(error, ENOMEM);
	return count;
}

/* Returns the last one. */
static int hold_connections(unsigned int count)
{
	int control = -1;

	while (count--) {
		control = raw_connect();
		assert_ok(raw_try(control, XR_QUERY_PORT, no_arguments));
	}
	assert_int_equal(raw_try(raw_connect(), XR_QUERY_PORT, no_arguments), ENOMEM);
	return control;
}

static void hoard(char **arguments)
{
	union xr_arguments member = {};
	struct raw raw = raw_open();

	memcpy(&member.membership.gid, parse_gid(arguments[0]).raw, sizeof(union xr_gid));
	for (int count = 0; count <= XR_USER_GROUP_MEMBERS; count++) {
		member.membership.qpn = raw_qp(&raw);
		assert_int_equal(raw_try(raw.control, XR_ATTACH, member),
				 count < XR_USER_GROUP_MEMBERS ? 0 : ENOMEM);
	}
	assert_int_equal(count_until_refused(raw.control, XR_CREATE_QP, no_arguments),
			 XR_USER_QPS - XR_USER_GROUP_MEMBERS - 1);
	hold_connections(USER_CONNECTIONS - 1);
	await_cue("full");
}

/* Each ring replaces the last, which the service then no longer has. */
static void keep_rings(char **arguments __attribute__((unused)))
{
	const uint32_t blocks = XR_CONTEXT_RING_BLOCKS, quota = XR_USER_RING_BLOCKS / blocks;
	struct raw raw = raw_open();
	struct xr_block *first = raw_receive_ring(&raw, blocks);
	uint32_t count = 1;

	while (count < 2 * quota && raw_receive_ring(&raw, blocks))
		count++;
	assert_in_range(count, quota, quota + quota / 8);
	await_cue("full");
	raw = raw_open();
	assert_null(raw_receive_ring(&raw, blocks));
	munmap(first, blocks * sizeof(*first));
	eventually(raw_receive_ring(&raw, blocks));
}

static int send_request(int control, enum xr_operation operation,
			const struct xr_descriptors *given)
{
	struct xr_control_request request = { XR_CONTROL_VERSION,
					      operation,
					      { .number = XR_REPORT_PKEYS } };

	return xr_send(control, &(struct iovec){ &request, sizeof(request) }, 1, given);
}

static void never_read(char **arguments __attribute__((unused)))
{
	for (int count = 0; count < USER_CONNECTIONS; count++) {
		int control = raw_connect(), unread;

		assert_ok(send_request(control, XR_REPORT, NULL));
		eventually(send_request(control, XR_REPORT, NULL) == -EPIPE);
		assert_ok(ioctl(control, FIONREAD, &unread));
		assert_int_equal(unread, sizeof(struct xr_control_reply));
	}
	assert_int_equal(raw_try(raw_connect(), XR_QUERY_PORT, no_arguments), ENOMEM);
	await_cue("full");
}

/* A TCP connection over lo whose last close() waits for a peer that never reads. */
static int lingering_socket(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0), fd = socket(AF_INET, SOCK_STREAM, 0);
	const struct linger hour = { .l_onoff = 1, .l_linger = 3600 };
	socklen_t size = sizeof(address);
	static const char data[1 << 16];

	assert_ok(bind(listener, (void *)&address, size) || listen(listener, 1) ||
		  getsockname(listener, (void *)&address, &size) ||
		  connect(fd, (void *)&address, size) ||
		  setsockopt(fd, SOL_SOCKET, SO_LINGER, &hour, sizeof(hour)));
	while (send(fd, data, sizeof(data), MSG_DONTWAIT) > 0)
		;
	return fd;
}

static void send_lingering(int control)
{
	struct xr_descriptors given = { { lingering_socket() }, 1 };

	assert_ok(send_request(control, XR_QUERY_PORT, &given));
	xr_descriptors_close(&given);
}

/* The test stops the service meanwhile, so that the last close is the service's. */
static void linger(char **arguments __attribute__((unused)))
{
	int admitted = hold_connections(USER_CONNECTIONS);

	await_cue("full");
	send_lingering(admitted);
	send_lingering(raw_connect());
	await_cue("sent");
}

static void squat(char **arguments __attribute__((unused)))
{
	int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	struct sockaddr_un address;
	socklen_t length = xr_control_address(0, &address);

	eventually(!bind(listener, (void *)&address, length));
	assert_ok(listen(listener, SOMAXCONN));
	puts("listening");
	for (;;) {
		int fd = accept(listener, NULL, NULL);

		puts(recv(fd, &(char){ 0 }, 1, 0) > 0 ? "was asked" : "was shunned");
		close(fd);
	}
}

static int bpf_on(enum bpf_cmd command, uint32_t fd)
{
	return (int)syscall(SYS_bpf, command, &fd, sizeof(fd));
}

static void keep_tap(char **arguments __attribute__((unused)))
{
	struct ifreq request = { .ifr_flags = IFF_ATTACH_QUEUE };
	struct raw raw = raw_open();
	int tap = raw.passed.fd[XR_FD_TAP];

	raw_qp(&raw);
	assert_true(raw_ring(&raw, empty_doorbell, sizeof(empty_doorbell)).heard);
	assert_int_equal(ioctl(tap, TUNSETQUEUE, &request), -1);
	assert_ok(ioctl(tap, TUNSETPERSIST, 1));
	assert_ok(ioctl(tap, TUNSETOWNER, getuid()));
	/* Without XDP, what it writes reaches the stack of the taps' namespace. */
	assert_ok(bpf_on(BPF_LINK_DETACH, raw.passed.fd[XR_FD_LINK]));
	assert_false(raw_ring(&raw, empty_doorbell, sizeof(empty_doorbell)).heard);
	munmap(raw.ring, sizeof(*raw.ring));
	assert_ok(bpf_on(BPF_MAP_FREEZE, raw.passed.fd[XR_FD_SEND_RING]));

	close(raw.control);
	eventually(ioctl(tap, TUNGETIFF, &request) && errno == EBADFD);
	await_cue("deleted");
}

static bool open_at_index(struct raw *raw, uint32_t index)
{
	*raw = raw_open();
	if (raw->claim.context != index)
		close(raw->control);
	return raw->claim.context == index;
}

/* Keeps the tap of a dead service, and rings it once its index has gone to a new context. */
static void outlive(char **arguments __attribute__((unused)))
{
	struct raw old = raw_open(), next;
	union xr_arguments claim = { .claim = old.claim };
	int control;

	await_cue("open");
	assert_true(raw_ring(&old, empty_doorbell, sizeof(empty_doorbell)).heard);
	control = raw_connect();
	claim.claim.secret[0] ^= 1;
	assert_int_equal(raw_try(control, XR_RESUME, claim), ENOENT);
	claim.claim.secret[0] ^= 1;
	assert_ok(raw_try(control, XR_RESUME, claim));
	assert_int_equal(raw_try(raw_connect(), XR_RESUME, claim), ENOENT);

	close(control);
	eventually(open_at_index(&next, old.claim.context));
	old.ring = next.ring;
	assert_false(raw_ring(&old, empty_doorbell, sizeof(empty_doorbell)).heard);
	assert_true(raw_ring(&next, empty_doorbell, sizeof(empty_doorbell)).heard);
}

static bool sends_through(const struct raw *raw, uint32_t qpn, uint32_t ah)
{
	raw->ring->requests[0] = (struct xr_request){ qpn, ah, XR_FIRST_QPN, .length = 1 };
	assert_true(raw_ring(raw, (struct xr_doorbell){ XR_RING_VERSION, .end = 1 },
			     xr_doorbell_length(1))
			    .heard);
	return raw->ring->requests[0].status == XR_SEND_DONE;
}

static int resume(const struct raw *raw)
{
	int control = raw_connect();

	assert_ok(raw_try(control, XR_RESUME, (union xr_arguments){ .claim = raw->claim }));
	return control;
}

/* The test upgrades at the cue. The parent's index then goes to a stranger. */
static void outlive_parent(char **arguments __attribute__((unused)))
{
	struct raw parent = raw_open(), stranger = raw_open(), lane, other;
	uint32_t ah = raw_ah(&parent, "10.0.0.1"), qpn;
	struct xr_context_claim guess = parent.claim;

	guess.secret[0] ^= 1;
	assert_int_equal(raw_open_lane(&lane, guess), ENOENT);
	assert_ok(raw_open_lane(&lane, parent.claim));
	assert_int_equal(raw_open_lane(&other, lane.claim), EINVAL);
	qpn = raw_qp(&lane);
	assert_true(sends_through(&lane, qpn, ah));
	assert_true(sends_through(&lane, qpn, raw_ah(&lane, "10.0.0.1")));
	assert_false(sends_through(&lane, qpn, raw_ah(&stranger, "10.0.0.1")));
	assert_false(sends_through(&lane, raw_qp(&parent), ah));
	assert_false(sends_through(&parent, raw_qp(&parent), raw_ah(&lane, "10.0.0.1")));
	assert_int_equal(raw_try(lane.control, XR_DESTROY_AH, (union xr_arguments){ .number = ah }),
			 EINVAL);

	await_cue("open");
	assert_true(sends_through(&lane, qpn, ah));
	resume(&lane);
	assert_int_equal(raw_open_lane(&other, lane.claim), EINVAL);
	close(resume(&parent));
	eventually(open_at_index(&stranger, parent.claim.context));
	assert_false(sends_through(&lane, qpn, raw_ah(&stranger, "10.0.0.1")));
}

static unsigned int open_lanes(struct raw parent)
{
	unsigned int count = 0;
	struct raw lane;
	int error;

	while (!(error = raw_open_lane(&lane, parent.claim))) {
		xr_descriptors_close(&lane.passed);
		count++;
	}
	assert_int_equal(error, ENOMEM);
	xr_descriptors_close(&parent.passed);
	return count;
}

/* Takes lanes before its other contexts, or after them, when the port is too full for any. */
static void hoard_lanes(char **arguments)
{
	unsigned int before = number(arguments[0]), lanes = 0;

	for (unsigned int count = 0; count < XR_USER_CONTEXTS; count++) {
		struct raw raw = raw_open();
		unsigned int granted;

		if (count < before) {
			xr_descriptors_close(&raw.passed);
			continue;
		}
		granted = open_lanes(raw);
		assert_in_range(granted, 0, XR_CONTEXT_LANES - 1);
		lanes += granted;
	}
	printf("%u lanes\n", lanes);
	await_cue("full");
}

static bool has_been_read(int control)
{
	int bytes;

	return !ioctl(control, SIOCOUTQ, &bytes) && !bytes;
}

/* As root. Ends the service. */
static void dead_host(char **arguments)
{
	struct xr_call lookup = { .operation = XR_CREATE_AH,
				  .arguments.av = raw_vector(arguments[0]) };
	struct raw raw = raw_open();
	int successor = raw_connect();

	assert_int_equal(raw_try(raw.control, XR_TRY_CREATE_AH, lookup.arguments), EINPROGRESS);
	assert_int_equal(raw_try(raw.control, XR_CREATE_AH, lookup.arguments), EHOSTUNREACH);

	assert_ok(xr_call_begin(raw.control, &lookup));
	eventually(has_been_read(raw.control));
	assert_int_equal(raw_try(successor, XR_UNLOAD, no_arguments), EBUSY);
	assert_ok(raw_try(successor, XR_HAND_OVER, no_arguments));
	close(successor);
	assert_int_equal(xr_call_end(raw.control, &lookup), -ECONNRESET);
}

/* Rings full batches for the wire as fast as it can, whatever XDP answers. */
static void flood(char **arguments)
{
	struct xr_doorbell doorbell = { XR_RING_VERSION, XR_DOORBELL_SEND_GENERIC,
					.end = XR_FAN_OUT };
	struct raw raw = raw_open();
	struct xr_request request = { raw_qp(&raw), raw_ah(&raw, "10.0.0.2"), XR_FIRST_QPN,
				      .length = PAYLOAD, .flags = XR_HAS_CRC };
	unsigned long held = 0, sent = 0;

	for (uint32_t round = number(arguments[0]); round--;) {
		for (int i = 0; i < XR_FAN_OUT; i++)
			raw.ring->requests[i] = request;
		held += !!raw_ring(&raw, doorbell, xr_doorbell_length(PAYLOAD)).wait_ns;
		for (int i = 0; i < XR_FAN_OUT; i++)
			sent += raw.ring->requests[i].status == XR_SEND_DONE;
	}
	printf("sent %lu held %lu\n", sent, held);
}

const struct mode modes[] = {
	{ "fuzz-rings", fuzz_rings, 4, "ROUNDS VICTIM-QPN LOCAL-QPN REMOTE-QPN" },
	{ "fuzz-trains", fuzz_trains, 3, "ROUNDS VICTIM-QPN REMOTE-QPN" },
	{ "fuzz-references", fuzz_references, 1, "ROUNDS" },
	{ "fuzz-control", fuzz_control, 2, "ROUNDS VICTIM-QPN" },
	{ "hoard", hoard, 1, "GROUP" },
	{ "hoard-lanes", hoard_lanes, 1, "CONTEXTS-WITHOUT" },
	{ "dead-host", dead_host, 1, "ADDRESS" },
	{ "flood", flood, 1, "DOORBELLS" },
	{ "keep-rings", .run = keep_rings },
	{ "never-read", .run = never_read },
	{ "linger", .run = linger },
	{ "squat", .run = squat },
	{ "keep-tap", .run = keep_tap },
	{ "outlive", .run = outlive },
	{ "outlive-parent", .run = outlive_parent },
	{ 0 },
};
