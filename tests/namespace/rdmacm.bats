#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Debian's udaddy and mckey, unmodified. Each connection is one MAD and ten messages each way.

load ../lib/test
load ../lib/rdmacm

setup() {
	begin_test
	two_hosts
	on 1 ip address add 10.0.0.11/24 dev eth0
	load_on 1
}

# udaddy_client HOST OPTION...
udaddy_client() {
	run -0 verbs "$1" udaddy "${@:2}"
	output_has '^data transfers complete'
	completes server
}

# How many datagrams XDP has passed on to a host's UDP, where nobody wants them.
udp_strays() {
	on "$1" nstat -asz UdpNoPorts | awk '/UdpNoPorts/ { print $2 }'
}

has_strays() {
	(($(udp_strays "$1")))
}

@test "udaddy over IPv4, with MADs that tshark decodes" {
	load_on 2
	start capture 1 xroce capture -w capture.pcap -c 2
	eventually has_printed capture '[Cc]apturing'
	start_udaddy 1
	udaddy_client 2 -s 10.0.0.1 -t 32
	counter_is 1 rx_messages 11
	counter_is 2 rx_messages 11

	finish capture
	run -0 --separate-stderr tshark -r capture.pcap -T fields -E separator=/s -e ip.src -e ip.dsfield \
		-einfiniband.{bth.destqp,deth.srcqp,deth.q_key,mad.{mgmtclass,attributeid,transactionid}}
	[[ ${lines[0]} == "10.0.0.2 0x20 0x000001 0x00000001 0x0000000080010000 0x07 0x0017 "* ]]
	[[ ${lines[1]} == "10.0.0.1 0x20 0x000001 0x00000001 0x0000000080010000 0x07 0x0018 ${lines[0]##* }" ]]
}

@test "udaddy over IPv6, with twenty connections at once" {
	load_on 2
	start_udaddy 1 -b fd00::1 -c 20
	udaddy_client 2 -s fd00::1 -c 20
	counter_is 1 rx_messages 220
	counter_is 2 rx_messages 220
}

@test "udaddy on one host goes through the loopback" {
	start_udaddy 1
	udaddy_client 1 -s 127.0.0.1
	start_udaddy 1 -b ::
	udaddy_client 1 -s fd00::1
	counter_is 1 loopback_messages 44
	counter_is 1 tx_messages 0
}

@test "a listener keeps its port through an upgrade" {
	load_on 2
	start_udaddy 1
	on 1 xroce upgrade
	run ! on 1 xroce run udaddy
	output_has 'Address already in use'
	udaddy_client 2 -s 10.0.0.1
}

@test "a request for a port that nobody has is passed on, and repeated" {
	load_on 2
	start_verbs client 2 udaddy -s 10.0.0.1
	eventually has_strays 1
	counter_is 1 rx_messages 0
	start_udaddy 1
	completes client
	completes server
	counter_is 2 tx_messages $((11 + $(udp_strays 1)))
}

@test "an unload reaches a program that waits for a reply" {
	load_on 2
	start_cm client 2 udaddy -s 10.0.0.1
	eventually has_strays 1
	on 2 xroce unload --force eth0
	eventually has_printed client DEVICE_REMOVAL
}

@test "mckey over IPv4 and IPv6, on the wire and on one host" {
	local job

	load_on 2
	on 1 ip route add 224.0.0.0/4 dev eth0
	start_mckey near4 1 -m 239.1.2.3
	start_mckey far4 2 -m 239.1.2.3 -b 10.0.0.2
	start_mckey far6 2 -m ff0e::123 -b fd00::2
	start_mckey sender4 1 -m 239.1.2.3 -s -o
	start_mckey sender6 1 -m ff0e::123 -b fd00::1 -s
	for job in near4 far4 far6 sender4 sender6; do
		completes "$job"
	done
	counter_is 1 loopback_messages 10
	counter_is 2 rx_messages 20
}

@test "private data, rejections, ports, endpoints and the service's guards" {
	stage "$BUILD/tests/rdmacm/calls"
	verbs 1 calls
}

@test "a withdrawal goes out with the port's own GUID" {
	local guid

	stage "$BUILD/tests/rdmacm/calls"
	start capture 1 xroce capture -w capture.pcap -c 2
	eventually has_printed capture '[Cc]apturing'
	verbs 1 calls '*any_guid'
	finish capture
	run -0 --separate-stderr tshark -r capture.pcap -T fields -einfiniband.cm.{req.localcaguid,rej.ari}
	guid=${lines[0]//[[:space:]]/}
	[[ $guid == 0x*fffe* && ${lines[1]//[[:space:]]/} == "${guid#0x}"* ]]
}

@test "on a paced link a farewell follows only a MAD that had its turn" {
	stage "$BUILD/tests/rdmacm/calls"
	on 1 xroce unload eth0
	on 1 xroce load eth0 --rate 1M
	run -0 verbs 1 calls '*in_a_loop'
	[[ $output =~ sent\ ([0-9]+)\ of\ ([0-9]+) ]]
	((BASH_REMATCH[1] < BASH_REMATCH[2]))
	counter_is 1 tx_messages $((2 * BASH_REMATCH[1]))
}

# calls_under BUILD-FOLDER
calls_under() {
	mkdir "$1"
	install -m 755 "$BUILD/$1"/{tests/rdmacm/linked-calls,libxroce-verbs.so} "$1"
	TSAN_OPTIONS=halt_on_error=1 as_user 1 timeout $((120 * ${FUZZ_SCALE:-1})) setarch -R "$1/linked-calls"
}

@test "the same under AddressSanitizer and UBSan" {
	calls_under san
}

@test "the same under ThreadSanitizer" {
	calls_under tsan
}

@test "a listener on any address hears a device that is loaded again" {
	load_on 2
	start_udaddy 1
	on 1 xroce unload --force eth0
	load_on 1
	eventually has_printed server 'port 7174 is bound again'
	udaddy_client 2 -s 10.0.0.1
}

@test "a listener on any address is told when its port on that device has been taken" {
	start_udaddy 1
	# shellcheck disable=SC2154 # set by start
	kill -STOP "${job_pids[server]}"
	on 1 xroce unload --force eth0
	load_on 1
	start_cm rival 1 udaddy
	eventually has_printed rival 'listening on port 7174'
	kill -CONT "${job_pids[server]}"
	eventually has_printed server DEVICE_REMOVAL
}

@test "UCX connects through librdmacm, and by TCP at an address that is not xroce's" {
	run -0 verbs 1 ucx_info -e -u t -P inter -A 10.0.0.1
	output_has 'cm rdmacm'
	on 1 ip -batch - <<-EOF
		link add spare up type veth peer name spare-peer
		link set spare-peer up
		address add 10.1.0.1/24 dev spare
	EOF
	run -0 verbs 1 ucx_info -e -u t -P inter -A 10.1.0.1
	output_has 'cm tcp'
}
