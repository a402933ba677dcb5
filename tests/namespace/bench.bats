#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#
# The benchmark and the demo run and count correctly. How fast they find xroce is not tested.

load ../lib/test

TOOLS=$BATS_TEST_DIRNAME/../../tools

setup() {
	begin_test
	stage "$BUILD/xroce-bench"
	export BUILD
}

# drive ARGUMENT...: the shortest run of the driver, into $STAGE/report.*
drive() {
	(($(nproc) > 1)) || skip "the benchmark needs two CPUs"
	run -0 "$TOOLS/bench/run" --runs 1 --seconds 0.02 --output "$STAGE/report" "$@" 3>&-
}

report_shows() {
	jq -e "$1" "$STAGE/report.json" >/dev/null
}

has_namespace() {
	[[ $(ip netns list) == *"$1"* ]]
}

has_process() {
	[[ -n $(ip netns pids "$1" 2>/dev/null) ]]
}

# interrupt PREFIX HOST COMMAND...: ends the command while it works, and expects nothing left.
interrupt() {
	local pid inside status=0

	"${@:3}" 3>&- &
	pid=$!
	eventually has_process "$1-$pid-$2"
	inside=$(ip netns pids "$1-$pid-$2")
	kill -TERM "$pid"
	wait "$pid" || status=$?
	((status > 128))
	run ! has_namespace "$1-$pid-"
	for pid in $inside; do
		eventually test ! -e "/proc/$pid/ns/net"
	done
}

@test "bench: the receiver counts the very messages that the sender does" {
	two_hosts
	load_on 1 2
	start_verbs server 2 xroce-bench server
	eventually is_listening 2 18600
	run -0 verbs 1 xroce-bench client fd00::2 --test pingpong --seconds 0.05
	finish server
	jq -e '.delivered > 0 and .delivered == .sent and .out_of_order + .wrong_size == 0
		and .p50_ns <= .p99_ns and .p99_ns <= .max_ns' <<<"$output"
}

@test "bench: every peer of a stream delivers, and each target gets a verdict" {
	drive veth-64
	report_shows '.rows[0].peers | keys == ["tcp", "udp", "udp-gso-gro", "udp-gso-gro-64", "xroce"]'
	report_shows 'all(.rows[0].peers[].median; .delivered > 0 and .delivered <= .sent and .sent % 32 == 0)'
	report_shows '[.rows[0].targets[].met | booleans] | length == 2'
	report_shows '.rows[0].peers.tcp.median | .delivered == .sent'
	output_has 'xroce / udp .* at least 15x +(met|missed)'
	grep -q '^| veth, 64 B, chains of 32 | xroce |' "$STAGE/report.md"
}

@test "bench: the summary names the strongest peer, and no target" {
	drive veth-1024 --runs 2
	report_shows '.rows[0] | .strongest.versus == (.peers | del(.xroce) | to_entries | max_by(.value.median.rate).key)'
	report_shows '.rows[0].strongest | .spread[0] <= .value and .value <= .spread[1]'
	run -0 cat "$STAGE/report.summary.md"
	output_has "\| $(jq -r '.rows[0].strongest.versus' "$STAGE/report.json") \| .* [0-9.]+x \(.* to .*\) \|"
	[[ $output != *Target* ]]
}

@test "bench: the sink counts each packet of a train, and line rate follows from it" {
	drive sender-64 sender-4096
	report_shows '[.rows[].peers[].median | .delivered > 0 and .delivered <= .sent] == [range(4) | true]'
	report_shows 'all(.rows[].peers["udp-gso"].median; .delivered > .sent / 2)'
	report_shows '[.line_rate[].rate] == [.rows[].peers.xroce.median.rate]'
	report_shows '.line_rate[0].cores | keys == ["10", "100", "25"]'
}

@test "bench: scattered messages reach each address, with each size" {
	two_hosts
	on 2 ip address add 10.0.0.3/24 dev eth0
	load_on 1 2
	for transport in verbs udp; do
		start_verbs "$transport" 2 xroce-bench server --transport "$transport"
		eventually is_listening 2 18600
		run -0 verbs 1 xroce-bench client 10.0.0.2 --transport "$transport" --seconds 0.02 \
			--hosts 2 --size 1024 --sizes 5
		finish "$transport"
		jq -e '.delivered > 0 and .wrong_size == 0' <<<"$output"
		[[ $(on 1 ip neighbour show 10.0.0.3) == *lladdr* ]]
		on 1 ip neighbour flush dev eth0
	done
}

@test "bench: real frames are measured beside release 0.1.0" {
	git -C "$TOOLS" cat-file -e 'db0fb05^{commit}' || skip "0.1.0 is not in this checkout's history"
	drive frames-64
	report_shows '.rows[0].peers | keys == ["0.1.0", "udp-gso-gro", "xroce", "xroce-native"]'
}

@test "bench: the transports that no row streams over still deliver" {
	two_hosts
	for transport in udp-gso af-xdp; do
		start "$transport" 2 xroce-bench server --transport "$transport"
		eventually is_listening 2 18600
		run -0 on 1 xroce-bench client 10.0.0.2 --transport "$transport" --seconds 0.02
		finish "$transport"
		jq -e '.delivered > 0 and .wrong_size == 0' <<<"$output"
	done
}

@test "bench: the other kinds of row give their figures" {
	drive veth-4096 veth-single loopback-many veth-scattered two-senders last-post \
		foreign-stream foreign-frame idle context-memory
	report_shows '.rows | length == 10 and all(.errors == {} and .peers != {})'
	report_shows 'all(.rows[].peers[]; .min >= 0 and .min == .max)'
}

@test "bench: iperf3 runs over a loaded link and an unloaded one" {
	drive foreign-tcp
	report_shows '.rows[0].peers | keys == ["unloaded", "xroce", "xroce-native"] and all(.median.bandwidth > 0)'
}

@test "bench: RC is measured beside TCP, under loss and into a bottleneck" {
	drive rc-read-latency rc-loss rc-incast --seconds 0.05
	report_shows '[.rows[].peers | keys] == [["tcp", "xroce"], ["no-loss", "xroce"], ["fair-share", "link", "slowest", "xroce"]]'
	report_shows 'all(.rows[] | select(.name != "rc-incast") | .peers[]; .min > 0)'
	report_shows '.rows[2].peers | .xroce.min > 0 and 4 * .slowest.min <= .xroce.min'
}

@test "bench: connections are opened beside TCP's, and a disk is read over iSER and iSCSI" {
	drive connections iser-4k
	report_shows '[.rows[].peers | keys] == [["tcp", "tenth", "xroce"], ["iscsi", "xroce"]]'
	report_shows 'all(.rows[].peers[]; .min > 0)'
	output_has 'conn/s' 'reads/s'
}

@test "bench: UCX streams over xroce and over TCP" {
	drive ucx-bandwidth --seconds 0.001 --peers xroce,tcp
	report_shows '.rows[0].peers | keys == ["tcp", "xroce"] and all(.median.bandwidth > 0)'
	output_has 'xroce / tcp +[0-9.]+x'
}

@test "bench: objects are measured at a tenth of a count and at the count" {
	drive 'objects-*' --with=--count=10
	report_shows '[.rows[].peers | [.tenth, .limit | .median.count]] == [range(4) | [1, 10]]'
}

@test "bench: a sweep draws a curve for each peer" {
	drive --sweep loopback-16 loopback-512 --peers xroce,ucx-shm
	run -0 /usr/bin/python3 -c 'import sys, xml.etree.ElementTree as tree
print([len(line.get("points").split()) for line in tree.parse(sys.argv[1]).findall(".//{*}polyline")])' \
		"$STAGE/report.svg"
	[[ $output == "[2, 2]" ]]
}

@test "bench: bad input gets one line" {
	add_host 1
	run -2 on 1 xroce-bench client 127.0.0.1 --size 4097
	one_line_says 'size must be from 8 to 4096'
	run -2 on 1 xroce-bench server --transport smoke
	one_line_says "no transport is called 'smoke'"
	run -2 on 1 xroce-bench client 127.0.0.1 --sizes 5
	one_line_says 'lower --sizes'
	run -2 on 1 xroce-bench client 127.0.0.1 --hosts 2 --transport tcp
	one_line_says 'verbs or udp'
	run -1 on 1 xroce-bench client 127.0.0.1
	one_line_says 'Connection refused' 'xroce-bench server'
}

@test "bench: a server keeps to its own transport" {
	add_host 1
	start server 1 xroce-bench server --transport udp
	eventually is_listening 1 18600
	run -1 on 1 xroce-bench client 127.0.0.1 --transport udp-gso
	eventually has_printed server 'give both the same --transport'
}

@test "bench: an interrupted run leaves nothing behind" {
	(($(nproc) > 1)) || skip "the benchmark needs two CPUs"
	interrupt xroce-bench 2 "$TOOLS/bench/run" veth-64 --output "$STAGE/report"
}

@test "demo: shows the stock programs, a decoded frame and the rates" {
	run -0 "$TOOLS/demo/run" 3>&-
	output_has '1000 iters in' 'RDMA_Write BW' 'Opcode: .*\(RC\) - RDMA WRITE Only' \
		'^veth: +xroce +[0-9.]+ M/s +UDP' '^loopback: +xroce +[0-9.]+ M/s +UDP'
}

@test "demo: an interrupted run leaves nothing behind" {
	interrupt xroce-demo b "$TOOLS/demo/run"
}
