# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Trains to Soft-RoCE over a veth, of UD and of connections. It checks each packet's ICRC, and so
# its IPv4 ID.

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

@test "RC in both roles, over IPv6 and on a VLAN, and Soft-RoCE's wrong key" {
	before=$(counter 1 tx_trains)

	start_ends '-a fd00::1' '-a fd00::2' -n 4 -s 300000
	finish_ends
	start_ends '-a 10.7.0.1' '-a 10.7.0.2 -k' -n 8
	finish_ends
	counter_exceeds 1 tx_trains "$before"
	counter_is 1 requests_refused 1
}

@test "UC in both roles" {
	start_ends '' '' -n 4 -u -o sSwW -s 4000
	finish_ends
}

@test "RC waits for a receive, in both roles" {
	start_ends -l '' -n 2
	eventually counter_exceeds 1 rnr_naks_sent 1
	cue xroce
	finish_ends

	start_ends '' -l -n 2
	eventually counter_exceeds 1 rnr_waits 1
	cue soft
	finish_ends
}

# Soft-RoCE lets a bare ACK complete a fetch whose response was lost, so it fetches only while
# nothing on the way to it is lost.
@test "RC recovers from loss in either direction" {
	tc qdisc add dev eth0 root netem loss 3%
	start_ends '' '' -n 12 -t 16
	finish_ends
	[[ $(tc -s qdisc show dev eth0 root) == *'dropped '[1-9]* ]]

	nft -f - <<-EOF
		table ip loss {
			chain input {
				type filter hook input priority 0
				udp dport 4791 numgen inc mod 23 == 5 counter drop
			}
		}
	EOF
	start_ends '' '-o sSwW' -n 8 -t 16
	finish_ends
	[[ $(nft list table ip loss) == *'counter packets '[1-9]* ]]
	nft delete table ip loss
	tc qdisc delete dev eth0 root
}

@test "trains that the kernel has cut up reach Soft-RoCE" {
	cut_in_software
	on 1 ethtool -K eth0 txvlan off
	before=$(arrivals)

	trains_to_subnet fd00::2 61
	trains_to_subnet 10.7.0.2 701
	(($(arrivals) - before >= 2 * TRAIN_MESSAGES))
}
