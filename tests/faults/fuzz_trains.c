// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Writes to a train tap on host 1 that lie in their virtio-net headers, doorbells and requests.
 * Only the payloads' CRCs are true, so that a watcher can hold every frame to its ICRC. A
 * connection's packets have rubbish for their BTHs, and the CRCs of what XDP must make of that.
 */
#include <sys/ioctl.h>

#include <isa-l/crc.h>
#include <linux/if_tun.h>
#include <linux/virtio_net.h>

#include <xroce/abi/train.h>

#include "raw.h"

#define PORT_MTU 1024
#define GSO_UDP_L4 5
#define UDP_CHECKSUM_OFFSET 6
#define LONGEST_VIRTIO_HEADER 64

struct fuzzer {
	struct raw raw;
	int tap;
	uint32_t qpn, victim, destination;
	uint32_t wire_ahs[2], other_ahs[2]; /* by framing; for loopback and a group */
	uint32_t connected_qpns[2]; /* by framing: RC and UC */
	unsigned long honest, built, refused;
};

/* One write. */
struct train {
	struct virtio_net_hdr virtio;
	int header_size, announced_size; /* of the virtio-net header */
	struct xr_doorbell doorbell;
	struct xr_request request;
	enum xr_framing framing;
	uint32_t length; /* of the frame */
};

static struct xr_request honest_request(const struct fuzzer *fuzzer, enum xr_framing framing)
{
	const bool ipv6 = framing == XR_FRAMING_IPV6;
	struct xr_request request = {
		fuzzer->qpn,
		fuzzer->wire_ahs[ipv6],
		fuzzer->destination,
		.qkey = FUZZ_QKEY,
		.length = random_below(one_in(2) ? XR_SHORT_PAYLOAD : PORT_MTU) + one_in(2),
		.flags = XR_HAS_CRC | (mrand48() & (XR_HAS_IMMEDIATE | XR_SOLICITED)),
	};

	if (one_in(2))
		return request;
	request.qpn = fuzzer->connected_qpns[ipv6];
	request.dest_qpn = fuzzer->victim;
	request.headers = sizeof(struct xr_bth) +
			  random_below(XR_TRANSPORT_BESIDE_PAYLOAD - sizeof(struct xr_bth) + 1);
	request.length += request.headers;
	request.flags |= XR_CONNECTED;
	return request;
}

static struct train honest_train(const struct fuzzer *fuzzer)
{
	static const int header_sizes[] = { sizeof(struct virtio_net_hdr), 12, 20, 24, 63 };
	const enum xr_framing framing = one_in(2) ? XR_FRAMING_IPV4 : XR_FRAMING_IPV6;
	const uint32_t headers = xr_train_header_length(framing);
	struct train train = {
		.header_size = PICK(header_sizes),
		.request = honest_request(fuzzer, framing),
		.framing = framing,
	};
	const uint32_t segment = xr_request_bytes(&train.request);
	const uint32_t most = XR_MIN(XR_BATCH, (XR_LONGEST_TRAIN - headers) / segment);
	const uint32_t count = 1 + random_below(one_in(2) ? 3 : most);
	const uint32_t first = random_below(XR_BATCH + 1 - count);

	train.announced_size = train.header_size;
	train.doorbell = (struct xr_doorbell){ XR_RING_VERSION, XR_DOORBELL_SEND, first,
					       .end = first + count };
	train.length = headers + count * segment;
	train.virtio = (struct virtio_net_hdr){
		VIRTIO_NET_HDR_F_NEEDS_CSUM, GSO_UDP_L4,	 headers, segment,
		headers - XR_UDP_HEADER_LEN, UDP_CHECKSUM_OFFSET
	};
	return train;
}

/* Most false values would not get past the tap, so these keep near the truth, or in the headers. */
static uint16_t false_value(uint16_t truth)
{
	const uint16_t values[] = { 0,
				    truth - 4 + random_below(9),
				    2 * truth,
				    truth / 2,
				    2 * random_below(XR_HEADER_ALLOWANCE / 2),
				    mrand48() };

	return PICK(values);
}

/* An address's place, for one, is also the sum of two wrong values. */
static void lie_about_checksum(struct virtio_net_hdr *virtio)
{
	if (!one_in(3))
		virtio->csum_start = false_value(virtio->csum_start);
	if (!one_in(3))
		virtio->csum_offset = false_value(virtio->csum_offset);
}

static void lie_in_header(struct train *train)
{
	struct virtio_net_hdr *virtio = &train->virtio;

	switch (random_below(7)) {
	case 0:
		virtio->flags = one_in(2) ? random_below(4) : random_below(256);
		break;
	case 1:
		virtio->gso_type = random_below(GSO_UDP_L4 + 1) | (one_in(4) ? mrand48() << 5 : 0);
		break;
	case 2:
		virtio->gso_size = false_value(virtio->gso_size);
		break;
	case 3:
		virtio->hdr_len = false_value(virtio->hdr_len);
		break;
	case 4:
		train->announced_size = sizeof(*virtio) + random_below(LONGEST_VIRTIO_HEADER);
		break;
	default:
		lie_about_checksum(virtio);
	}
}

static void lie_otherwise(const struct fuzzer *fuzzer, struct train *train)
{
	/* The end of the doorbell is where the kernel looks for the frame's type. */
	static const uint16_t types[] = { ETH_P_IP, ETH_P_IPV6, ETH_P_8021Q, ETH_P_8021AD };
	const __be16 type = htobe16(PICK(types));

	switch (random_below(9)) {
	case 0:
		train->request.qpn = one_in(2) ? fuzzer->victim : PICK(fuzzer->connected_qpns);
		break;
	case 1:
		/* The lowest handles are those of the programs that came first. */
		train->request.ah = one_in(2) ? random_below(8) : PICK(fuzzer->other_ahs);
		break;
	case 2:
		train->request.length = false_value(train->request.length) % (2 * PORT_MTU);
		break;
	case 3:
		train->request.flags = mrand48();
		break;
	case 4:
		train->length = false_value(train->length);
		break;
	case 5:
		random_fill((uint8_t *)&train->doorbell + random_below(sizeof(train->doorbell)), 1);
		break;
	case 6:
		train->request.headers = random_below(2 * XR_LONGEST_TRANSPORT);
		break;
	default:
		memcpy((uint8_t *)&train->doorbell + 2 * XR_MAC_LEN, &type, sizeof(type));
	}
}

static uint32_t crc_as_sent(const struct fuzzer *fuzzer, const struct xr_request *request,
			    const uint8_t *payload)
{
	const uint32_t padded = xr_padded(request->length), own = offsetof(struct xr_bth, psn);
	const bool is_rc = request->qpn == fuzzer->connected_qpns[0];
	const struct xr_bth bth = {
		.opcode =
			(is_rc ? XR_SERVICE_RC : XR_SERVICE_UC) | (payload[0] & XR_OPERATION_MASK),
		.flags = payload[1] & ~XR_BTH_VERSION_MASK,
	};

	if (!(request->flags & XR_CONNECTED) || padded < own)
		return ~crc32_gzip_refl(~0U, payload, padded);
	return ~crc32_gzip_refl(crc32_gzip_refl(~0U, (const uint8_t *)&bth, own), payload + own,
				padded - own);
}

/* XDP takes only payload, CRC and immediate from those after the first, so the rest is rubbish. */
static void write_requests(const struct fuzzer *fuzzer, const struct train *train,
			   const uint8_t *payload)
{
	const uint32_t crc = crc_as_sent(fuzzer, &train->request, payload);
	struct xr_send_ring *ring = fuzzer->raw.ring;

	memcpy(ring->payload, payload, xr_padded(train->request.length));
	for (uint32_t i = 0; i < XR_BATCH; i++) {
		struct xr_request *request = &ring->requests[i];

		*request = train->request;
		if (i != train->doorbell.first && one_in(4))
			random_fill(request, sizeof(*request));
		request->immediate = mrand48();
		request->payload_crc = crc;
		request->payload_line = 0;
	}
}

/* Returns XDP's answer, or zeros. */
static struct xr_doorbell_answer write_train(const struct fuzzer *fuzzer, const struct train *train)
{
	static uint8_t bytes[LONGEST_VIRTIO_HEADER + UINT16_MAX + 2 * XR_MAX_PAYLOAD];
	const struct xr_request *request = &train->request;
	uint8_t payload[2 * PORT_MTU] = {}, *frame = bytes + train->header_size;
	int nonblocking = one_in(2);

	random_fill(payload, request->length);
	/* A notice of congestion is the one opcode that XDP lets be. */
	if (request->length && (payload[0] == XR_OPCODE_CNP || one_in(2)))
		payload[0] = XR_OPCODE_SEND;
	write_requests(fuzzer, train, payload);
	random_fill(bytes, train->header_size + train->length);
	for (uint32_t at = xr_train_header_length(train->framing) + xr_request_prefix(request);
	     request->length > XR_SHORT_PAYLOAD && at < train->length;
	     at += xr_request_bytes(request))
		memcpy(frame + at, payload, request->length);
	memcpy(bytes, &train->virtio, sizeof(train->virtio));
	memcpy(frame, &train->doorbell, sizeof(train->doorbell));

	assert_ok(ioctl(fuzzer->tap, TUNSETVNETHDRSZ, &train->announced_size));
	assert_ok(ioctl(fuzzer->tap, FIONBIO, &nonblocking));
	fuzzer->raw.ring->answer = (struct xr_doorbell_answer){};
	(void)!write(fuzzer->tap, bytes, train->header_size + train->length);
	return fuzzer->raw.ring->answer;
}

static void expect_own(const struct fuzzer *fuzzer, const struct xr_request *request)
{
	const bool ipv6 = request->ah == fuzzer->wire_ahs[1];
	const bool connected = request->flags & XR_CONNECTED;

	assert_int_equal(request->ah, fuzzer->wire_ahs[ipv6]);
	assert_int_equal(request->qpn, connected ? fuzzer->connected_qpns[ipv6] : fuzzer->qpn);
	assert_in_range(request->length, 0, PORT_MTU + connected * XR_TRANSPORT_BESIDE_PAYLOAD);
}

static void play_round(struct fuzzer *fuzzer)
{
	struct train train = honest_train(fuzzer);
	const bool is_honest = one_in(8);
	struct xr_doorbell_answer answer;

	for (bool lies = !is_honest; lies; lies = one_in(3)) {
		if (one_in(3))
			lie_otherwise(fuzzer, &train);
		else
			lie_in_header(&train);
	}
	answer = write_train(fuzzer, &train);
	if (answer.wait_ns) {
		usleep(answer.wait_ns / 1000);
		return;
	}
	if (is_honest || answer.frames) {
		assert_int_equal(answer.frames, train.doorbell.end - train.doorbell.first);
		expect_own(fuzzer, &train.request);
	}
	fuzzer->honest += is_honest ? answer.frames : 0;
	fuzzer->built += answer.frames;
	fuzzer->refused += answer.heard && !answer.frames;
}

static uint32_t ipv6_ah(const struct raw *raw, const char *address)
{
	union xr_arguments arguments = { .av = raw_vector(address) };
	union ibv_gid gid = parse_gid(address);

	xr_av_set_grh(&arguments.av, &gid, 0, IPV6_GID_INDEX, 64, 0);
	return raw_call(raw->control, XR_CREATE_AH, arguments).result.ah.number;
}

/* Of the packets that XDP has built, at least the honest ones must reach the wire. */
void fuzz_trains(char **arguments)
{
	struct raw raw = raw_open();
	struct fuzzer fuzzer = {
		.raw = raw,
		.tap = raw_call(raw.control, XR_OPEN_TRAINS, (union xr_arguments){}).passed.fd[0],
		.qpn = raw_qp(&raw),
		.victim = number(arguments[1]),
		.destination = number(arguments[2]),
		.wire_ahs = { raw_ah(&raw, "10.0.0.2"), ipv6_ah(&raw, "fd00::2") },
		.other_ahs = { raw_ah(&raw, "10.0.0.1"), raw_ah(&raw, "239.9.9.9") },
	};

	for (int ipv6 = 0; ipv6 < 2; ipv6++)
		fuzzer.connected_qpns[ipv6] =
			raw_connected_qp(&raw, ipv6 ? XR_QP_UC : XR_QP_RC, fuzzer.wire_ahs[ipv6],
					 fuzzer.destination);
	for (uint32_t round = number(arguments[0]); round--;)
		play_round(&fuzzer);
	printf("qpn %u honest %lu built %lu\n", fuzzer.qpn, fuzzer.honest, fuzzer.built);
	assert_true(fuzzer.honest && fuzzer.refused);
}
