#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The ways from one host to another.

load ../lib/test

@test "a stream loses nothing, on the wire or in loopback" {
	two_hosts
	load_on 1 2

	stream 1 2 1 10.0.0.2 64 100000
	stream 1 1 1 10.0.0.1 1021 100000
	counter_is 2 rx_messages 100001
}

@test "the largest message of each MTU crosses the wire" {
	two_hosts
	load_on 1 2

	for size in 256 512 1024 2048 4096; do
		for host in 1 2; do
			on "$host" ip link set eth0 mtu $((size + 96))
			eventually listing_shows "$host" status ".[0].mtu == $size"
		done
		stream 1 2 1 10.0.0.2 "$size" 1000
	done
}

@test "a handle is resolved through a gateway with every cache cold" {
	add_host gateway
	on gateway sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
	for host in 1 2; do
		add_host "$host"
		cable "$host" eth0 gateway "port$host"
		on gateway ip -batch - <<-EOF
			link set port$host up
			address add 10.0.$host.254/24 dev port$host
			address add fd0$host::fe/64 dev port$host
		EOF
		on "$host" ip -batch - <<-EOF
			link set eth0 up
			address add 10.0.$host.1/24 dev eth0
			address add fd0$host::1/64 dev eth0
			route add default via 10.0.$host.254
			route add ::/0 via fd0$host::fe
		EOF
		eventually link_is_up "$host" eth0
	done
	load_on 1 2

	stream 1 2 1 10.0.2.1 64 100
	stream 1 2 2 fd02::1 64 100
}

@test "sending falls back to generic XDP until the veth's peer can take redirects" {
	bridged_hosts 2
	run -0 on 1 xroce load eth0
	output_has generic
	load_on 2
	listing_shows 1 status '.[0].send_mode == "generic"'
	stream 1 2 1 10.0.0.2 64 1000

	on switch ethtool -K port1 gro on
	eventually listing_shows 1 status '.[0].send_mode == "native"'
	stream 1 2 1 10.0.0.2 64 1000
}

@test "a generic host and a native host understand each other" {
	two_hosts
	on 1 xroce load eth0 --mode generic
	on 2 xroce load eth0 --mode native

	run -0 on 1 ip link show eth0
	output_has xdpgeneric
	run -0 on 2 ip link show eth0
	output_has ' xdp '
	stream 1 2 1 10.0.0.2 1024 1000
	stream 2 1 1 10.0.0.1 1024 1000
}

@test "a container whose only interface is a macvlan" {
	add_host switch
	on switch ip link add lower up type veth peer name uplink
	on switch ip link set uplink up
	for host in 1 2; do
		add_host "$host"
		on switch ip link add link lower name eth0 netns "$(namespace_of "$host")" \
			type macvlan mode bridge
		configure_host "$host"
	done
	load_on 1 2

	stream 1 2 1 10.0.0.2 64 1000
}

@test "every receive queue delivers" {
	add_host 1
	add_host 2
	on 1 ip link add eth0 numtxqueues 4 numrxqueues 4 type veth \
		peer name eth0 numtxqueues 4 numrxqueues 4 netns "$(namespace_of 2)"
	configure_host 1
	configure_host 2
	on 1 xroce load eth0 --mode native
	on 2 xroce load eth0 --mode native

	# A veth redirects to the queue with the sending CPU's number.
	cpus=$(($(nproc) < 4 ? $(nproc) : 4))
	for ((cpu = 0; cpu < cpus; cpu++)); do
		start_receiver 2
		verbs 1 taskset -c "$cpu" traffic send 1 10.0.0.2 "$RECEIVER_QPN" 64 100
		finish receiver
		run -0 on 2 ethtool -S eth0
		output_has "rx_queue_${cpu}_xdp_drops: [1-9]"
	done
}

snooped() {
	on switch bridge mdb show | grep -q "port port1 grp $1"
}

@test "a snooping bridge learns of an attach and of the program's death" {
	bridged_hosts 1 mcast_snooping 1 mcast_querier 1 mcast_last_member_interval 10
	load_on 1
	stage "$BUILD/tests/traffic/traffic"

	for group in 239.1.2.3 ff0e::1:203 ff01::1:203; do
		start_verbs member 1 traffic receive "$group"
		eventually snooped "$group"
		stop member
		eventually fails snooped "$group"
	done
}

@test "a switch that has forgotten a group learns it again by asking" {
	bridged_hosts 1 mcast_snooping 1 mcast_query_response_interval 10
	load_on 1
	stage "$BUILD/tests/traffic/traffic"
	start_verbs member 1 traffic receive ff01::1:203
	eventually snooped ff01::1:203

	on switch bridge mdb del dev br0 port port1 grp ff01::1:203
	on switch ip link set br0 type bridge mcast_querier 1
	eventually snooped ff01::1:203
}

@test "ordinary traffic carries on beside a stream" {
	two_hosts
	load_on 1 2
	start_traffic 1 2

	on 1 ip neighbour flush all
	on 1 ping -c 1 10.0.0.2
	on 1 ping -c 1 -s 3000 fd00::2
	finish_traffic
}
