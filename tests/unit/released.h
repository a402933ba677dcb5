/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The layouts that releases have shipped, and that loaded ports and running programs hold. A
 * release adds what is new in it. No line ever changes.
 */
#ifndef TESTS_RELEASED_H
#define TESTS_RELEASED_H

#include <xroce/abi/control.h>
#include <xroce/abi/ring.h>

#define VALUE(value, released)                                                                     \
	_Static_assert((value) == (released), #value " differs from a release")
#define SIZE(type, size) VALUE(sizeof(struct type), size)
#define FIELD(type, field, offset, size)                                                           \
	VALUE(offsetof(struct type, field), offset);                                               \
	VALUE(sizeof(((struct type *)0)->field), size)

/* 0.1.0 */

SIZE(xr_port_header, 24);
FIELD(xr_port_header, version, 0, 4);
FIELD(xr_port_header, device, 4, 4);
FIELD(xr_port_header, netns_cookie, 8, 8);
FIELD(xr_port_header, ifindex, 16, 4);
FIELD(xr_port_header, unloaded, 20, 4);

SIZE(xr_port_config, 32);
FIELD(xr_port_config, rate_mbps, 0, 8);
FIELD(xr_port_config, mode, 8, 4);
FIELD(xr_port_config, group, 12, 4);
FIELD(xr_port_config, lid, 16, 2);
FIELD(xr_port_config, lmc, 18, 1);
FIELD(xr_port_config, infiniband, 19, 1);
FIELD(xr_port_config, roce_v1, 20, 1);
FIELD(xr_port_config, answer_pings, 21, 1);

SIZE(xr_port, 320);
FIELD(xr_port, header, 0, 24);
FIELD(xr_port, config, 24, 32);
FIELD(xr_port, map_ids, 56, 96);
FIELD(xr_port, receive_prog_id, 152, 4);
FIELD(xr_port, taps_made, 156, 4);
FIELD(xr_port, last_context, 160, 4);
FIELD(xr_port, receive_mode, 164, 4);
FIELD(xr_port, link_changes, 168, 4);
FIELD(xr_port, pkey_changes, 172, 4);
FIELD(xr_port, mtu, 192, 4);
FIELD(xr_port, gid_changes, 196, 4);
FIELD(xr_port, active_slave, 200, 4);
FIELD(xr_port, picoseconds_per_byte, 204, 4);
FIELD(xr_port, send_mode, 208, 4);
FIELD(xr_port, generic_fan_out, 212, 1);
FIELD(xr_port, link_up, 213, 1);
FIELD(xr_port, capturing, 214, 1);
FIELD(xr_port, swapping, 215, 1);
FIELD(xr_port, pkeys, 216, 32);
FIELD(xr_port, link_free_at, 256, 8);

SIZE(xr_gid_entry, 48);
FIELD(xr_gid_entry, gid, 0, 16);
FIELD(xr_gid_entry, smac, 16, 6);
FIELD(xr_gid_entry, vlan, 22, 2);
FIELD(xr_gid_entry, ifindex, 24, 4);
FIELD(xr_gid_entry, type, 28, 4);
FIELD(xr_gid_entry, hw_context, 32, 16);

SIZE(xr_address, 32);
FIELD(xr_address, gid, 0, 16);
FIELD(xr_address, mac, 16, 6);
FIELD(xr_address, vlan, 22, 2);
FIELD(xr_address, type, 24, 4);

SIZE(xr_av, 40);
FIELD(xr_av, dgid, 0, 16);
FIELD(xr_av, dmac, 16, 6);
FIELD(xr_av, dlid, 22, 2);
FIELD(xr_av, hop_limit, 28, 1);
FIELD(xr_av, sgid_index, 29, 1);
FIELD(xr_av, static_rate, 30, 1);
FIELD(xr_av, path_bits, 31, 1);
FIELD(xr_av, port, 32, 1);
FIELD(xr_av, flags, 33, 1);

SIZE(xr_ah, 64);
FIELD(xr_ah, av, 0, 40);
FIELD(xr_ah, source_id, 40, 8);
FIELD(xr_ah, context, 48, 4);
FIELD(xr_ah, route, 52, 4);
FIELD(xr_ah, path_hop_limit, 56, 1);

SIZE(xr_qp, 384);
FIELD(xr_qp, qpn, 0, 4);
FIELD(xr_qp, context, 4, 4);
FIELD(xr_qp, state, 8, 4);
FIELD(xr_qp, qkey, 12, 4);
FIELD(xr_qp, pkey, 16, 2);
FIELD(xr_qp, pkey_index, 18, 2);
FIELD(xr_qp, receive_queue, 20, 2);
FIELD(xr_qp, receive_cq, 22, 2);
FIELD(xr_qp, block_own_multicast, 24, 1);
FIELD(xr_qp, has_been_in_rts, 25, 1);
FIELD(xr_qp, uses, 28, 4);
FIELD(xr_qp, binding, 32, 32);
FIELD(xr_qp, psn, 64, 4);
FIELD(xr_qp, tx_messages, 72, 8);
FIELD(xr_qp, rx_messages, 128, 8);
FIELD(xr_qp, drops, 192, 192);

SIZE(xr_binding, 32);
FIELD(xr_binding, address, 0, 16);
FIELD(xr_binding, transaction, 16, 8);
FIELD(xr_binding, port, 24, 2);
FIELD(xr_binding, families, 26, 1);
FIELD(xr_binding, listens, 27, 1);

SIZE(xr_group, 520);
FIELD(xr_group, count, 0, 4);
FIELD(xr_group, qpns, 8, 512);

SIZE(xr_context, 64);
FIELD(xr_context, tap_ifindex, 0, 4);
FIELD(xr_context, link_id, 4, 4);
FIELD(xr_context, uid, 8, 4);
FIELD(xr_context, pid, 12, 4);
FIELD(xr_context, ring_blocks, 16, 4);
FIELD(xr_context, ring_version, 20, 2);
FIELD(xr_context, control_version, 22, 2);
FIELD(xr_context, paced_until, 24, 8);
FIELD(xr_context, secret, 32, 16);
FIELD(xr_context, command, 48, 16);

SIZE(xr_channel_key, 8);
FIELD(xr_channel_key, context, 0, 4);
FIELD(xr_channel_key, channel, 4, 4);

FIELD(xr_traffic, capture_lost, 72, 8);
SIZE(xr_counters, 320);
FIELD(xr_counters, traffic, 0, 128);
FIELD(xr_counters, drops, 128, 192);

SIZE(xr_sidr_port, 8);
FIELD(xr_sidr_port, qpn, 0, 8);

SIZE(xr_asker, 24);
FIELD(xr_asker, address, 0, 16);
FIELD(xr_asker, request_id, 16, 4);

SIZE(xr_asked, 16);
FIELD(xr_asked, transaction, 0, 8);
FIELD(xr_asked, tap_ifindex, 8, 4);
FIELD(xr_asked, port, 12, 4);

SIZE(xr_captured, 4312);
FIELD(xr_captured, monotonic_ns, 0, 8);
FIELD(xr_captured, direction, 8, 4);
FIELD(xr_captured, drop, 12, 4);
FIELD(xr_captured, length, 16, 4);
FIELD(xr_captured, packet, 24, 4288);

SIZE(xr_doorbell, 16);
FIELD(xr_doorbell, version, 0, 1);
FIELD(xr_doorbell, operation, 1, 1);
FIELD(xr_doorbell, first, 2, 1);
FIELD(xr_doorbell, end, 3, 1);
FIELD(xr_doorbell, qpn, 4, 4);
FIELD(xr_doorbell, drop, 8, 4);

SIZE(xr_doorbell_answer, 8);
FIELD(xr_doorbell_answer, heard, 0, 1);
FIELD(xr_doorbell_answer, generic, 1, 1);
FIELD(xr_doorbell_answer, frames, 2, 1);
FIELD(xr_doorbell_answer, wait_ns, 4, 4);

SIZE(xr_request, 32);
FIELD(xr_request, qpn, 0, 4);
FIELD(xr_request, ah, 4, 4);
FIELD(xr_request, dest_qpn, 8, 4);
FIELD(xr_request, qkey, 12, 4);
FIELD(xr_request, immediate, 16, 4);
FIELD(xr_request, payload_crc, 20, 4);
FIELD(xr_request, payload_line, 24, 2);
FIELD(xr_request, length, 26, 2);
FIELD(xr_request, flags, 28, 1);
FIELD(xr_request, status, 29, 1);

SIZE(xr_credits, 8);
FIELD(xr_credits, taken, 0, 4);
FIELD(xr_credits, granted_seen, 4, 4);

SIZE(xr_send_ring, 411712);
FIELD(xr_send_ring, answer, 0, 8);
FIELD(xr_send_ring, requests, 64, 2048);
FIELD(xr_send_ring, granted, 2112, 32768);
FIELD(xr_send_ring, credits, 34880, 65536);
FIELD(xr_send_ring, armed, 100416, 32768);
FIELD(xr_send_ring, payload, 133184, 278528);

SIZE(xr_slot, 64);
FIELD(xr_slot, sequence, 0, 4);
FIELD(xr_slot, qpn, 4, 4);
FIELD(xr_slot, immediate, 12, 4);
FIELD(xr_slot, payload_offset, 16, 2);
FIELD(xr_slot, framing, 18, 1); /* had two bytes, the second always zero */
FIELD(xr_slot, slid, 16, 2);
FIELD(xr_slot, dlid_path_bits, 18, 1);
FIELD(xr_slot, repeats, 19, 1);
FIELD(xr_slot, length, 20, 2);
FIELD(xr_slot, flags, 22, 1);
FIELD(xr_slot, overhead, 23, 1);
FIELD(xr_slot, grh, 24, 40);

SIZE(xr_block, 311424);
FIELD(xr_block, head, 0, 8);
FIELD(xr_block, tail_seen, 8, 8);
FIELD(xr_block, blocks, 16, 4);
FIELD(xr_block, tail, 64, 8);
FIELD(xr_block, slots, 128, 32768);
FIELD(xr_block, payload, 32896, 278528);

SIZE(xr_control_request, 64);
FIELD(xr_control_request, version, 0, 4);
FIELD(xr_control_request, operation, 4, 4);
FIELD(xr_control_request, arguments, 8, 56);

SIZE(xr_control_reply, 64);
FIELD(xr_control_reply, version, 0, 4);
FIELD(xr_control_reply, error, 4, 4);
FIELD(xr_control_reply, result, 8, 56);

SIZE(xr_context_claim, 24);
FIELD(xr_context_claim, context, 0, 4);
FIELD(xr_context_claim, ring_version, 4, 4);
FIELD(xr_context_claim, secret, 8, 16);

FIELD(xr_qp_settings, qpn, 0, 4);
FIELD(xr_qp_settings, set, 4, 4);
FIELD(xr_qp_settings, state, 8, 4);
FIELD(xr_qp_settings, qkey, 12, 4);
FIELD(xr_qp_settings, psn, 16, 4);
FIELD(xr_qp_settings, pkey_index, 20, 2);
FIELD(xr_qp_settings, receive_queue, 22, 2);
FIELD(xr_qp_settings, receive_cq, 24, 2);
FIELD(xr_qp_settings, block_own_multicast, 26, 1);

SIZE(xr_bind, 24);
FIELD(xr_bind, address, 0, 16);
FIELD(xr_bind, qpn, 16, 4);
FIELD(xr_bind, port, 20, 2);
FIELD(xr_bind, families, 22, 1);

SIZE(xr_sidr_message, 20);
FIELD(xr_sidr_message, ah, 0, 4);
FIELD(xr_sidr_message, qpn, 4, 4);
FIELD(xr_sidr_message, qkey, 8, 4);
FIELD(xr_sidr_message, request_id, 12, 4);
FIELD(xr_sidr_message, rejects, 16, 1);
FIELD(xr_sidr_message, port, 18, 2);

SIZE(xr_attachment, 180);
FIELD(xr_attachment, bytes, 0, 180);

SIZE(xr_port_info, 12384);
FIELD(xr_port_info, guid, 0, 8);
FIELD(xr_port_info, ifindex, 8, 4);
FIELD(xr_port_info, mtu, 12, 4);
FIELD(xr_port_info, speed_mbps, 16, 4);
FIELD(xr_port_info, link_changes, 20, 4);
FIELD(xr_port_info, gid_changes, 24, 4);
FIELD(xr_port_info, pkey_changes, 28, 4);
FIELD(xr_port_info, pkey_violations, 32, 8);
FIELD(xr_port_info, qkey_violations, 40, 8);
FIELD(xr_port_info, lid, 48, 2);
FIELD(xr_port_info, lmc, 50, 1);
FIELD(xr_port_info, infiniband, 51, 1);
FIELD(xr_port_info, link_up, 52, 1);
FIELD(xr_port_info, pkeys, 64, 32);
FIELD(xr_port_info, gids, 96, 12288);

/* Lists grow at their ends, so the last entry pins the length. */
VALUE(XR_MAP_sidr_asked, 13);
VALUE(XR_MODE_GENERIC, 2);
VALUE(XR_ROUTE_NONE, 3);
VALUE(XR_QP_ERR, 6);
VALUE(XR_LOOPED_BACK, 2);
VALUE(XR_DROP_bad_doorbell, 17);
VALUE(XR_DOORBELL_COUNT_DROP, 3);
VALUE(XR_SEND_REFUSED, 5);
VALUE(XR_UNLOAD, 18);
VALUE(XR_HAND_OVER, 19);
VALUE(XR_SEND_SIDR_REPLY, 24);
VALUE(XR_FD_LINK, 3);
VALUE(XR_FD_LEDGER, 1);
VALUE(XR_REPORT_QPS, 5);

/* The maps were made this large, and numbers are taken modulo some of these. */
VALUE(XR_PORT_CONTEXTS, 512);
VALUE(XR_PORT_QPS, 8192);
VALUE(XR_PORT_AHS, 131072);
VALUE(XR_PORT_GROUPS, 2048);
VALUE(XR_PORT_CHANNELS, 2048);
VALUE(XR_FIRST_QPN, 1056768);

#endif
