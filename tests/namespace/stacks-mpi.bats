#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Debian's Open MPI over UCX: four ranks on four hosts joined by a bridge.

load ../lib/test

setup() {
	begin_test
	stage "$BUILD/tests/stacks/collectives" "$BATS_TEST_DIRNAME/../stacks/remote-shell"
	bridged_hosts 4
	load_on 1 2 3 4
}

# start_job ARGUMENT...: the hosts share memory, so UCX must be kept to the network.
start_job() {
	start job 1 env "NAMESPACE_PREFIX=$(namespace_of '')" "TMPDIR=$STAGE" remote-shell host1 \
		mpirun --allow-run-as-root --host host1,host2,host3,host4 --bind-to none \
		--mca plm_rsh_agent remote-shell --mca plm_rsh_no_tree_spawn 1 --mca rtc ^hwloc \
		--mca mpi_yield_when_idle 1 -x "UCX_TLS=${TRANSPORT:-ud},self" xroce run collectives "$@"
}

every_rank_finishes() {
	local host

	finish job
	for host in 1 2 3 4; do
		has_printed job "^rank $((host - 1)) checked [0-9]+ rounds"
		(($(counter "$host" rx_bytes) > 500000))
	done
}

lose_frames() {
	on switch nft -f - <<-EOF
		table bridge loss {
			chain forward {
				type filter hook forward priority 0
				udp dport 4791 numgen inc mod 100 == 0 counter drop
			}
		}
	EOF
}

lost_frames() {
	[[ $(on switch nft list table bridge loss) == *'counter packets '[1-9]* ]]
}

@test "MPI ping-pong, collectives and one-sided calls give the right results" {
	start_job 8
	every_rank_finishes
}

@test "MPI gives the right results when 1% of the frames are lost" {
	lose_frames
	start_job 8
	every_rank_finishes
	lost_frames
}

@test "so it does over rc_verbs, where xroce resends them" {
	lose_frames
	TRANSPORT=rc start_job 8
	every_rank_finishes
	lost_frames
	listing_shows 1 stats 'any(.. | .retransmissions? | numbers; . > 0)'
}

lost_to_the_link() {
	(($(counter 2 tx_link_down) > 0))
}

@test "MPI carries on across a link flap" {
	start_job 8 "$STAGE/stop"
	eventually has_printed job 'rank 1 checked'
	on switch ip link set port2 down
	eventually lost_to_the_link
	on switch ip link set port2 up
	touch stop
	every_rank_finishes
}
