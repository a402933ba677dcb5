#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# librdmacm's TCP port space, through Debian's programs, unmodified.

load ../lib/test
load ../lib/rdmacm

setup() {
	begin_test
	two_hosts
	load_on 1 2
}

start_endless_rping() {
	start_listener 1 rping -s -V
	start_cm client 2 rping -c -a 10.0.0.1 -V
	eventually received 1 10000
}

# Its server listens a second time, and its client crashes if that is not done within 0.25 s.
perftest_pair() {
	start_listener 1 "$1" -d xroce0 -R -F -n 50 -s 8192
	run verbs 2 "$1" -d xroce0 -R -F -n 50 -s 8192 10.0.0.1
	[[ $output == *'REJECTED; error: 8'* ]] || return 0
	stop server
	false
}

@test "rping over IPv4, with MADs that tshark decodes" {
	start capture 1 xroce capture -w capture.pcap
	eventually has_printed capture '[Cc]apturing'
	rping_pair 1 2 10.0.0.1
	received 1 $((10 * 4000))
	terminate capture

	run -0 --separate-stderr tshark -r capture.pcap -Y infiniband.mad -T fields -E separator=/s \
		-e ip.src -e infiniband.mad.attributeid
	[[ ${lines[*]:0:3} == '10.0.0.2 0x0010 10.0.0.1 0x0013 10.0.0.2 0x0014' ]]
	output_has ' 0x0015$' ' 0x0016$'
	run -0 --separate-stderr tshark -r capture.pcap -Y infiniband.cm.req -T fields -E separator=/s \
		-einfiniband.cm.req.{serviceid.dport,ip_cm.{sip4,dip4},pppmtu,prim_localacktout,maxcmretr}
	[[ ${lines[0]} == '0x1c06 10.0.0.2 10.0.0.1 0x03 0x11 0x0f' ]]
}

@test "rping over IPv6, and with QPs that it made itself" {
	rping_pair 1 2 fd00::1
	rping_pair 1 2 10.0.0.1 -q
	received 1 $((20 * 4000))
}

@test "rping on one host goes through the loopback" {
	rping_pair 1 1 10.0.0.1
	rping_pair 1 1 fd00::1
	counter_is 1 tx_messages 0
}

@test "ucmatose, with a TOS, an ACK timeout and ids that migrate" {
	start_listener 1 ucmatose -c 20 -m
	run -0 verbs 2 ucmatose -s 10.0.0.1 -c 20 -m -t 32 -a 14
	output_has '^data transfers complete'
	completes server
	received 1 $((20 * 10 * 100))
}

@test "rdma_server and rdma_client, which are synchronous" {
	start_listener 1 rdma_server
	run -0 verbs 2 rdma_client -s 10.0.0.1
	output_has 'end 0$'
	finish server
	has_printed server 'end 0$'
	# Its request, its confirmation and its message.
	(($(counter 1 rx_messages) >= 3))
}

@test "rstream checks its data, with sockets that block and that do not" {
	local mode

	# Not -T a: rstream takes a hang-up for an error even if the last data came with it.
	for mode in b n; do
		start_listener 1 rstream -S 100000 -C 5 -I 2 -T v -T "$mode"
		run -0 verbs 2 rstream -s 10.0.0.1 -S 100000 -C 5 -I 2 -T v -T "$mode"
		output_has '^custom +97k'
		finish server
	done
	received 1 2000000
}

@test "rcopy copies a file" {
	head -c 3000000 /dev/urandom >original
	install -d -m 777 copies
	start_listener 1 rcopy
	verbs 2 rcopy original "10.0.0.1:$STAGE/copies/copy"
	cmp original copies/copy
	received 1 3000000
}

@test "cmtime opens a thousand connections at once" {
	local PATIENCE=$((4 * PATIENCE))

	start_listener 1 cmtime
	run -0 verbs 2 cmtime -s 10.0.0.1 -c 1000
	output_has '^connect +:'
	[[ $output != *[Ee]rror* && $output != *fail* ]]
	(($(counter 1 rx_messages) >= 3000))
}

@test "perftest connects with -R" {
	local program

	for program in ib_write_bw ib_read_lat; do
		eventually perftest_pair "$program"
		((status == 0))
		output_has '^ 8192 +50 '
		finish server
	done
	received 1 $((50 * 8192))
}

@test "qperf connects with -cm1" {
	start_verbs server 1 qperf
	eventually is_listening 1 19765
	run -0 verbs 2 qperf 10.0.0.1 -cm1 -t 1 rc_bw rc_rdma_read_lat
	output_has '^ +bw += ' '^ +latency += '
	received 1 65536
}

@test "a port without a listener rejects, and an address without a host is an error" {
	run ! verbs 2 rping -c -a 10.0.0.1
	output_has 'REJECTED, error 8$'
	run ! verbs 2 rping -c -a fd00::1
	output_has 'REJECTED, error 8$'
	run ! verbs 2 rping -c -a 10.0.0.99
	output_has ADDR_ERROR
}

@test "a port below 1024 takes the capability" {
	run ! verbs 1 rping -s -p 700
	output_has 'Permission denied'
	XROCE_LOG=1 start server 1 "${UNPRIVILEGED[@]}" --{inh,ambient}-caps=+net_bind_service \
		xroce run rping -s -p 700 -C 1
	eventually has_printed server 'listening on port 700'
	verbs 2 rping -c -a 10.0.0.1 -p 700 -C 1
	finish server
}

@test "only ids of one user can reuse an address" {
	cat >reuse <<-EOF
		import ctypes, sys, time
		ctypes.CDLL("librdmacm.so.1", ctypes.RTLD_GLOBAL)
		cm, id = ctypes.CDLL(None, use_errno=True), ctypes.c_void_p()
		cm.rdma_create_id(None, ctypes.byref(id), None, 0x106)
		cm.rdma_set_option(id, 0, 1, ctypes.byref(ctypes.c_int(1)), ctypes.c_size_t(4))
		failed = cm.rdma_bind_addr(id, bytes([2, 0, 30, 0]) + bytes(12))
		print("errno", failed and ctypes.get_errno(), flush=True)
		time.sleep(int(sys.argv[1]))
	EOF
	start_verbs first 1 /usr/bin/python3 reuse 1000
	eventually has_printed first '^errno 0$'
	[[ $(verbs 1 /usr/bin/python3 reuse 0) == 'errno 0' ]]
	[[ $(on 1 xroce run /usr/bin/python3 reuse 0) == 'errno 98' ]]
}

@test "a request that is lost is repeated" {
	on 1 xroce unload eth0
	start_verbs client 2 rping -c -a 10.0.0.1 -C 1 -V
	eventually counter_is 2 tx_messages 1
	# shellcheck disable=SC2154 # set by start
	kill -STOP "${job_pids[client]}"
	load_on 1
	start_listener 1 rping -s -C 1 -V
	kill -CONT "${job_pids[client]}"
	finish client
	finish server
}

@test "the peer of a killed process is disconnected, after an upgrade too" {
	start_endless_rping
	stop client
	eventually has_printed server EVENT_DISCONNECTED
	stop server

	start_listener 1 rping -s -V
	on 1 xroce upgrade
	start_cm client 2 rping -c -a 10.0.0.1 -V
	eventually has_printed server EVENT_ESTABLISHED
	on 1 xroce upgrade
	stop server
	eventually has_printed client EVENT_DISCONNECTED
}

@test "so is that of one killed while its service was dead, once the port is adopted" {
	start_endless_rping
	kill -KILL "$(on 2 xroce status --json | jq -e 'first(.. | .service_pid? | numbers)')"
	stop client
	eventually load_on 2
	eventually has_printed server EVENT_DISCONNECTED
}
