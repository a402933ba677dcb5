#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Looking at a port: the listings, and the maps behind them.

load ../lib/test

# map_dump HOST MAP: of the program on eth0.
map_dump() {
	local program map

	program=$(receive_program "$1")
	for map in $(bpftool --json prog show id "$program" | jq '.map_ids[]'); do
		if bpftool map show id "$map" | grep -qw "name $2"; then
			bpftool map dump id "$map"
		fi
	done
}

@test "every listing is text for people and JSON for programs" {
	two_hosts
	load_on 1 2
	start_traffic 1 2

	while read -r listing pattern; do
		run -0 as_user 1 xroce "$listing"
		output_has "$pattern"
		listing_shows 1 "$listing" 'type == "array" and length > 0'
	done <<-EOF
		status xroce0.*eth0
		stats tx_messages
		gid 1 .*10\.0\.0\.1
		pkey 0xffff
		ah 10\.0\.0\.2.*02:00:00:00:00:02
		qp RTS
	EOF
	finish_traffic
}

@test "gid lists the link-local address first and IPv4 second, with or without RoCE v1" {
	two_hosts
	on 1 xroce load eth0
	on 2 xroce load eth0 --roce-v1

	listing_shows 1 gid 'map(.gid) == ["fe80::ff:fe00:1", "::ffff:10.0.0.1", "fd00::1"]'
	listing_shows 2 gid '.[:3] | map(.gid) == ["fe80::ff:fe00:2", "::ffff:10.0.0.2", "fd00::2"]'
	listing_shows 2 gid 'length == 6 and (.[3:] | all(.type | test("v1")))'
}

@test "stats counts the messages and bytes of both ends" {
	two_hosts
	load_on 1 2

	stream 1 2 1 10.0.0.2 100 1000
	counter_is 1 tx_messages 1001
	counter_is 1 tx_bytes 100000
	counter_is 2 rx_messages 1001
	counter_is 2 rx_bytes 100000
	listing_shows 2 stats '.[0].drops | add == 0'
}

@test "qp names the owner, whose name stays text" {
	two_hosts
	load_on 1
	install -m 755 "$BUILD/tests/traffic/traffic" 'a"b\c'
	start_verbs owner 1 'a"b\c' receive
	eventually has_printed owner qpn

	listing_shows 1 qp '.[0] | .uid == 65534 and .command == "a\"b\\c" and .state == "RTS"'
}

@test "the P_Key table takes 16 keys, keeps its indices and refuses one more" {
	two_hosts
	load_on 1
	for key in {1..15}; do
		on 1 xroce pkey add "$key"
	done
	on 1 xroce pkey add 15

	run -1 on 1 xroce pkey add 16
	one_line_says 'full|16'
	on 1 xroce pkey del 3
	listing_shows 1 pkey 'length == 15 and .[-1].index == 15'
	run -1 on 1 xroce pkey del 3
	one_line_says 0x0003
}

@test "bpftool reads the maps as fields" {
	two_hosts
	load_on 1
	start_receiver 1

	map_dump 1 xr_qps | jq -e --argjson qpn "$RECEIVER_QPN" \
		'.[].value | select(.qpn == $qpn) | .state == "XR_QP_RTS" and .qkey == 287454020'
	map_dump 1 xr_port | jq -e '.[0].value.mtu == 1024'
	map_dump 1 xr_counters | jq -e '.[0].values[0].value.drops.bad_icrc == 0'
}
