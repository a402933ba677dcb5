# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# This build with the ports, service and library of release 0.1.0, which is built from git history.

load ../faults/faults
load ../lib/trains
load ../lib/exchange
load ../lib/rdmacm

RELEASE=db0fb05

setup_file() {
	local top=$BATS_TEST_DIRNAME/../..

	git -C "$top" cat-file -e "$RELEASE^{commit}" 2>/dev/null || return 0
	git -C "$top" archive "$RELEASE" | tar -x -C "$BATS_FILE_TMPDIR"
	env -u BUILD -u MAKEFLAGS -u WERROR make -s -C "$BATS_FILE_TMPDIR" -j "$(nproc)" CFLAGS=-O0 \
		build/xroce build/libxroce-verbs.so
}

# old/xroce is the release's command, and runs programs on the release's library.
setup() {
	begin_test
	[[ -e $BATS_FILE_TMPDIR/Makefile ]] || skip "$RELEASE is not in this checkout's history"
	stage "$BUILD"/tests/{faults/{rogue,tenant},traffic/traffic}
	install -D -m 755 -t old "$BATS_FILE_TMPDIR"/build/{xroce,libxroce-verbs.so}
	two_hosts
}

# with_old COMMAND...: in which `xroce` is the release's.
with_old() {
	PATH=$STAGE/old:$PATH "$@"
}

# busy_old_port [LOAD-OPTION...]: streams to and from the release's port on host 1, on each library.
busy_old_port() {
	with_old on 1 xroce load eth0 "$@"
	load_on 2
	with_old start_stream old-out 1 2
	with_old start_stream old-group 2 1 239.1.2.3
	with_old start_stream old-local 1 1
	start_stream new-in 2 1
}

old_receiver_takes_chains() {
	with_old start_receiver 2
	verbs 1 traffic mixed 1 10.0.0.2 "$RECEIVER_QPN" 1024 2000
	finish receiver
	has_printed receiver '^received 2000$'
}

has_lanes_map() {
	find_maps
	[[ -v maps[xr_lanes] ]]
}

# Opens, creates, sends, destroys and closes.
is_served() {
	start_verbs churn 1 tenant churn 10.0.0.1
	await churn churning
	cue churn
	finish churn
}

@test "a port of 0.1.0 is upgraded under traffic, and serves programs on either library" {
	busy_old_port
	with_old start_verbs tenant 1 tenant destroy 10.0.0.1
	await tenant ready
	service=$(service_pid 1)
	fails has_lanes_map

	run -0 on 1 xroce upgrade
	output_has 'xroce0 upgraded.*native receive' 'keeps native XDP.*offloads.*xroce unload eth0'
	eventually is_dead "$service"
	has_lanes_map
	cue tenant
	finish tenant
	with_old is_served
	is_served
	finish_streams
}

@test "a generic port of 0.1.0 gains its tc program, and no message is lost or comes twice" {
	busy_old_port --mode generic

	break_program broken receive xdp.frags
	run -1 on 1 ./broken upgrade
	[[ $(tc_programs 1) != *xr_receive_tc* ]]
	on 1 xroce upgrade
	[[ $(tc_programs 1) == *xr_receive_tc* ]]
	finish_streams
}

@test "0.1.0 takes over no port with a tc program, but can unload it and load its own" {
	load_on 2

	for mode in tc generic; do
		on 1 xroce load eth0 --mode "$mode"
		find_maps
		start_stream "$mode" 2 1 239.1.2.3
		run -1 with_old on 1 xroce upgrade
		one_line_says 'control version' unload
		kill_service 1
		run -1 with_old on 1 xroce load eth0
		finish_streams

		# The tc program stays, idle, until this release meets the interface again.
		eventually with_old on 1 xroce unload eth0
		with_old on 1 xroce load eth0 --mode generic
		start_stream "after-$mode" 2 1 239.1.2.3
		on 1 xroce upgrade
		finish_streams
		port_is_freed
		on 1 xroce unload eth0
	done
}

@test "a native port of 0.1.0 takes trains cut up, and a generic one is sent none" {
	needs_trains
	with_old on 2 xroce load eth0 --mode native
	on 1 xroce load eth0 --trains on
	old_receiver_takes_chains
	counter_exceeds 1 tx_trains 0

	with_old on 2 xroce unload eth0
	on 1 xroce unload eth0
	load_on 1
	with_old on 2 xroce load eth0 --mode generic
	eventually listing_shows 1 status '.[0].no_trains_reason // "" | contains("generic XDP")'
	old_receiver_takes_chains
	counter_is 1 tx_trains 0
}

@test "the library of 0.1.0 takes whole trains from this release's port, and sends its chains" {
	needs_trains
	load_on 1 2

	old_receiver_takes_chains
	counter_exceeds 2 rx_trains 0
	with_old chain_stream 1 mixed 1 10.0.0.1 1024 2000
	with_old chain_stream 2 mixed 1 10.0.0.2 1024 2000
}

@test "a failed upgrade leaves a port of 0.1.0 working, and a later one succeeds" {
	busy_old_port
	service=$(service_pid 1)

	break_program broken receive xdp.frags
	run -1 on 1 ./broken upgrade
	[[ $(service_pid 1) == "$service" ]]
	with_old is_served
	on 1 xroce upgrade
	has_lanes_map
	finish_streams
}

@test "0.1.0 takes its port back, and gives it up again" {
	busy_old_port
	on 1 xroce upgrade

	with_old on 1 xroce upgrade
	with_old is_served
	on 1 xroce upgrade
	is_served
	eventually listing_shows 1 status '.[0].contexts == 5'
	finish_streams
}

@test "0.1.0 takes a port back under a program that sends by reference" {
	on 1 ip link set eth0 mtu 4200
	on 1 xroce load eth0 --mode native
	start_traffic 1 1 4096

	with_old on 1 xroce upgrade
	eventually counter_exceeds 1 loopback_messages "$(counter 1 loopback_messages)"
	finish_traffic
}

@test "0.1.0 refuses a port while a program has a second lane, which it could not serve" {
	on 1 xroce load eth0 --mode native
	start_verbs tenant 1 tenant starve 10.0.0.1 0
	await tenant starved
	find_maps
	[[ $(bpftool -j map dump id "${maps[xr_lanes]}" |
		jq 'map(select(.formatted.value.tap_ifindex != 0)) | length') == 1 ]]

	run -1 with_old on 1 xroce upgrade
	one_line_says 'control version' 'end it'
	cue tenant
	await tenant fed
	on 1 ip address add 10.1.0.1/32 dev eth0
	finish tenant
	eventually with_old on 1 xroce upgrade
}

@test "0.1.0 refuses a port that has connections, which go on" {
	on 1 xroce load eth0 --mode native
	load_on 2
	start_exchange 2

	run -1 with_old on 1 xroce upgrade
	one_line_says 'control version' 'end it'
	exchange_goes_on
	finish_exchange
	eventually with_old on 1 xroce upgrade
}

@test "0.1.0 refuses a port that has a listener in the TCP port space" {
	on 1 xroce load eth0 --mode native
	start_listener 1 rping -s

	run -1 with_old on 1 xroce upgrade
	one_line_says 'control version' 'end it'
}

@test "this command and library work on a port of 0.1.0, and unload it" {
	with_old load_on 1
	load_on 2
	find_maps

	is_served
	stream 1 2 1 10.0.0.2 64 100
	start_receiver 1
	listing_shows 1 qp 'length == 1'
	kill_service 1
	listing_shows 1 status '.[0] | .contexts >= 1 and .service_pid == null'
	stop receiver
	on 1 xroce unload eth0
	port_is_freed
}

@test "programs on the library of 0.1.0 find each other through this service's QP 1" {
	load_on 1 2

	with_old resolves_a_port
}

@test "a port whose service of 0.1.0 was killed while it sent a MAD is adopted" {
	with_old load_on 1
	load_on 2
	dies_sending_a_mad
	run -1 with_old on 1 xroce load eth0
	output_has 'ring layout version 0'

	load_on 1
	find_maps
	eventually listing_shows 1 status '.[0].contexts == 0'
	eventually has_send_rings 1
	resolves_a_port
}
