#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Debian's UCX, libfabric and pyverbs, unmodified, and a program that links the library.

load ../lib/test

UCX_PORT=13337
FABRIC_PORT=47592

setup() {
	begin_test
	two_hosts
	load_on 1 2
}

# carried HOST COUNTER LEAST
carried() {
	(($(counter "$1" "$2") >= $3))
}

# ucx_pair CLIENT-HOST TEST SIZE ITERATIONS: with the server on host 1.
ucx_pair() {
	local perftest=(env "UCX_TLS=${TRANSPORT:-ud},self" ucx_perftest -t "$2" -s "$3" -n "$4" -w 2)

	start_verbs server 1 "${perftest[@]}"
	eventually is_listening 1 "$UCX_PORT"
	run -0 verbs "$1" "${perftest[@]}" 10.0.0.1
	output_has "^Final: +$4 "
	finish server
}

# fabric_pair CLIENT-HOST OPTION...
fabric_pair() {
	start_verbs server 1 fi_pingpong -c -I 50 "${@:2}"
	eventually is_listening 1 "$FABRIC_PORT"
	run -0 verbs "$1" fi_pingpong -c -I 50 "${@:2}" 10.0.0.1
	output_has ' =50 '
	finish server
}

@test "xroce run supplies the stacks' settings and keeps the user's" {
	OMPI_MCA_pml=ob1 run -0 verbs 1 env
	output_has '^UCX_UD_VERBS_ETH_DGID_CHECK=n$' '^OMPI_MCA_pml=ob1$'
}

@test "ucx_info lists ud_verbs and rc_verbs on xroce0" {
	run -0 verbs 1 ucx_info -d
	output_has 'Transport: ud_verbs' 'Transport: rc_verbs' 'Device: xroce0:1'
	[[ $output != *ERROR* ]]
}

@test "UCX tag messages of 8 B to 1 MB cross the wire" {
	ucx_pair 2 tag_lat 8 200
	carried 2 rx_messages 200
	ucx_pair 2 tag_bw 4096 200
	ucx_pair 2 tag_bw 1048576 10
	carried 1 rx_bytes $((10 << 20))
}

@test "UCX active messages of 8 B to 1 MB cross the wire" {
	ucx_pair 2 ucp_am_lat 8 200
	carried 2 rx_messages 200
	ucx_pair 2 ucp_am_bw 1048576 10
	carried 1 rx_bytes $((10 << 20))
}

@test "UCX puts, gets and sends over rc_verbs" {
	TRANSPORT=rc ucx_pair 2 ucp_put_bw 1048576 10
	TRANSPORT=rc ucx_pair 2 tag_bw 1048576 10
	carried 1 rx_bytes $((20 << 20))
	TRANSPORT=rc ucx_pair 2 ucp_get 1048576 10
	carried 2 rx_bytes $((10 << 20))
}

@test "UCX on one host goes through the loopback" {
	ucx_pair 1 tag_bw 1048576 10
	carried 1 loopback_bytes $((10 << 20))
	counter_is 1 tx_messages 0
}

@test "libfabric's datagram endpoint works on the wire and on one host" {
	fabric_pair 2 -p verbs -e dgram -S 512
	carried 1 rx_messages 50
	fabric_pair 1 -p verbs -e dgram -S 512
	carried 1 loopback_messages 100
}

@test "libfabric's reliable ofi_rxd works on the wire and on one host" {
	fabric_pair 2 -p 'verbs;ofi_rxd' -e rdm -S 65536
	carried 1 rx_bytes $((50 << 16))
	fabric_pair 1 -p 'verbs;ofi_rxd' -e rdm -S 65536
	carried 1 loopback_bytes $((100 << 16))
}

@test "libfabric's message endpoint and ofi_rxm work on the wire" {
	fabric_pair 2 -p verbs -e msg -S 65536
	fabric_pair 2 -p 'verbs;ofi_rxm' -e rdm -S 524288
	carried 1 rx_bytes $((50 * (65536 + 524288)))
}

@test "pyverbs' own suite passes or skips, but for one test that shares a context" {
	local suite=/usr/share/doc/rdma-core/tests

	[[ -d $suite ]] || skip "dpkg is set to leave out $suite"
	cp -r "$suite" tests
	gunzip tests/*.gz
	run -1 verbs 1 /usr/bin/python3 -B tests/run_tests.py --dev xroce0 --gid 1 -v
	output_has '^Ran 273 tests' '^FAILED \(errors=1, skipped=' '^ERROR: test_imported_rc_ex_rdma_write'
	[[ $output =~ skipped=([0-9]+) ]]
	((BASH_REMATCH[1] <= 183))
	carried 1 loopback_messages 50
}

@test "a program that needs XRC is told so once and ends" {
	run -1 verbs 1 ibv_xsrq_pingpong -d xroce0 -g 1
	[[ $(grep -c '^xroce: not supported: XRC' <<<"$output") == 1 ]]
}

@test "XROCE_LOG turns on the debug log" {
	run -0 verbs 1 ibv_devinfo
	[[ $output != *"xroce: "* ]]
	XROCE_LOG=1 run -0 verbs 1 ibv_devinfo
	output_has '^xroce: opened xroce0'
}

@test "the example links through pkg-config and runs without xroce run" {
	local flags qpn

	stage "$BUILD/xroce.pc"
	read -ra flags < <(PKG_CONFIG_PATH=$STAGE pkg-config --cflags --libs xroce)
	cc -Wall -Wextra -Werror -o hello "$BATS_TEST_DIRNAME/../../tools/example/hello.c" "${flags[@]}"
	start server 1 "${UNPRIVILEGED[@]}" ./hello
	eventually has_printed server 'waiting on QP'
	qpn=$(grep -oE '[0-9]+' server.log)
	run -0 as_user 2 timeout "$PATIENCE" ./hello 10.0.0.1 "$qpn"
	one_line_says "^QP $qpn says: hello to you$"
	finish server
	counter_is 1 rx_messages 1
}
