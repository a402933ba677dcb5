#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Debian's programs for RC and UC, unmodified and unprivileged, across a veth and on one host.

load ../lib/test
load ../lib/trains

setup() {
	begin_test
	two_hosts
	load_on 1 2
}

# both_ways PATTERN PROGRAM...: the client prints that.
both_ways() {
	local host counter before

	for host in 2 1; do
		counter=$( ((host == 1)) && echo loopback_messages || echo rx_messages)
		before=$(counter "$host" "$counter")
		run_pair "$host" 1 "10.0.0.$host" "${@:2}"
		output_has "$1"
		(($(counter "$host" "$counter") > before))
	done
}

# Both ends of these spin, so on a busy machine each turn can take a time slice.
@test "ibv_rc_pingpong, ibv_uc_pingpong and ibv_srq_pingpong" {
	for program in ibv_{rc,uc,srq}_pingpong; do
		both_ways '^100 iters' "$program" -g 1 -c -n 100
	done
	both_ways '^1000 iters' ibv_rc_pingpong -g 1 -c -e
	both_ways '^100 iters' ibv_rc_pingpong -g 1 -c -n 100 -N
}

@test "perftest's latencies of send, write, read and atomics" {
	for program in ib_{send,write,read,atomic}_lat; do
		both_ways '^ [28] +100 ' "$program" -F -n 100
	done
}

@test "perftest's bandwidths of send, write, read and atomics" {
	for program in ib_{send,write,read,atomic}_bw; do
		both_ways '^ (65536|8) +[15]000 ' "$program" -F
	done
}

@test "perftest in both directions, with many QPs, an SRQ, compare-and-swap and UC" {
	both_ways '^ 65536 ' ib_write_bw -F -n 200 -b -q 4
	both_ways '^ 65536 ' ib_send_bw -F -n 200 --use-srq -q 4
	both_ways '^ 8 ' ib_atomic_bw -F -A CMP_AND_SWAP
	both_ways '^ 65536 ' ib_write_bw -F -n 200 -c UC
}

# A batch holds 64 packets and a train 62 of these, so whole batches would make trains of 32.
@test "long writes go in full trains" {
	needs_trains
	run_pair 2 1 10.0.0.2 ib_write_bw -F -s 1048576 -n 30
	(($(counter 1 tx_messages) > 36 * $(counter 1 tx_trains)))
}
