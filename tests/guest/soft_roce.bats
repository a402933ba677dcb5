# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# xroce against the kernel's Soft-RoCE over a veth, with no module.

load guest

setup_file() {
	begin_file
	cable_to_soft_roce
	# A peer with XDP takes redirected frames.
	ip link set eth0 xdpdrv object "$BUILD/tests/namespace/bystander.bpf.o" section xdp
	load_on 1
}

@test "the programs pass the verifier and a veth receives in tc and sends natively" {
	listing_shows 1 status '.[0] | .receive_mode == "tc" and .send_mode == "native"'
}

@test "ibv_ud_pingpong over IPv4, Soft-RoCE as server" {
	pingpong 2 10.0.0.2 -g 1
}

@test "ibv_ud_pingpong over IPv4, xroce as server" {
	pingpong 1 10.0.0.1 -g 1
}

@test "ibv_ud_pingpong over IPv6, Soft-RoCE as server" {
	pingpong 2 10.0.0.2 -g 2
}

@test "ibv_ud_pingpong over IPv6, xroce as server" {
	pingpong 1 10.0.0.1 -g 2
}

@test "immediate data reaches Soft-RoCE and comes from it" {
	datagram 1 10.0.0.1 10.0.0.2
	datagram 2 fd00::2 fd00::1
}

# Soft-RoCE's attach joins no IP group, hence the addresses.
@test "IPv4 multicast reaches Soft-RoCE and comes from it" {
	ip address add 239.1.2.3/32 dev eth0 autojoin
	datagram 1 10.0.0.1 239.1.2.3
	ip address delete 239.1.2.3/32 dev eth0
	datagram 2 10.0.0.2 239.1.2.4
}

@test "IPv6 multicast reaches Soft-RoCE and comes from it" {
	ip address add ff0e::123/128 dev eth0 autojoin
	datagram 1 fd00::1 ff0e::123
	ip address delete ff0e::123/128 dev eth0
	datagram 2 fd00::2 ff0e::124
}

@test "on a VLAN the service level is the priority, in both directions" {
	local host

	for host in 1 2; do
		on "$host" ip -batch - <<-EOF
			link add vlan7 link eth0 up type vlan id 7 egress-qos-map 0:3
			address add 10.7.0.$host/24 dev vlan7
		EOF
	done
	tc -batch - <<-EOF
		qdisc add dev eth0 clsact
		filter add dev eth0 ingress pref 1 protocol 802.1q flower vlan_id 7 vlan_prio 5 action pass
		filter add dev eth0 ingress pref 2 protocol 802.1q flower vlan_ethtype ip action drop
	EOF
	datagram 1 10.7.0.1 10.7.0.2 5
	datagram 2 10.7.0.2 10.7.0.1
	[[ $output == *"sl 3" ]]

	tc qdisc delete dev eth0 clsact
	on 1 ip link delete vlan7
	ip link delete vlan7
}

@test "RC sends, writes, reads and atomics, both ways, and a wrong key at Soft-RoCE" {
	start_ends -k '' -n 4 -s 140000
	finish_ends
}

# Before Linux 6.6 the program is a filter, on a qdisc that load has made.
@test "the tc program is replaced and removed beside another's filter, and leaves no qdisc" {
	on 1 tc qdisc replace dev eth0 clsact
	on 1 tc filter add dev eth0 ingress pref 2 matchall action pass
	on 1 xroce upgrade
	datagram 2 10.0.0.2 10.0.0.1
	on 1 xroce unload eth0
	[[ -z $(tc_programs 1) && $(on 1 tc filter show dev eth0 ingress) == *matchall* ]]

	on 1 tc qdisc delete dev eth0 clsact
	load_on 1
	on 1 xroce unload eth0
	[[ $(on 1 tc qdisc show) != *clsact* ]]
}
