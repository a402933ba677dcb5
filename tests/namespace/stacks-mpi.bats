#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Debian's Open MPI over UCX: four ranks on four hosts joined by a bridge.

load ../lib/test
load ../lib/mpi

setup() {
	begin_test
	stage "$BUILD/tests/stacks/collectives"
	four_mpi_hosts
}

# start_job TRANSPORT ARGUMENT...
start_job() {
	launch mpirun --allow-run-as-root --host host1,host2,host3,host4 --bind-to none \
		--mca plm_rsh_agent remote-shell --mca plm_rsh_no_tree_spawn 1 --mca rtc ^hwloc \
		--mca mpi_yield_when_idle 1 -x "UCX_TLS=$1,self" xroce run collectives "${@:2}"
}

@test "MPI ping-pong, collectives and one-sided calls give the right results over rc_verbs" {
	start_job rc 8
	every_rank_finishes
}

@test "so they do when 1% of the frames are lost, which xroce resends" {
	lose_frames
	start_job rc 8
	every_rank_finishes
	lost_frames
	xroce_resent
}

@test "so they do over ud_verbs, where UCX resends them" {
	lose_frames
	start_job ud 8
	every_rank_finishes
	lost_frames
}

@test "MPI falls back on its own TCP where UCX has no RDMA device" {
	start_job tcp 1
	finish job
	has_printed job '^rank 3 checked 1 rounds'
	counter_is 1 tx_messages 0
}

lost_to_the_link() {
	(($(counter 2 tx_link_down) > 0))
}

@test "MPI carries on across a link flap" {
	start_job ud 8 "$STAGE/stop"
	eventually has_printed job 'rank 1 checked'
	on switch ip link set port2 down
	eventually lost_to_the_link
	on switch ip link set port2 up
	touch stop
	every_rank_finishes
}
