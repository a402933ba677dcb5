/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Every counter and drop reason. The lists give the map's fields, the JSON names and the help. */
#ifndef XROCE_COUNTERS_H
#define XROCE_COUNTERS_H

#include <xroce/wire/types.h>

#define XR_TRAFFIC_COUNTERS(X)                                                                     \
	X(tx_messages, "Messages handed to the NIC")                                               \
	X(tx_bytes, "Payload bytes handed to the NIC")                                             \
	X(rx_messages, "Messages from the NIC handed to a program")                                \
	X(rx_bytes, "Payload bytes from the NIC handed to a program")                              \
	X(loopback_messages, "Messages from this port handed to a program")                        \
	X(loopback_bytes, "Payload bytes from this port handed to a program")                      \
	X(rx_cnps, "Congestion notifications received")                                            \
	X(doorbells, "Batches of send requests")                                                   \
	X(paced_doorbells, "Batches held back to the link's rate")                                 \
	X(capture_lost, "Packets that a capture had no room for")                                  \
	X(rx_passed, "RoCE packets for the port's addresses that were left to the kernel")         \
	X(tx_trains, "Runs of messages handed to the NIC in one piece")                            \
	X(rx_trains, "Runs of packets that came from the NIC in one piece")

#define XR_DROP_REASONS(X)                                                                         \
	X(malformed, "A length or the IPv4 header checksum is wrong")                              \
	X(bad_opcode, "The opcode is not for this type of queue pair")                             \
	X(bad_version, "The transport version is not 0")                                           \
	X(no_qp, "No such queue pair, or no member of the group")                                  \
	X(qp_state, "The queue pair is not ready to receive")                                      \
	X(bad_pkey, "The P_Key does not match")                                                    \
	X(bad_qkey, "The Q_Key does not match")                                                    \
	X(bad_icrc, "The packet is corrupt")                                                       \
	X(too_long, "The payload is longer than the port's MTU")                                   \
	X(no_receive, "No receive was posted")                                                     \
	X(short_buffer, "The posted receive is too small")                                         \
	X(ring_full, "The program has left too much unpolled")                                     \
	X(tx_bad_request, "A send names a queue pair or handle that it may not use")               \
	X(tx_too_long, "A send is longer than the port's MTU")                                     \
	X(tx_no_source, "The handle's source address is gone")                                     \
	X(tx_no_route, "The destination has no route, or its LID is not this port's")              \
	X(tx_link_down, "The link is down or refused the frame")                                   \
	X(bad_doorbell, "A program wrote something else than a doorbell")                          \
	X(tx_nic_refused, "The driver did not take the frame, as when its ring is full")           \
	X(wrong_peer, "The queue pair is connected to another")

/* What the library's connected transports report. */
#define XR_CONNECTION_EVENTS(X)                                                                    \
	X(retransmissions, "Packets sent again")                                                   \
	X(probes, "Times that a peer which had fallen silent was asked what it has")               \
	X(timeouts, "Waits for an acknowledgement that ran out")                                   \
	X(retries_exceeded, "Queue pairs that gave up on their peer")                              \
	X(rnr_waits, "Waits because the peer had no receive posted")                               \
	X(rnr_naks_sent, "Messages that found no receive posted")                                  \
	X(naks_received, "Reports from the peer of a lost packet")                                 \
	X(naks_sent, "Lost packets reported to the peer")                                          \
	X(duplicates, "Packets that had come before")                                              \
	X(out_of_sequence, "Packets dropped because an earlier one was missing")                   \
	X(requests_refused, "The peer's requests that broke the rules or lacked a right")          \
	X(cnps_sent, "Congestion notifications sent")

#define XR_COUNTER_FIELD(name, help) __u64 name;
#define XR_DROP_ENUMERATOR(name, help) XR_DROP_##name,

enum xr_drop {
	XR_NO_DROP = -1,
	XR_DROP_REASONS(XR_DROP_ENUMERATOR) XR_DROP_COUNT
};

struct xr_traffic {
	XR_TRAFFIC_COUNTERS(XR_COUNTER_FIELD)
	__u64 spare[3];
};

/* Laid out as an array indexed by enum xr_drop. The spares let later releases add reasons. */
struct xr_drops {
	XR_DROP_REASONS(XR_COUNTER_FIELD)
	__u64 spare[24 - XR_DROP_COUNT];
};

#define XR_EVENT_ENUMERATOR(name, help) XR_EVENT_##name,

enum xr_event {
	XR_CONNECTION_EVENTS(XR_EVENT_ENUMERATOR) XR_EVENT_COUNT
};

/* Indexed by enum xr_event, as the drops are by theirs. */
struct xr_events {
	XR_CONNECTION_EVENTS(XR_COUNTER_FIELD)
	__u64 spare[16 - XR_EVENT_COUNT];
};

struct xr_counters {
	struct xr_traffic traffic;
	struct xr_drops drops;
};

#endif
