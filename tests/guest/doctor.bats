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

@test "a slave that strips the tags of a VLAN on its bond is named, and mended" {
	on 1 ip -batch - <<-EOF
		link add bond0 up type bond mode active-backup
		link set eth0 master bond0
		link add link bond0 name tagged type vlan id 7
	EOF

	run on 1 xroce doctor bond0
	output_has '^warn +vlan +eth0 strips' '^ethtool -K eth0 rxvlan off$'
	on 1 ethtool -K eth0 rxvlan off
	run on 1 xroce doctor bond0
	output_has '^ok +vlan +eth0 leaves'
}
