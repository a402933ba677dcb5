# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
#
# What the guest's bats files load. Emulation makes every process dear, so a file builds its hosts
# once, and each case puts back what it changed.
#
# Soft-RoCE listens only in the initial namespace, which is host 2. xroce runs on host 1.

PATIENCE=${PATIENCE:-60}
POLL_SECONDS=0.2
# shellcheck source=../lib/test.bash
source "${BASH_SOURCE[0]%/*}/../lib/test.bash"
# shellcheck source=../lib/trains.bash
source "${BASH_SOURCE[0]%/*}/../lib/trains.bash"

export MODULE=$BUILD/tests/guest/$XROCE_GUEST/kmod/xroce.ko
export FIXTURE=$BUILD/tests/guest/$XROCE_GUEST/fixture/xroce_fixture.ko
export FIXTURE_NIC=$BUILD/tests/guest/$XROCE_GUEST/fixture/xroce_nic.ko
export TRAIN_MESSAGES=64
DEVICES=([1]=xroce0 [2]=soft)

begin_file() {
	begin_test
	stage "$BUILD"/tests/guest/{peer,requests} "$BUILD"/tests/traffic/{traffic,exchange}
	export STAGE PATH
	modprobe -a veth tun 8021q rdma_rxe crc32_generic
	add_host 1
	ip netns attach "$(namespace_of 2)" 1
	sysctl -qw net.ipv6.conf.{all,default}.accept_dad=0
}

# Hosts 1 and 2 back to back, with the Soft-RoCE device "soft" on host 2.
cable_to_soft_roce() {
	cable 1 eth0 2 eth0
	configure_host 1
	configure_host 2
	rdma link add soft type rxe netdev eth0
}

# load_lightly HOST IFACE OPTION...: emulated, the verifier takes seconds over the programs of trains.
load_lightly() {
	on "$1" xroce load --trains off "${@:2}"
}

# program HOST COMMAND...: a verbs program, on xroce on host 1 and on Soft-RoCE on host 2.
program() {
	if (($1 == 1)); then verbs "$@"; else on "$1" timeout "$PATIENCE" "${@:2}"; fi
}

# start_program JOB HOST COMMAND...
start_program() {
	if (($2 == 1)); then start_verbs "$@"; else start "$@"; fi
}

# pingpong SERVER-HOST ADDRESS OPTION...: between hosts 1 and 2, checking each payload. Both ends
# sleep on events, since they share one CPU.
pingpong() {
	local command=(ibv_ud_pingpong --events --chk --size 701 --iters 20 "${@:3}")

	start_program server "$1" "${command[@]}" -d "${DEVICES[$1]}"
	eventually is_listening "$1"
	program $((3 - $1)) "${command[@]}" -d "${DEVICES[3 - $1]}" "$2"
	finish server
}

# datagram FROM-HOST SOURCE DESTINATION [SL]: one message with immediate data to the other host,
# which checks it. Leaves the receiver's words in $output.
datagram() {
	local group='' qpn

	[[ $3 != @(239.*|ff*) ]] || group=$3
	start_program receiver $((3 - $1)) peer receive ${group:+"$group"}
	eventually has_printed receiver '^qpn'
	read -r _ qpn <"$STAGE/receiver.log"
	[[ -z $group ]] || qpn=0xffffff
	program "$1" peer send "$2" "$3" "$qpn" "${4:-0}"
	finish receiver
	output=$(<"$STAGE/receiver.log")
	[[ $output == *"from $2 "* ]]
}

# trains_to_soft_roce GID-INDEX ADDRESS SIZE: a checked stream of TRAIN_MESSAGES, in trains.
trains_to_soft_roce() {
	local before qpn

	before=$(counter 1 tx_trains)
	start_program receiver 2 traffic receive
	eventually has_printed receiver '^qpn'
	read -r _ qpn <"$STAGE/receiver.log"
	program 1 traffic chains "$1" "$2" "$qpn" "$3" "$TRAIN_MESSAGES"
	finish receiver
	counter_exceeds 1 tx_trains "$before"
}

# start_ends XROCE-OPTIONS SOFT-ROCE-OPTIONS OPTION...: of tests/traffic/exchange.c, as the jobs
# "xroce" and "soft". Each is requester and responder.
# shellcheck disable=SC2086 # several words
start_ends() {
	start_program soft 2 exchange -a 10.0.0.2 $2 "${@:3}"
	eventually is_listening 2
	start_program xroce 1 exchange -a 10.0.0.1 $1 "${@:3}" 10.0.0.2
}

finish_ends() {
	finish xroce && finish soft
}

end_file() {
	local device

	unload_all 1
	for device in /sys/class/infiniband/*; do
		[[ ! -e $device ]] || rdma link delete "${device##*/}"
	done
	[[ ! -d /sys/module/xroce ]] || rmmod xroce
	[[ ! -e /sys/class/net/eth0 ]] || ip link delete eth0
	ip netns delete "$(namespace_of 1)"
	ip netns delete "$(namespace_of 2)"
}

teardown_file() {
	end_file
}

setup() {
	: >"$STAGE/transcript"
}

# Any warning taints the kernel, and so fails the case that caused it and all after.
kernel_is_content() {
	(($(</proc/sys/kernel/tainted) & 0x2a0)) || return 0
	dmesg | tail -n 60
	return 1
}

end_case() {
	[[ -n ${BATS_TEST_COMPLETED-} ]] || uniq "$STAGE/transcript" | tail -n 30
	stop_jobs
	kernel_is_content
}

teardown() {
	end_case
}
