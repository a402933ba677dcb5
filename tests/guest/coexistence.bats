# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Soft-RoCE keeps working on the NIC that xroce is attached to. It listens only in the initial
# namespace, so both ends of the veth are there.

load guest

setup_file() {
	begin_file
	sysctl -qw net.ipv4.conf.all.{accept_local=1,rp_filter=0,arp_ignore=1}
	ip -batch - <<-EOF
		link add eth0 up type veth peer name far
		link set far up
		address add 10.0.0.1/24 dev eth0
		address add 10.0.0.2/24 dev far
	EOF
	rdma link add local type rxe netdev eth0
	rdma link add soft type rxe netdev far
	insmod "$MODULE"
	xroce load eth0 3>&-
}

teardown_file() {
	xroce unload eth0
	sysctl -qw net.ipv4.conf.all.{accept_local=0,arp_ignore=0}
	end_file
}

# passes_xroce PROGRAM: 20 round trips, which arrive on eth0 and so go through xroce's program.
passes_xroce() {
	local command=("$1" --events --chk --size 701 --iters 20 -g 1)
	local arrivals=/sys/class/net/far/statistics/tx_packets before

	[[ $(xroce status) == *" module "* ]]
	before=$(<"$arrivals")
	start_program server 2 "${command[@]}" -d local
	eventually is_listening 2
	program 2 "${command[@]}" -d soft 127.0.0.1
	finish server
	(($(<"$arrivals") >= before + 20))
}

@test "Soft-RoCE's RC traffic passes xroce on its NIC" {
	passes_xroce ibv_rc_pingpong
}

@test "Soft-RoCE's UD traffic passes xroce on its NIC" {
	passes_xroce ibv_ud_pingpong
}
