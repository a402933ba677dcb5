# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Trains to Soft-RoCE over a veth. It checks each packet's ICRC, and so its IPv4 ID.

load guest

setup_file() {
	kernel_has_trains || return 0
	begin_file
	cable_to_soft_roce
	for host in 1 2; do
		on "$host" ip -batch - <<-EOF
			link add vlan7 link eth0 up type vlan id 7
			address add 10.7.0.$host/24 dev vlan7
		EOF
	done
	on 1 xroce load eth0 --trains on
}

teardown_file() {
	! kernel_has_trains || end_file
}

setup() {
	needs_trains
	: >"$STAGE/transcript"
}

arrivals() {
	echo "$(</sys/class/net/eth0/statistics/rx_packets)"
}

# trains_to_subnet ADDRESS SIZE: from host 1's address beside it.
trains_to_subnet() {
	trains_to_soft_roce "$(gid_index 1 ".gid | endswith(\"${1%2}1\")")" "$@"
}

@test "whole trains reach Soft-RoCE, over IPv4 and IPv6, and on a VLAN" {
	before=$(arrivals)

	trains_to_subnet 10.0.0.2 61
	trains_to_subnet fd00::2 701
	trains_to_subnet 10.7.0.2 701
	(($(arrivals) - before < TRAIN_MESSAGES))
}

@test "so do trains that the kernel has cut up" {
	cut_in_software
	on 1 ethtool -K eth0 txvlan off
	before=$(arrivals)

	trains_to_subnet fd00::2 61
	trains_to_subnet 10.7.0.2 701
	(($(arrivals) - before >= 2 * TRAIN_MESSAGES))
}
