#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Which hook a port receives in, and how it shares tc ingress with others.

load ../faults/faults

BYSTANDER=$BUILD/tests/namespace/bystander.bpf.o
TC_ACT_UNSPEC=-1
TC_ACT_OK=0

# receives_in MODE [INTERFACE]: host 1's port.
receives_in() {
	listing_shows 1 status "map(select(.interface == \"${2:-eth0}\").receive_mode) == [\"$1\"]"
}

# tc_programs_are NAME...: on host 1's eth0, in order.
tc_programs_are() {
	[[ $(tc_programs 1 | awk '$1 == "eth0" { print $3 }' | xargs) == "$*" ]]
}

needs_tcx() {
	on 1 "$TCX" add lo "$TC_ACT_UNSPEC" || skip "tcx came with Linux 6.6"
}

# doctor_says CHECK RESULT [PATTERN]
doctor_says() {
	run on 1 xroce doctor eth0
	output_has "^$2 +$1 +${3-}"
}

arrives() {
	stream 2 1 1 10.0.0.1 64 100
}

@test "a veth receives in tc, and its peer keeps its offloads" {
	two_hosts
	offloads=$(on 2 ethtool -k eth0)

	run -0 on 1 xroce load eth0
	output_has 'tc receive'
	fails output_has 'other traffic'
	[[ -z $(xdp_interfaces 1) && $(on 2 ethtool -k eth0) == "$offloads" ]]
	listing_shows 1 status ".[0].receive_program_id == $(receive_program 1)"
	doctor_says receive_mode ok 'eth0 receives in tc'
	doctor_says tc ok
}

@test "so does a tap, and a link without native XDP, which is told why" {
	two_hosts
	on 1 ip -batch - <<-EOF
		tuntap add tap0 mode tap
		link set tap0 up
		link add br0 up type bridge
	EOF

	on 1 xroce load tap0
	receives_in tc tap0
	run -0 on 1 xroce load br0
	output_has 'br0 refuses native XDP .*receives in tc' 'tc receive, generic send'
}

@test "native and generic XDP say what they cost other traffic" {
	two_hosts

	while read -r mode cost; do
		run -0 on 1 xroce load eth0 --mode "$mode"
		output_has "$mode XDP on eth0 .*$cost.*--mode tc"
		listing_shows 1 status ".[0].receive_program_id == $(receive_program 1)"
		doctor_says receive_mode warn "$mode XDP.*$cost"
		on 1 sh -c "$(grep '^xroce unload' <<<"$output")"
		receives_in tc
		on 1 xroce unload eth0
	done <<-EOF
		native segmentation offloads off
		generic GRO off
	EOF
}

@test "each mode keeps its hook through upgrade and adoption, and delivers every message once" {
	two_hosts
	load_on 2

	for mode in tc generic native; do
		on 1 xroce load eth0 --mode "$mode"
		start_stream "$mode" 2 1
		start_stream "$mode-group" 2 1 239.1.2.3
		on 1 xroce upgrade
		kill_service 1
		run -0 on 1 xroce load eth0
		fails output_has 'keeps|other traffic'
		receives_in "$mode"
		finish_streams
		if [[ $mode == native ]]; then tc_programs_are; else tc_programs_are xr_receive_tc; fi

		find_maps
		kill_service 1
		on 1 xroce unload eth0
		port_is_freed
	done
}

@test "an XDP program, before or after load, is no obstacle" {
	two_hosts
	on 1 ip link set eth0 xdp object "$BYSTANDER" section xdp
	doctor_says programs ok bystander

	load_on 1 2
	arrives
	on 1 ip link set eth0 xdp off
	on 1 ip link set eth0 xdpgeneric object "$BYSTANDER" section xdp
	on 1 xroce upgrade
	arrives
	on 1 xroce unload eth0
	[[ $(on 1 ip -details link show eth0) == *bystander* ]]
	on 1 ip link set eth0 xdpgeneric off
}

@test "a filter that was there gets all but xroce's packets, and stays" {
	two_hosts
	load_on 2

	for qdisc in clsact ingress; do
		on 1 tc qdisc add dev eth0 "$qdisc"
		on 1 tc filter add dev eth0 ingress pref 7 protocol ip bpf bytecode '1,6 0 0 0' da
		before=$(on 1 sh -c 'tc qdisc show; tc filter show dev eth0 ingress')
		load_on 1
		on 1 xroce upgrade
		arrives
		on 1 xroce unload eth0
		[[ $(on 1 sh -c 'tc qdisc show; tc filter show dev eth0 ingress') == "$before" ]]
		on 1 tc qdisc delete dev eth0 "$qdisc"
	done
}

@test "qdiscs come and go under traffic, and a filter sees what is not xroce's" {
	two_hosts
	needs_tcx
	load_on 1 2
	on 1 ip link add copies up type veth peer name sink
	on 1 ip link set sink up
	start_stream in 2 1

	for qdisc in clsact ingress; do
		on 1 tc qdisc add dev eth0 "$qdisc"
		on 1 tc filter add dev eth0 ingress pref 1 protocol ip u32 match ip protocol 17 0xff \
			action mirred egress mirror dev copies
		on 2 bash -c 'echo >/dev/udp/10.0.0.1/9'
		eventually filter_has_seen 1
		on 1 tc qdisc delete dev eth0 "$qdisc"
	done
	finish_streams
}

filter_has_seen() {
	[[ $(on 1 tc -statistics filter show dev eth0 ingress) == *" bytes $1 pkt "* ]]
}

@test "xroce goes before a tc program that was there, and doctor warns of one that goes before it" {
	two_hosts
	needs_tcx
	on 1 "$TCX" add eth0 "$TC_ACT_OK"
	load_on 1 2
	tc_programs_are xr_receive_tc stranger
	doctor_says tc ok

	on 1 "$TCX" add eth0 "$TC_ACT_UNSPEC"
	doctor_says tc warn 'the tc program stranger \(id [0-9]+\) runs before'
	on 1 xroce upgrade
	tc_programs_are stranger xr_receive_tc stranger
	arrives
	on 1 xroce unload eth0
	tc_programs_are stranger stranger
}

@test "doctor notices that the tc program is gone, and its remedy brings it back" {
	two_hosts
	load_on 1 2
	on 1 "$TCX" delete eth0 "$(receive_program 1)" || on 1 tc qdisc delete dev eth0 clsact

	doctor_says tc fail
	on 1 sh -c "$(grep '^xroce upgrade' <<<"$output")"
	arrives
}

@test "generic XDP alone is the last resort, and --mode tc has none" {
	two_hosts
	load_on 2
	break_program broken receive_tc tc

	run -1 on 1 ./broken load eth0 --mode tc
	one_line_says 'refused the receive program'
	eventually host_is_clean 1
	run -0 on 1 ./broken load eth0
	output_has 'cannot receive in tc' 'GRO off' 'generic receive'
	doctor_says tc warn
	start_stream group 2 1 239.1.2.3

	run -0 on 1 xroce upgrade
	output_has 'keeps generic XDP'
	tc_programs_are xr_receive_tc
	finish_streams
}

@test "in generic mode a load or upgrade that fails in XDP leaves tc as it was" {
	two_hosts
	load_on 2
	break_program broken receive xdp.frags

	run -1 on 1 ./broken load eth0 --mode generic
	eventually host_is_clean 1
	on 1 xroce load eth0 --mode generic
	before=$(tc_programs 1 | grep ^eth0)
	start_stream group 2 1 239.1.2.3
	run -1 on 1 ./broken upgrade
	one_line_says 'old one stays'
	[[ $(tc_programs 1 | grep ^eth0) == "$before" ]]
	finish_streams
}

@test "a load in any mode clears away what a moved NIC brought in another" {
	two_hosts
	add_host 3

	for modes in tc:native generic:tc; do
		on 1 xroce load eth0 --mode "${modes%:*}"
		find_maps
		on 1 ip link set eth0 netns "$(namespace_of 3)" up
		eventually host_is_clean 1
		on 3 xroce load eth0 --mode "${modes#*:}"
		port_is_freed
		on 3 xroce unload eth0
		on 3 ip link set eth0 netns "$(namespace_of 1)" up
	done
}

@test "a veth that receives in tc sends natively once its peer has XDP" {
	two_hosts
	load_on 1
	listing_shows 1 status '.[0].send_mode == "generic"'

	on 2 xroce load eth0 --mode native
	eventually listing_shows 1 status '.[0] | .receive_mode == "tc" and .send_mode == "native"'
	stream 1 2 1 10.0.0.2 64 100
}
