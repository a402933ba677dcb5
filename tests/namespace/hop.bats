# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# --trains, and the hop as services come and go.

load ../faults/faults
load ../lib/trains

setup() {
	begin_test
	needs_trains
	stage "$BUILD/tests/traffic/traffic"
	two_hosts
}

sends_trains() {
	local before

	before=$(counter 1 tx_trains)
	chain_stream 2 chains 1 10.0.0.2 300 320
	counter_exceeds 1 tx_trains "$before"
}

sends_no_trains() {
	local before

	before=$(counter 1 tx_trains)
	chain_stream 2 chains 1 10.0.0.2 300 320
	counter_is 1 tx_trains "$before"
}

unload_leaves_nothing() {
	on 1 xroce unload eth0
	has_hops 1 0
	port_is_freed
}

@test "--trains off makes no hop, and cannot be changed but by unloading" {
	run -0 on 1 xroce load eth0 --trains off
	output_has 'slower generic path' 'generic send, MTU'
	load_on 2

	has_hops 1 0
	sends_no_trains
	listing_shows 1 status '.[0] | .trains == false and .segmentation == null'
	run -0 as_user 1 xroce status
	output_has ' NO_TRAINS_REASON' ' no .*--trains off asked for it'
	run -1 on 1 xroce load eth0 --trains on
	one_line_says 'another --trains'
	on 1 xroce upgrade
	has_hops 1 0
	run -2 on 1 xroce load eth0 --trains sometimes
	output_has 'on, off or auto'
}

@test "a hop that is set down comes up again, and without one clones go on" {
	load_on 1 2
	on 1 ip link set "$(hops 1)" down
	eventually on 1 sh -c "ip link show up | grep -q $(hops 1)"
	sends_trains

	on 1 ip link delete "$(hops 1)"
	eventually listing_shows 1 status '.[0].no_trains_reason // "" | contains("deleted")'
	sends_no_trains
	on 1 xroce upgrade
	sends_trains
}

@test "where native clones beat cutting in software, auto sends no trains and on does" {
	on 2 xroce load eth0 --mode native
	load_on 1
	sends_no_trains
	listing_shows 1 status '.[0].no_trains_reason | startswith("tx-udp-segmentation is off")'
	on 1 xroce unload eth0

	on 1 xroce load eth0 --trains on
	sends_trains
}

@test "load and status say that trains run and who cuts them, and nothing of a slower path" {
	run -0 on 1 xroce load eth0
	one_line_says 'generic send with trains'
	listing_shows 1 status '.[0] | .trains and .segmentation == "none" and .no_trains_reason == null'

	cut_in_software
	eventually listing_shows 1 status '.[0] | .trains and .segmentation == "software"'
	run -0 as_user 1 xroce status
	output_has ' TRAINS +SEGMENTATION ' ' yes +software '
}

@test "the hop has no address and sends nothing itself, and leaves with the port" {
	load_on 1 2
	find_maps
	sends_trains

	has_hops 1 1
	on 1 ip -s -json address show "$(hops 1)" |
		jq -e '.[0] | .addr_info == [] and .stats64.tx.packets == 0'
	unload_leaves_nothing
}

@test "upgrades lose nothing, trains run again after each, and the old hops go" {
	load_on 1 2
	find_maps
	start_chains mixed 1024

	for host in 1 2 1; do
		on "$host" xroce upgrade
		trains_are_running
	done
	eventually has_hops 1 1
	trains_are_running
	finish_traffic
	unload_leaves_nothing
}

@test "trains outlive a killed service, and its adoption" {
	load_on 1 2
	find_maps
	start_chains mixed 1024

	kill_service 1
	eventually counter_exceeds 2 rx_trains $(($(counter 2 rx_trains) + 100))
	old_hop=$(hops 1)
	load_on 1
	eventually has_hops 1 1
	[[ $(hops 1) != "$old_hop" ]]
	trains_are_running
	finish_traffic
	unload_leaves_nothing
}

@test "unload removes the hop of a dead service, though a program holds its taps" {
	load_on 1
	start_receiver 1
	kill_service 1

	has_hops 1 1
	on 1 xroce unload --force eth0
	has_hops 1 0
}

@test "the hop goes with the NIC" {
	load_on 1

	has_hops 1 1
	on 1 ip link delete eth0
	eventually has_hops 1 0
}

@test "a failed load leaves no hop, and a failed upgrade leaves trains running" {
	break_program broken send xdp/devmap
	run -1 on 1 ./broken load eth0
	has_hops 1 0

	load_on 1 2
	start_chains mixed 1024
	run -1 on 1 ./broken upgrade
	has_hops 1 1
	trains_are_running
	finish_traffic
}

@test "a version whose train program the kernel refuses carries on with clones" {
	on 1 xroce load eth0 --trains on
	load_on 2
	start_chains mixed 1024
	trains_are_running

	break_program broken train xdp.frags
	run -0 on 1 ./broken upgrade
	output_has 'sends no trains'
	eventually has_hops 1 0
	trains=$(counter 1 tx_trains)
	eventually counter_exceeds 2 rx_messages $(($(counter 2 rx_messages) + 1000))
	counter_is 1 tx_trains "$trains"
	on 1 xroce upgrade
	trains_are_running
	finish_traffic
}
