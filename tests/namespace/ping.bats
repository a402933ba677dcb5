#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# xroce ping, and the responder that load --answer-pings starts.

load ../lib/test
load ../lib/trains

PING_QPN=$((0xfffffe))

await_responder() {
	eventually listing_shows "$1" qp "any(.qpn == $PING_QPN and .state == \"RTS\")"
}

# answering_pair [OPTION...]: host 2 answers host 1.
answering_pair() {
	two_hosts
	on 1 xroce load eth0 --roce-v1
	on 2 xroce load eth0 --roce-v1 --answer-pings "$@"
	await_responder 2
}

# ping_from HOST ARGUMENT...
ping_from() {
	as_user "$1" xroce ping --count 1 --timeout "$PATIENCE" "${@:2}"
}

# forge SOURCE-QPN PAYLOAD: a packet from host 1 to host 2's responder, made by scapy.
forge() {
	on 1 /usr/bin/python3 -B - "$@" <<-EOF
		import socket, sys
		from scapy.contrib.roce import BTH
		from scapy.layers.inet import IP, UDP, Ether
		wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
		wire.bind(("eth0", 0))
		for qpn, payload in zip(sys.argv[1::2], sys.argv[2::2]):
		    deth = b"ping" + int(qpn, 0).to_bytes(4, "big")
		    wire.send(bytes(Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02") /
		                    IP(src="10.0.0.1", dst="10.0.0.2") / UDP(dport=4791) /
		                    BTH(opcode=0x64, dqpn=$PING_QPN) / (deth + payload.encode())))
	EOF
}

@test "any user pings over IPv4, IPv6, a link-local address and RoCE v1" {
	answering_pair
	v1=$(on 1 xroce gid find 10.0.0.1 --type v1 --json | jq '.[0].index')

	while read -ra arguments; do
		run -0 ping_from 1 "${arguments[@]}"
		output_has 'bytes from .*: seq=1 time=[0-9.]+ ms' '^1 sent, 1 answered, round trip'
	done <<-EOF
		10.0.0.2
		[fd00::2] --size 1024
		fe80::ff:fe00:2%eth0 --size 8
		10.0.0.2 --gid-index $v1 --device eth0
	EOF
	counter_is 2 rx_messages 4
	counter_is 2 tx_bytes $((64 + 1024 + 8 + 64))
}

@test "a port pings itself, by GID or by LID" {
	answering_pair
	on 2 xroce load --infiniband --lid 8 --lmc 2 --answer-pings
	eventually listing_shows 2 qp 'map(.state) == ["RTS", "RTS"]'

	run -0 ping_from 2 10.0.0.2 --count 3 --interval 0.001
	output_has '^3 sent, 3 answered'
	ping_from 2 10
	listing_shows 2 stats 'map([.loopback_messages, .tx_messages]) == [[6, 0], [2, 0]]'
}

@test "a port that has not opted in counts the ping and says nothing" {
	answering_pair

	run -1 ping_from 2 10.0.0.1 --timeout 0.05
	output_has '^no answer from 10.0.0.1' '^1 sent, 0 answered' --answer-pings
	eventually counter_is 1 no_qp 1
	counter_is 1 tx_messages 0
}

@test "answers, other responders and runts are not answered" {
	answering_pair

	forge 0x200000 'xr!1seq.' "$PING_QPN" 'xr?1seq.' 0xffffff 'xr?1seq.' 0x200000 'xr?1' \
		0x200000 'xr?1seq.real'
	eventually counter_is 1 no_qp 1
	counter_is 2 rx_messages 5
	counter_is 2 tx_messages 1
	counter_is 2 tx_bytes 12
}

@test "the responder has no privilege, and works on a port restricted to a group" {
	answering_pair --group 4242
	pid=$(on 2 xroce qp --json | jq '.[0].pid')

	run -0 cat "/proc/$pid/status"
	output_has '^Uid:(.65534){4}$' '^Gid:(.4242){4}$' '^CapPrm:.0+$'
	ping_from 1 10.0.0.2
}

@test "the responder follows an upgrade and an adoption, and does not hold up unload" {
	answering_pair

	for restart in upgrade adopt; do
		old=$(on 2 xroce qp --json | jq '.[0].pid')
		if [[ $restart == upgrade ]]; then
			on 2 xroce upgrade
		else
			kill -KILL "$(on 2 xroce status --json | jq '.[0].service_pid')"
			on 2 xroce load eth0
		fi
		eventually listing_shows 2 qp "any(.pid != $old and .state == \"RTS\")"
		ping_from 1 10.0.0.2
	done
	on 2 xroce unload eth0
	eventually host_is_clean 2
}

@test "an interrupted ping sums up" {
	answering_pair
	start ping 1 xroce ping 10.0.0.2 --interval 0.01
	eventually has_printed ping seq=2

	terminate ping
	has_printed ping 'sent, [0-9]+ answered, round trip'
}

@test "a ping that cannot be sent gets one line" {
	answering_pair

	run -1 ping_from 1 10.0.0.2 --size 1025
	one_line_says 1025 MTU
	run -1 ping_from 1 192.0.2.1
	one_line_says 192.0.2.1 'ip route'
	run -2 ping_from 1 239.1.1.1
	one_line_says 'one host'
}

# Host 2 answers host 1 across a switch.
switched_pair() {
	bridged_hosts 2
	on 1 xroce load eth0 --mode generic
	on 2 xroce load eth0 --mode generic --answer-pings
	await_responder 2
	ping_from 1 10.0.0.2
}

# switch_drops MATCH...
switch_drops() {
	on switch nft "table netdev switch { chain in {
		type filter hook ingress device port1 priority 0; $* drop; }; }"
}

@test "the largest size that gets through is found" {
	switched_pair
	run -0 ping_from 1 10.0.0.2 --largest
	one_line_says 'up to 1024 bytes'

	# IP, UDP, BTH, DETH and ICRC make 52 bytes.
	switch_drops ip length gt $((700 + 52))
	for how in --largest --size=1001; do
		run -1 ping_from 1 10.0.0.2 "$how" --timeout 0.3
		output_has 'up to 700 bytes' MTU
		fails output_has answer-pings
	done
}

@test "--train proves that a path carries trains, and tells one that carries only single frames" {
	needs_trains
	switched_pair
	for size in 8 1024; do
		run -0 ping_from 1 10.0.0.2 --train --size "$size"
		one_line_says "train of 16 messages of $size bytes gets through"
	done
	counter_is 2 rx_trains 2

	switch_drops meta length gt 1500
	run -1 ping_from 1 10.0.0.2 --train --size 1024 --timeout 0.3
	one_line_says 'answers one ping' '--trains off'
	switch_drops udp dport 4791
	run -1 ping_from 1 10.0.0.2 --train --timeout 0.05
	one_line_says 'did not answer'
}

@test "--train is refused where no train would be sent" {
	two_hosts
	on 1 xroce load eth0 --roce-v1 --trains off

	run -1 ping_from 1 10.0.0.2 --train
	one_line_says 'xroce0 sends no trains'
	run -1 ping_from 1 10.0.0.1 --train
	one_line_says 'other ports'
	run -1 ping_from 1 10.0.0.2 --train --gid-index "$(gid_index 1 '.type == "v1"')"
	one_line_says 'RoCE v2'
	run -2 ping_from 1 10.0.0.2 --train --largest
	one_line_says 'not both'
	counter_is 1 tx_messages 0
}

@test "a filtered path is told from a port that has not opted in" {
	switched_pair
	switch_drops udp dport 4791
	before=$(on 2 xroce stats --json)

	run -1 ping_from 1 10.0.0.2 --timeout 0.05
	output_has 'If no counter moves, the path filters UDP port 4791'
	[[ $(on 2 xroce stats --json) == "$before" ]]
}
