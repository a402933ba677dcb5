#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What xroce doctor can find only on a kernel with VLAN and bond devices.

load guest

setup_file() {
	begin_file
	modprobe bonding
	cable 1 eth0 2 eth0
	ip link set eth0 up
}

@test "the tags of a VLAN on a bond are followed to its slave's veth peer, and mended there" {
	on 1 ip -batch - <<-EOF
		link add bond0 up type bond mode active-backup
		link set eth0 master bond0
		link add link bond0 name tagged type vlan id 7
	EOF

	run on 1 xroce doctor bond0
	output_has '^ok +vlan +tc on eth0 sees'
	load_lightly 1 bond0 --mode generic
	run on 1 xroce doctor bond0
	output_has '^warn +vlan +XDP on eth0 does not see' '^nsenter .* ethtool -K eth0 txvlan off$'
	on 1 sh -c "$(grep txvlan <<<"$output")"
	run on 1 xroce doctor bond0
	output_has '^ok +vlan +eth0 leaves'
}

teardown() {
	unload_all 1
	[[ ! -d /sys/module/xroce_nic ]] || rmmod xroce_nic
	end_case
}

# fixture_nic PARAMETER...: host 1's "near".
fixture_nic() {
	local nic

	insmod "$FIXTURE_NIC" "$@"
	for nic in /sys/class/net/{near,vf0}; do
		[[ ! -e $nic ]] || ip link set "${nic##*/}" netns "$(namespace_of 1)" up
	done
}

# Leaves in $output the remedies that it has run.
mend_xdp() {
	output=$(on 1 xroce doctor near --json | jq -r '.[] | select(.check == "xdp").remedy // empty')
	on 1 sh -ec "$output"
}

@test "a driver's refusal is given in its own words, and doctor's remedies lift it" {
	fixture_nic driver=ena xdp_mtu=3498 xdp_queues=4
	on 1 ip link set near mtu 9000

	run -1 load_lightly 1 near --mode native
	output_has 'The fixture is not set up for XDP.*xroce doctor near'
	mend_xdp
	output_has 'mtu 3498$' 'combined 4$'
	load_lightly 1 near --mode native
}

@test "a VF's driver has its say in the interface above it" {
	fixture_nic driver=hv_netvsc vf_driver=mlx5_core
	on 1 sh -c 'ethtool -K near lro on && ethtool -K vf0 rx-gro-hw on'

	mend_xdp
	output_has '^ethtool -K near lro off$' '^ethtool -K vf0 rx-gro-hw off$'
	run -0 load_lightly 1 near
	output_has 'native receive, generic send'
	listing_shows 1 status '.[0].send_mode_reason | contains("VF has fewer queues")'
}
