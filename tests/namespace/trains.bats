# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Trains from host 1: what takes them, their order beside clones, drops, pacing, and who receives.

load ../faults/faults
load ../lib/trains

# train_hosts [LOAD-OPTION...]: for host 1.
train_hosts() {
	needs_trains
	two_hosts
	on 1 xroce load eth0 "$@"
	load_on 2
}

# slow_qdisc RATE LIMIT [BURST]: a train that is longer than the burst is cut up first.
slow_qdisc() {
	on 1 tc qdisc add dev eth0 root tbf rate "$1" limit "$2" burst "${3:-64k}"
}

qdisc_shows() {
	on 1 tc -s -json qdisc show dev eth0 root | jq -e ".[0] | $1" >/dev/null
}

@test "chains cross a veth whole, over IPv4 and IPv6, and each message is counted" {
	MTU=9000 train_hosts

	chain_stream 2 chains 1 10.0.0.2 64 640
	chain_stream 2 chains 2 fd00::2 4096 640
	counter_exceeds 1 tx_trains 39
	counter_is 2 rx_trains "$(counter 1 tx_trains)"
	counter_is 1 tx_messages $((2 * 641))
	counter_is 2 rx_messages $((2 * 641))
	counter_is 1 tx_bytes $((640 * (64 + 4096)))
	counter_is 2 rx_bytes $((640 * (64 + 4096)))
}

@test "a QP keeps its order across trains and clones, also while trains wait in a qdisc" {
	train_hosts

	chain_stream 2 mixed 1 10.0.0.2 1024 20000
	counter_exceeds 1 tx_trains 0
	slow_qdisc 50mbit 1m 32k
	chain_stream 2 mixed 1 10.0.0.2 1024 3000
	qdisc_shows '.overlimits > 0 and .drops == 0'
}

@test "so it does where clones would take the native path, to a receiver in native XDP" {
	needs_trains
	two_hosts
	on 2 xroce load eth0 --mode native
	on 1 xroce load eth0 --trains on
	listing_shows 1 status '.[0].send_mode == "native"'
	slow_qdisc 50mbit 1m 32k

	chain_stream 2 mixed 1 10.0.0.2 1024 3000
	counter_exceeds 1 tx_trains 0
	qdisc_shows '.overlimits > 0 and .drops == 0'
}

# all_are_accounted_for COUNT
all_are_accounted_for() {
	(($(counter 1 tx_nic_refused) + $(counter 2 no_qp) == $1))
}

@test "what a qdisc drops and what arrives add up to what was sent, whole or cut" {
	train_hosts
	total=0

	for burst in 64k 4k; do
		slow_qdisc 10mbit 80k "$burst"
		# The service counts drops only while the NIC has a qdisc, and has to hear of it.
		on 1 xroce status >/dev/null
		refused=$(counter 1 tx_nic_refused) arrived=$(counter 2 no_qp)
		send_blindly 1000 3201
		total=$((total + 3201))
		counter_is 1 tx_messages "$total"
		eventually qdisc_shows '.qlen == 0'
		eventually all_are_accounted_for "$total"
		counter_exceeds 1 tx_nic_refused "$refused"
		counter_exceeds 2 no_qp "$arrived"
		on 1 tc qdisc delete dev eth0 root
	done
}

# A busy machine can only make this slower. Each context may be two batches ahead of the link.
@test "trains are held to --rate" {
	train_hosts --rate 20M

	start_receiver 2
	started=${EPOCHREALTIME//[^0-9]/}
	verbs 1 traffic chains 1 10.0.0.2 "$RECEIVER_QPN" 1024 1280
	((${EPOCHREALTIME//[^0-9]/} - started >= (1280 - 128) * 1100 * 8 / 20))
	finish receiver
	counter_exceeds 1 tx_trains 19
	counter_exceeds 1 paced_doorbells 0
}

@test "payloads may be unmapped once their post returns, on a link that stalls and in loopback" {
	MTU=9000 train_hosts --rate 200M

	chain_stream 2 unmapped 1 10.0.0.2 4096 3000
	counter_exceeds 1 tx_trains 0
	counter_exceeds 1 paced_doorbells 0
	chain_stream 1 unmapped 1 10.0.0.1 4096 3000
	chain_stream 1 mixed 1 10.0.0.1 4096 3000
}

@test "a receiver in generic XDP gets every message, with trains forced or not" {
	needs_trains
	two_hosts
	on 2 xroce load eth0 --mode generic

	for trains in auto on; do
		on 1 xroce load eth0 --trains "$trains"
		chain_stream 2 mixed 1 10.0.0.2 1024 3000
		[[ $trains == auto ]] || counter_exceeds 1 tx_trains 0
		on 1 xroce unload eth0
	done
	counter_is 2 rx_messages $((2 * 3001))
}

@test "so does one behind a bridge, where the sender cannot see it" {
	needs_trains
	bridged_hosts 2
	on 2 xroce load eth0 --mode generic
	load_on 1

	chain_stream 2 mixed 1 10.0.0.2 1024 3000
	counter_exceeds 1 tx_trains 0
	counter_is 2 rx_messages 3001
}

@test "chains for a link that is down complete and are counted, and trains resume with it" {
	train_hosts
	on 1 ip neighbour replace 10.0.0.2 lladdr 02:00:00:00:00:02 dev eth0

	on 2 ip link set eth0 down
	eventually listing_shows 1 status '.[0].state == "down"'
	send_blindly 300 320
	counter_is 1 tx_link_down 320
	counter_is 1 tx_messages 0
	on 2 ip link set eth0 up
	eventually listing_shows 1 status '.[0].state == "active"'
	chain_stream 2 chains 1 10.0.0.2 300 320
	counter_exceeds 1 tx_trains 0
}

@test "RoCE v1 and multicast stay clones" {
	needs_trains
	two_hosts
	on 1 xroce load eth0 --roce-v1 --trains on
	on 2 xroce load eth0 --roce-v1

	chain_stream 2 chains "$(gid_index 1 '.type == "v1" and .gid == "fd00::1"')" fd00::2 300 320
	start_verbs receiver 2 traffic receive 239.1.2.3
	await receiver ^qpn
	verbs 1 traffic chains 1 239.1.2.3 0xffffff 300 320
	finish receiver
	counter_is 1 tx_messages $((2 * 321))
	counter_is 1 tx_trains 0
}

@test "captures at both ends of a whole train show the same frames" {
	train_hosts
	for host in 1 2; do
		start "capture$host" "$host" xroce capture -w "$host.pcap" -c 64
		await "capture$host" capturing
	done

	send_blindly 301 32
	verbs 1 traffic blind 2 fd00::2 "$NOBODY" 61 32
	for host in 1 2; do
		finish "capture$host"
		tshark -r "$host.pcap" -x >"$host.hex"
	done
	[[ $(grep -c ^0000 1.hex) == 64 ]]
	diff 1.hex 2.hex
	counter_exceeds 2 rx_trains 1
}
