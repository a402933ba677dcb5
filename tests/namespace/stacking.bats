#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# load, upgrade and unload with interfaces above the NIC and in other namespaces: each works, or
# names what is in its way and changes nothing.

load ../lib/test

BYSTANDER=$BUILD/tests/namespace/bystander.bpf.o

# macvlan_in HOST: "upper", on host 1's eth0.
macvlan_in() {
	on 1 ip link add link eth0 name upper netns "$(namespace_of "$1")" type macvlan
	on "$1" ip link set upper up
}

# The last `run` names a command in backquotes.
run_its_remedy() {
	on 1 sh -c "$(cut -d '`' -f 2 <<<"$output")"
}

@test "a container's device above the NIC is named, and the NIC's goes on until that is unloaded" {
	two_hosts
	add_host container
	macvlan_in container
	on 1 xroce load eth0 --mode native
	load_on 2
	on container xroce load upper --mode generic
	before=$(on 1 xroce status --json)
	start_traffic 2 1

	for command in upgrade 'unload --force'; do
		# shellcheck disable=SC2086 # two words
		run -1 on 1 xroce $command eth0
		one_line_says 'upper, above it' "nsenter --net=/run/netns/$(namespace_of container) "
	done
	finish_traffic
	[[ $(on 1 xroce status --json | jq '.[0].service_pid') == $(jq '.[0].service_pid' <<<"$before") ]]

	run_its_remedy
	on 1 xroce upgrade
	on 1 xroce unload eth0
}

@test "a device above the NIC is found in a namespace that has no name" {
	two_hosts
	add_host container
	macvlan_in container
	on container xroce load upper --mode generic
	start tenant container sh -c 'echo entered && exec sleep 600'
	eventually has_printed tenant entered
	ip netns delete "$(namespace_of container)"
	unset 'hosts[-1]'

	run -1 on 1 xroce load eth0 --mode native
	one_line_says 'upper, above it' 'nsenter --net=/proc/[0-9]+/ns/net '
	host_is_clean 1
	run_its_remedy
	on 1 xroce load eth0 --mode native
}

@test "in tc, a NIC's device and a container's above it come and go as they please" {
	two_hosts
	add_host container
	macvlan_in container
	on container xroce load upper --mode generic

	load_on 1 2
	on 1 xroce upgrade
	stream 2 1 1 10.0.0.1 64 10
	on 1 xroce unload eth0
}

@test "another program above the NIC is named, on a macvlan or on a bridge that the NIC has joined" {
	two_hosts
	on 1 xroce load eth0 --mode native

	for kind in macvlan bridge; do
		if [[ $kind == macvlan ]]; then
			macvlan_in 1
		else
			on 1 sh -c 'ip link add upper type bridge && ip link set eth0 master upper'
		fi
		on 1 ip link set upper xdpgeneric object "$BYSTANDER" section xdp
		run -1 on 1 xroce unload eth0
		one_line_says 'upper, above it'
		listing_shows 1 status '.[0].service_pid'
		on 1 ip link delete upper
	done
}

@test "two devices of one namespace never share an address" {
	two_hosts
	macvlan_in 1

	load_on 1
	run -1 on 1 xroce load upper
	one_line_says 'lies on eth0' xroce0
	on 1 xroce unload eth0

	on 1 xroce load upper
	run -1 on 1 xroce load eth0
	one_line_says 'upper above it' 'xroce unload xroce0'
	NIC=upper receive_program 1
	fails receive_program 1
}

@test "a NIC that has moved to another namespace is rid of its program there" {
	two_hosts
	add_host container

	for mode in native generic tc; do
		on 1 xroce load eth0 --mode "$mode"
		on 1 ip link set eth0 netns "$(namespace_of container)"
		eventually host_is_clean 1
		# Before Linux 6.6 the tc program is a filter, which goes with its qdisc.
		if [[ $mode != tc ]] || receive_program container; then
			on container xroce unload eth0
		fi
		host_is_clean container
		on container ip link set eth0 netns "$(namespace_of 1)" up
	done
}
