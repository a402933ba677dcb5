#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# xroce doctor. Where it prints a remedy, running that must mend the fault.

load ../lib/test
load ../lib/trains

# field CHECK FIELD [IFACE]: of host 1's finding.
field() {
	on 1 xroce doctor "${3:-eth0}" --json | jq -r "first(.[] | select(.check == \"$1\")).$2"
}

# mend CHECK RESULT [HOST [IFACE]]: the check has that result until its remedy is run on the host.
mend() {
	[[ $(field "$1" result "${4-}") == "$2" ]]
	on "${3:-1}" sh -c "$(field "$1" remedy "${4-}")"
	eventually is_ok "$1" "${4-}"
}

is_ok() {
	[[ $(field "$1" result "$2") == ok ]]
}

@test "a sound interface passes every check, and is left as it was" {
	two_hosts
	on 1 sh -c 'ip link add other up type veth && ip address add 10.0.1.1/24 dev other'

	run -0 on 1 xroce doctor eth0
	output_has '^ok +arp ' ' kernel ' ' xdp ' ' queues ' ' roce_engine ' '^ok +mtu .*1024 bytes'
	host_is_clean 1
	load_on 1
	on 2 xroce load eth0 --mode native
	eventually is_ok device eth0
	is_ok programs eth0
}

@test "a down link and too small an MTU are mended" {
	two_hosts
	on 1 ip link set eth0 mtu 300 down

	run -1 on 1 xroce doctor eth0
	output_has '^fail +link' '^fail +mtu' '^ip link set eth0 up$'
	mend link fail
	mend mtu fail
}

@test "a veth's slow send path is mended at its peer" {
	two_hosts
	[[ $(field xdp finding) != 'before Linux 6.3'* ]] || skip "drivers list abilities from Linux 6.3"

	mend xdp warn
}

@test "trains that the kernel has to cut are mended, and excuse the generic path" {
	needs_trains
	two_hosts
	on 1 ethtool -K eth0 tx-udp-segmentation off
	[[ $(field trains finding) == 'if eth0 sends trains, the kernel cuts'* ]]
	load_on 1

	mend trains warn
	[[ $(field trains finding) == 'eth0 sends trains, and it passes them on whole' ]]
	is_ok device eth0
}

@test "a port without trains is told why, and that it sends by the slower path" {
	two_hosts
	on 1 xroce load eth0 --trains off

	run -0 on 1 xroce doctor eth0
	output_has '^warn +trains .*no trains: --trains off' '^warn +device .*slower generic path'
}

@test "another XDP program in the place of xroce's is named, and mended" {
	two_hosts
	on 1 xroce load eth0 --mode generic
	on 1 ip -force link set eth0 xdpgeneric object "$BUILD/tests/namespace/bystander.bpf.o" section xdp

	[[ $(field programs finding) == bystander* ]]
	mend programs fail
}

@test "a dead service is mended" {
	two_hosts
	load_on 1
	on 2 xroce load eth0 --mode native
	kill -KILL "$(on 1 xroce status --json | jq '.[0].service_pid')"
	eventually listing_shows 1 status '.[0].service_pid == null'

	mend device fail
}

@test "an adapter's own RoCE engine is found in sysfs, and an iWARP one is not mistaken for it" {
	two_hosts
	mkdir -p net/eth0 0000:3b:00.1/infiniband/adapter
	ln -s "$STAGE/0000:3b:00.1" net/eth0/device
	doctor=(on 1 unshare --mount sh -c 'mount --bind net /sys/class/net && exec xroce doctor eth0')

	echo '1: CA' >0000:3b:00.1/infiniband/adapter/node_type
	run -1 "${doctor[@]}"
	output_has '^fail +roce_engine' '^devlink dev param set pci/0000:3b:00.1 name enable_roce'
	echo '4: RNIC' >0000:3b:00.1/infiniband/adapter/node_type
	run -0 "${doctor[@]}"
}

# Host 1 has a second NIC on the switch, eth1, in the subnet of its first. All answer pings.
second_nic() {
	bridged_hosts 2
	cable 1 eth1 switch second
	on switch ip link set second master br0 up
	on 1 sh -c 'ip link set eth1 address 02:00:00:00:01:01 up && ip address add 10.0.0.11/24 dev eth1'
	eventually link_is_up switch second
	on 1 xroce load eth0 --answer-pings
	on 1 xroce load eth1 --answer-pings
	on 2 xroce load eth0
	eventually listing_shows 1 qp 'map(.state) == ["RTS", "RTS"]'
}

@test "two NICs in one subnet are mended, so that each address gets its packets" {
	second_nic
	# Under which only the first NIC answers ARP, for both.
	on 1 sysctl -qw net.ipv4.conf.{all,eth0,eth1}.rp_filter=1
	run -1 on 2 xroce ping --count 1 --timeout 0.1 10.0.0.11

	mend arp warn
	on 2 ip neighbour flush all
	for address in 10.0.0.1 10.0.0.11; do
		on 2 xroce ping --count 1 --timeout "$PATIENCE" "$address"
	done
}

@test "two NICs of one host are made to reach each other" {
	second_nic
	mend arp warn
	ping=(on 1 xroce ping --count 1 --device eth0 --gid-index 1 10.0.0.11)
	run -1 "${ping[@]}"

	mend accept_local warn
	on 1 ip neighbour flush all
	"${ping[@]}" --timeout "$PATIENCE"
}

@test "a wider subnet, or one on a link with no carrier, is no cause to warn" {
	two_hosts
	on 1 ip -batch - <<-EOF
		link add wide up type veth peer name wide-peer
		link set wide-peer up
		address add 10.5.0.1/8 dev wide
		link add unplugged up type veth
		address add 10.0.0.9/24 dev unplugged
	EOF
	is_ok arp eth0
}

@test "a firewall is noticed once it has a rule or a policy for input" {
	two_hosts
	on 1 nft 'table inet host { chain in { type filter hook input priority 0; }
		chain through { type filter hook forward priority 0; policy drop; }; }'
	is_ok firewall eth0

	on 1 nft add rule inet host in udp dport 4791 drop
	[[ $(field firewall result) == warn && $(field firewall remedy) == 'xdp-filter load eth0 '* ]]
	on 1 nft 'flush chain inet host in; chain inet host in { policy drop; }'
	[[ $(field firewall result) == warn ]]
}

@test "addresses beyond the GID table are counted" {
	two_hosts
	# The link-local address and those of configure_host are three more.
	printf 'address add 10.1.0.%d/32 dev eth0\n' {1..253} | on 1 ip -batch -
	is_ok gids eth0

	on 1 ip address add 10.1.0.254/32 dev eth0
	[[ $(field gids result) == warn && $(field gids finding) == *'257 GIDs'* ]]
}

@test "a missing tap device fails" {
	two_hosts

	run -1 on 1 unshare --mount sh -c 'mount -t tmpfs none /dev/net && exec xroce doctor eth0'
	output_has '^fail +tap' '^modprobe tun'
}

@test "an interface's name stays one word in a remedy" {
	two_hosts
	name="a;b'\$(c)"
	on 1 ip link add "$name" type veth peer name other
	on 1 ip link set other up

	mend link fail 1 "$name"
}

@test "doctor needs root and an interface" {
	add_host 1

	run -1 on 1 xroce doctor eth7
	one_line_says eth7 'ip link'
	run -1 as_user 1 xroce doctor lo
	one_line_says sudo
}
