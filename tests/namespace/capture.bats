#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What xroce capture writes, as tshark reads it.

load ../lib/test

# start_capture HOST OPTION...
start_capture() {
	start capture "$1" xroce capture -w capture.pcap "${@:2}"
	eventually has_printed capture '[Cc]apturing'
}

# decode FIELD...
decode() {
	tshark -r capture.pcap -T fields -E separator=/s "${@/#/-e}" 2>/dev/null
}

@test "sent and received frames, which no packet socket sees" {
	two_hosts
	load_on 1 2
	start_capture 1 -c 3

	stream 1 2 1 10.0.0.2 61 1
	finish capture
	run -0 decode ip.src udp.dstport infiniband.bth.opcode infiniband.bth.padcnt frame.len
	[[ ${lines[0]} == "10.0.0.1 4791 101 3 134" ]]
	[[ ${lines[2]} == "10.0.0.2 4791 101 0 70" ]]
}

@test "loopback messages, though they are never frames" {
	two_hosts
	load_on 1
	start_capture 1 -c 1

	stream 1 1 2 fd00::1 64 1
	finish capture
	run -0 decode ipv6.src ipv6.dst infiniband.deth.q_key
	[[ $output == "fd00::1 fd00::1 0x0000000011223344" ]]
}

@test "an InfiniBand port's packets have an LRH" {
	add_host 1
	on 1 xroce load --infiniband --lid 7
	start_capture 1 -c 1

	run_pair 1 1 127.0.0.1 ibv_ud_pingpong -d xroce0 -n 1 -s 61 -l 5
	finish capture
	run -0 decode infiniband.lrh.{vl,sl,lnh,dlid,pktlen,slid} infiniband.bth.opcode
	[[ $output == "0x05 5 0x02 7 24 7 100" ]]
}

@test "an interrupted capture leaves a whole file and disturbs no traffic" {
	two_hosts
	load_on 1 2
	start_capture 2

	stream 1 2 1 10.0.0.2 64 9
	terminate capture
	run -0 decode infiniband.bth.psn
	((${#lines[@]} == 11))
}

@test "capture needs root and a file that can be written" {
	two_hosts
	load_on 1

	run -1 as_user 1 xroce capture -w /dev/null
	one_line_says 'root|sudo'
	run -1 on 1 xroce capture -w missing/capture.pcap
	one_line_says missing/capture.pcap
}
