#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# RC and UC with every byte checked: on each kind of port, and through what befalls a port.

load ../faults/faults
load ../lib/trains
load ../lib/exchange

@test "RC and UC over IPv4, IPv6 and link-local addresses, and on one host" {
	two_hosts
	load_on 1 2

	for host in 2 1; do
		exchange_with "$host" -s 1100000 -n 5
		exchange_with "$host" -g 2
		exchange_with "$host" -g 0 -u -o sSwW
	done
	counter_exceeds 2 rx_bytes 5000000
	counter_exceeds 1 loopback_bytes 10000000
	! kernel_has_trains || counter_exceeds 1 tx_trains 0
}

@test "RC with trains off, into native and generic XDP, at MTU 4096" {
	MTU=4200 two_hosts
	on 1 xroce load eth0 --trains off --mode generic
	on 2 xroce load eth0 --trains off --mode native

	exchange_with 2 -s 300000
	exchange_with 2 -g 2
	counter_is 1 tx_trains 0
}

@test "RC between native ports, and in RoCE v1" {
	two_hosts
	on 1 xroce load eth0 --mode native --roce-v1
	on 2 xroce load eth0 --mode native --roce-v1

	exchange_with 2 -s 300000 -g "$(gid_index 1 '.type == "v2" and (.gid | endswith("10.0.0.1"))')"
	exchange_with 2 -g "$(gid_index 1 '.type == "v1"')"
}

@test "RC on a paced port" {
	two_hosts
	on 1 xroce load eth0 --rate 50M
	load_on 2

	exchange_with 2 -s 300000 -n 3
	counter_exceeds 1 paced_doorbells 0
}

@test "RC waits until the peer posts a receive" {
	two_hosts
	load_on 1 2
	stage "$BUILD/tests/traffic/exchange"

	start_verbs server 2 exchange -l
	eventually is_listening 2
	start_verbs client 1 exchange -n 5 10.0.0.2
	eventually counter_exceeds 1 rnr_waits 10
	eventually counter_exceeds 2 rnr_naks_sent 10
	cue server
	finish client
	finish server
}

@test "RC recovers from the loss of trains, and of single frames" {
	bridged_hosts 2
	load_on 1
	on 2 xroce load eth0 --trains off
	in_transit 'numgen random mod 100 < 3 drop'

	start_exchange 2 -s 200000
	ends_have retransmissions naks_sent naks_received out_of_sequence
	exchange_goes_on
	finish_exchange
}

has_dropped_several() {
	[[ $(on switch nft list ruleset) =~ packets\ ([0-9]+) ]] && ((BASH_REMATCH[1] > 4))
}

@test "RC outlasts a blackout, and gives up on one that does not end" {
	bridged_hosts 2
	load_on 1 2

	start_exchange 2 -t 20
	in_transit 'counter drop'
	eventually has_dropped_several
	in_transit accept
	exchange_goes_on
	finish_exchange

	start_exchange 2 -t 16
	in_transit drop
	fails finish client
	fails finish server
	grep -x 'failed: transport retry counter exceeded' client.log server.log
	either_end_has retries_exceeded
	either_end_has timeouts
}

@test "CE marks draw CNPs" {
	bridged_hosts 2
	load_on 1 2
	in_transit 'ip ecn != not-ect ip ecn set ce'

	start_exchange 2
	ends_have cnps_sent rx_cnps
	exchange_goes_on
	finish_exchange
}

@test "RC goes on through an upgrade, a killed service and its adoption" {
	two_hosts
	load_on 1 2
	start_exchange 2 -s 200000

	on 1 xroce upgrade
	exchange_goes_on
	kill_service 1
	kill_service 2
	exchange_goes_on
	load_on 1 2
	exchange_goes_on
	finish_exchange
	exchange_with 2
}

@test "a capture shows RC, on the wire and in loopback, and disturbs neither" {
	two_hosts
	load_on 1 2

	for host in 2 1; do
		start_exchange "$host" -s 200000
		on 1 timeout "$PATIENCE" xroce capture -w capture.pcap -c 2000
		finish_exchange
		run -0 --separate-stderr tshark -r capture.pcap -T fields -E separator=/s \
			-e ip.dst -e infiniband.bth.opcode -e udp.length
		# A write's and a response's middle packets, and an ACK.
		output_has "^10.0.0.$host 7 1048$" '^10.0.0.1 14 1048$' '^10.0.0.1 17 28$'
	done
}

@test "a capture that begins costs UC in loopback no message" {
	two_hosts
	load_on 1
	start_exchange 1 -u -o sSwW -s 200000

	for _ in 1 2 3; do
		on 1 timeout "$PATIENCE" xroce capture -w capture.pcap -c 500
	done
	counter_is 1 tx_too_long 0
	finish_exchange
}

@test "qp, stats and Prometheus show a connection" {
	two_hosts
	load_on 1 2
	start_exchange 2

	peer=$(on 2 xroce qp --json | jq '.[0].qpn')
	listing_shows 1 qp ".[0] | .type == \"RC\" and .state == \"RTS\" and .peer_qpn == $peer and
		.peer == \"::ffff:10.0.0.2\" and .connection_events.requests_refused == 0"
	for field in psn answered_psn tx_messages rx_messages; do
		eventually listing_shows 1 qp ".[0].$field != $(on 1 xroce qp --json | jq ".[0].$field")"
	done
	run -0 on 1 xroce qp
	output_has "RC +::ffff:10.0.0.2 +$(printf 0x%06x "$peer")"
	finish_exchange

	start_verbs server 1 exchange
	eventually is_listening 1
	verbs 2 exchange -n 1 -k 10.0.0.1
	finish server
	run -0 on 1 xroce stats
	output_has 'requests_refused +1'
	run -0 on 1 xroce stats --prometheus
	output_has '^xroce_connection_events_total\{.*event="requests_refused".*\} 1$'
}
