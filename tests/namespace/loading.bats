#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Loading, unloading and bad input.

load ../lib/test

@test "loading twice is harmless, even under traffic" {
	two_hosts
	load_on 1 2
	start_traffic 1 2

	on 2 xroce load eth0
	listing_shows 2 status 'length == 1'
	finish_traffic
}

@test "unload frees every program and map, and load works again" {
	two_hosts
	load_on 1
	program=$(receive_program 1)
	maps=$(bpftool --json prog show id "$program" | jq '.map_ids[]')

	on 1 xroce unload eth0
	eventually host_is_clean 1
	eventually fails bpftool prog show id "$program"
	for map in $maps; do
		eventually fails bpftool map show id "$map"
	done
	load_on 1
	stream 1 1 1 10.0.0.1 64 10
}

@test "unload refuses while a program runs, unless forced" {
	two_hosts
	load_on 1
	start_receiver 1

	run -1 on 1 xroce unload eth0
	one_line_says --force
	receive_program 1
	on 1 xroce unload --force xroce0
	fails receive_program 1
}

@test "each namespace has its own devices, one for each interface" {
	two_hosts
	on 1 ip link add eth1 up type veth peer name eth2
	on 1 ip link set eth2 up
	on 1 xroce load eth0
	on 1 xroce load eth1

	listing_shows 1 status 'map([.device, .interface]) == [["xroce0", "eth0"], ["xroce1", "eth1"]]'
	run -1 verbs 2 ibv_devices
	on 1 xroce unload eth0
	run -0 verbs 1 ibv_devices
	output_has xroce1
	fails output_has xroce0
}

@test "what a killed program held is reclaimed" {
	two_hosts
	load_on 1 2
	start_traffic 1 2
	listing_shows 1 qp 'length == 1'
	listing_shows 1 ah 'length == 1'

	stop sender KILL
	eventually listing_shows 1 qp 'length == 0'
	eventually listing_shows 1 ah 'length == 0'
	on 1 xroce unload eth0
}

@test "the service ends when its interface is deleted" {
	two_hosts
	load_on 1

	on 1 ip link delete eth0
	eventually host_is_clean 1
}

@test "a missing interface is named" {
	two_hosts

	run -1 on 1 xroce load eth7
	one_line_says eth7 'ip link'
	host_is_clean 1
}

@test "a down interface is named, with the command that raises it" {
	two_hosts
	on 1 ip link set eth0 down

	run -1 on 1 xroce load eth0
	one_line_says down 'ip link set (dev )?eth0 up'
	host_is_clean 1
}

@test "an interface that is not Ethernet is refused" {
	add_host 1

	run -1 on 1 xroce load lo
	one_line_says lo Ethernet
	host_is_clean 1
}

@test "an MTU too small for any RoCE MTU is named" {
	two_hosts
	on 1 ip link set eth0 mtu 351

	run -1 on 1 xroce load eth0
	one_line_says 351 352
	host_is_clean 1
}

@test "an unprivileged user may look but not change" {
	two_hosts
	run -1 as_user 1 xroce load eth0
	one_line_says 'root|sudo'
	host_is_clean 1

	load_on 1
	as_user 1 xroce status
	run -1 as_user 1 xroce unload eth0
	one_line_says 'root|sudo'
	run -1 as_user 1 xroce pkey add 0x8001
	one_line_says 'root|sudo'
	receive_program 1
}

@test "root without the capability for BPF is told which" {
	two_hosts

	run -1 on 1 setpriv --bounding-set=-bpf,-sys_admin xroce load eth0
	one_line_says 'CAP_(BPF|SYS_ADMIN)'
	host_is_clean 1
}

@test "a kernel without tap devices is told what it lacks" {
	two_hosts

	run -1 on 1 unshare --mount sh -c 'mount -t tmpfs none /dev/net && exec xroce load eth0'
	one_line_says /dev/net/tun 'tun module'
	host_is_clean 1
}

@test "native mode on a driver without it names the way out" {
	two_hosts
	on 1 ip link add link eth0 name upper up type macvlan

	run -1 on 1 xroce load upper --mode native
	one_line_says upper 'leave out --mode native'
	host_is_clean 1
}

@test "in native mode another XDP program is named and left in place" {
	two_hosts
	on 1 ip link set eth0 xdp object "$BUILD/tests/namespace/bystander.bpf.o" section xdp

	run -1 on 1 xroce load eth0 --mode native
	one_line_says bystander 'ip link set eth0 xdp off' '--mode tc'
	run -0 on 1 ip -details link show eth0
	output_has bystander
	on 1 ip link set eth0 xdp off
	host_is_clean 1
}

@test "with nothing loaded, commands say what to do" {
	add_host 1

	run -1 verbs 1 ibv_devices
	one_line_says 'xroce load'
	run -1 on 1 xroce gid
	one_line_says 'xroce load'
}

@test "run passes on arguments and the exit status, and names a missing program" {
	add_host 1
	on 1 xroce load --infiniband --lid 1

	# shellcheck disable=SC2016 # for the inner shell
	run -7 verbs 1 sh -c 'echo "$0"; exit 7' --json
	[[ $output == --json ]]
	run ! verbs 1 no-such-program
	one_line_says no-such-program
}

@test "bad usage exits with 2 and changes nothing" {
	two_hosts

	while read -ra arguments; do
		run -2 on 1 xroce "${arguments[@]}"
	done <<-EOF
		frobnicate
		load
		load eth0 eth1
		load eth0 --mode fast
		load eth0 --lid 1
		load --infiniband
		load --infiniband --lid 0
		load --infiniband --lid 0xc000
		load --infiniband --lid 1x
		load --infiniband --lid 256 --lmc 8
		load --infiniband --lid 5 --lmc 1
		pkey add 0x10000
		pkey add 0x8000
		run
	EOF
	host_is_clean 1
}
