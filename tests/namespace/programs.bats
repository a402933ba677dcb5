#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Debian's verbs programs, unmodified and unprivileged.

load ../lib/test

PERFTEST=(-d xroce0 -c UD -x 1 -F)

@test "ibv_devices and ibv_devinfo describe the device" {
	two_hosts
	load_on 1

	run -0 verbs 1 ibv_devices
	output_has 'xroce0\s+000000fffe000001'
	run -0 verbs 1 ibv_devinfo -v
	output_has 'state:\s+PORT_ACTIVE' 'active_mtu:\s+1024' 'link_layer:\s+Ethernet' \
		'GID\[  0\]:\s+fe80::ff:fe00:1, RoCE v2' 'GID\[  1\]:\s+::ffff:10.0.0.1, RoCE v2'
}

@test "ibv_ud_pingpong between two hosts: IPv4, link-local, IPv6 and sleeping" {
	two_hosts
	load_on 1 2

	for options in "-g 1" "-g 0" "-g 2" "-g 1 -e"; do
		# shellcheck disable=SC2086 # several words
		run_pair 2 1 10.0.0.2 ibv_ud_pingpong -d xroce0 -c -n 50 $options
		output_has '^50 iters'
	done
	counter_is 1 tx_messages 200
	counter_is 2 rx_messages 200
}

@test "ibv_ud_pingpong on one host sends no frame" {
	two_hosts
	load_on 1

	run_pair 1 1 127.0.0.1 ibv_ud_pingpong -d xroce0 -g 1 -c -n 50
	run_pair 1 1 127.0.0.1 ibv_ud_pingpong -d xroce0 -g 0 -c -n 50 -e
	counter_is 1 loopback_messages 200
	counter_is 1 tx_messages 0
}

@test "ibv_ud_pingpong by LID needs no NIC" {
	add_host 1
	on 1 xroce load --infiniband --lid 7

	run_pair 1 1 127.0.0.1 ibv_ud_pingpong -d xroce0 -c -n 50 -s 4096
	output_has 'remote address: LID 0x0007' '^50 iters'
}

@test "ib_send_bw, with single posts, chains and an SRQ" {
	two_hosts
	load_on 1 2

	for options in "" "-l 32 -Q 32" "--use-srq"; do
		# shellcheck disable=SC2086 # several words
		run_pair 2 1 10.0.0.2 ib_send_bw "${PERFTEST[@]}" -s 64 -n 192 $options
		output_has '^ 64 +192 '
	done
	counter_is 2 rx_messages 576
}

@test "ib_send_lat, polling and sleeping" {
	two_hosts
	load_on 1 2

	run_pair 2 1 10.0.0.2 ib_send_lat "${PERFTEST[@]}" -s 64 -n 50
	output_has '^ 64 +50 '
	run_pair 2 1 10.0.0.2 ib_send_lat "${PERFTEST[@]}" -s 64 -n 50 -e
	output_has '^ 64 +50 '
}

@test "ib_send_bw to a multicast group" {
	two_hosts
	load_on 1 2

	run_pair 2 1 10.0.0.2 ib_send_bw -d xroce0 -c UD -x 0 -F -g -s 64 -n 192
	counter_is 2 rx_messages 192
}

@test "ib_send_bw to a multicast group through a snooping bridge" {
	bridged_hosts 2 mcast_snooping 1 mcast_query_response_interval 10
	on switch ip link set br0 type bridge mcast_querier 1
	on switch bridge link set dev port2 mcast_flood off
	load_on 1 2

	run_pair 2 1 10.0.0.2 ib_send_bw -d xroce0 -c UD -x 0 -F -g -s 64 -n 192
	counter_is 2 rx_messages 192
}
