# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# librdmacm's programs on xroce, against the kernel's own connection manager over Soft-RoCE.

load guest
load ../lib/rdmacm

setup_file() {
	begin_file
	modprobe rdma_ucm
	chmod 666 /dev/infiniband/rdma_cm
	cable_to_soft_roce
	load_on 1
}

teardown_file() {
	unload_all 2
	end_file
	[[ ! -e /sys/class/net/spare ]] || ip link delete spare
}

kernel_listens() {
	[[ $(rdma resource show cm_id) == *LISTEN* ]]
}

start_kernel_udaddy() {
	start kernel 2 udaddy "$@"
	eventually kernel_listens
}

@test "udaddy, Soft-RoCE as server" {
	start_kernel_udaddy -b fd00::2
	verbs 1 udaddy -s fd00::2
	completes kernel
}

@test "udaddy, xroce as server" {
	start_udaddy 1
	program 2 udaddy -s 10.0.0.1
	completes server
}

@test "the kernel's answer for a port without a listener arrives" {
	run ! verbs 1 udaddy -s 10.0.0.2
	output_has 'UNREACHABLE, error: 1$'
}

# mckey destroys its QP right after posting, which Soft-RoCE's worker may not have got to.
kernel_mckey_reaches_receiver() {
	program 2 mckey -m 239.1.2.4 -b 10.0.0.2 -s -o && has_ended receiver
}

# Soft-RoCE's attach opens no Ethernet filter for an IPv4 group, but a veth has none.
@test "mckey in both directions" {
	local job

	start kernel_receiver 2 mckey -m 239.1.2.3 -b 10.0.0.2
	start_mckey receiver 1 -m 239.1.2.4 -b 10.0.0.1
	# They spin, on the one CPU.
	# shellcheck disable=SC2154 # set by start
	renice -n 10 "${job_pids[@]}"
	start_cm sender 1 mckey -m 239.1.2.3 -b 10.0.0.1 -s -o
	eventually kernel_mckey_reaches_receiver
	for job in sender receiver kernel_receiver; do
		completes "$job"
	done
}

@test "on a NIC with both, Soft-RoCE keeps its QP 1 and its ports" {
	load_on 2
	start_kernel_udaddy
	run ! verbs 2 udaddy
	output_has 'Address already in use'
	verbs 1 udaddy -s 10.0.0.2
	completes kernel

	start_udaddy 2 -b 10.0.0.2
	run ! program 2 udaddy -b 10.0.0.2
	verbs 1 udaddy -s 10.0.0.2
	completes server
}

start_kernel_rping() {
	start kernel 2 rping -s -V "$@"
	eventually kernel_listens
}

@test "rping, Soft-RoCE as server" {
	start_kernel_rping -a fd00::2 -C 3 -S 4000
	run -0 verbs 1 rping -c -a fd00::2 -C 3 -S 4000 -V -v
	output_has 'rdma-ping-2:'
	finish kernel
}

@test "rping, xroce as server" {
	start_listener 1 rping -s -C 3 -S 4000 -V
	run -0 program 2 rping -c -a 10.0.0.1 -C 3 -S 4000 -V -v
	output_has 'rdma-ping-2:'
	finish server
}

@test "each side rejects the other's request for a port without a listener" {
	run ! verbs 1 rping -c -a 10.0.0.2
	output_has 'REJECTED, error 8$'
	run ! program 2 rping -c -a 10.0.0.1
	output_has 'REJECTED, error 8$'
}

@test "each side disconnects the other when its process is killed" {
	start_kernel_rping
	start_cm client 1 rping -c -a 10.0.0.2
	eventually listing_shows 1 qp 'any(.rx_messages > 10)'
	stop client
	eventually has_printed kernel 'DISCONNECT EVENT'
	stop kernel

	start_listener 1 rping -s
	start kernel 2 rping -c -a 10.0.0.1
	eventually has_printed server EVENT_ESTABLISHED
	stop kernel
	eventually has_printed server EVENT_DISCONNECTED
}

@test "on a NIC with both, the service leaves requests to the kernel's listener" {
	local sent

	load_on 2
	sent=$(counter 2 tx_messages)
	start_kernel_rping -C 1
	run ! verbs 2 rping -s
	output_has 'Address already in use'
	verbs 1 rping -c -a 10.0.0.2 -C 1 -V
	finish kernel
	counter_is 2 tx_messages "$sent"
}

@test "under xroce run, other devices' addresses are the kernel's" {
	load_on 2
	ip -batch - <<-EOF
		link add spare up type veth peer name spare-peer
		link set spare-peer up
		address add 10.1.0.2/24 dev spare
	EOF
	rdma link add other type rxe netdev spare
	start kernel 2 xroce run udaddy
	eventually kernel_listens
	program 2 xroce run udaddy -s 10.1.0.2
	completes kernel
	start kernel 2 xroce run rping -s -C 1
	eventually kernel_listens
	program 2 xroce run rping -c -a 10.1.0.2 -C 1 -V
	finish kernel
}

@test "an id's TOS gives its service level by the VLAN's egress map" {
	local tos_and_level

	on 1 ip -batch - <<-EOF
		link add link eth0 name tagged up type vlan id 7 egress-qos-map 0:1 6:5
		address add 10.7.0.1/24 dev tagged
	EOF
	eventually listing_shows 1 gid 'any(.gid | endswith("10.7.0.1"))'
	on 1 ip neighbour add 10.7.0.2 lladdr 02:00:00:00:07:02 dev tagged
	for tos_and_level in 0:1 16:5 8:0; do
		# Nobody answers, so the handle of its request stays.
		start_verbs client 1 udaddy -s 10.7.0.2 -t "${tos_and_level%:*}"
		eventually listing_shows 1 ah \
			"map(select(.command == \"udaddy\") | [.traffic_class, .sl]) == [[${tos_and_level/:/,}]]"
		stop client
	done
	on 1 ip link delete tagged
}

find_disk() {
	disk=$(find /sys/block/ -name 'sd*' -printf /dev/%f) && [[ -b $disk ]]
}

@test "the kernel's iSER initiator writes a disk of tgt's on xroce, and reads it back" {
	local disk

	modinfo sd_mod >/dev/null || skip "the guest's cached kernel has no SCSI; delete that cache"
	modprobe -a ib_iser sd_mod
	start_iser_target 1

	on 2 iscsistart -i "$INITIATOR" -t "$TARGET" -g 1 -a 10.0.0.1 -P iface.transport_name=iser
	eventually find_disk
	head -c 1M /dev/urandom >original
	dd if=original of="$disk" bs=128k oflag=direct
	dd if="$disk" bs=128k count=8 iflag=direct | cmp - original
	cmp -n 1M original disk
	echo 1 >"/sys/block/${disk##*/}/device/delete"
}
