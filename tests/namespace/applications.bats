#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Storage and machine-learning programs from Debian, unmodified, over RC.

load ../lib/test
load ../lib/rdmacm

setup() {
	begin_test
	two_hosts
	load_on 1 2
}

@test "fio's rdma engine writes and reads" {
	local job=(fio --name=job --thread --ioengine=rdma --port=7000 --bs=64k --size=4m --iodepth=4) verb

	for verb in write read; do
		start_listener 1 "${job[@]}" --rw=read
		start_verbs client 2 "${job[@]}" --rw=write --hostname=10.0.0.1 --verb="$verb"
		finish client
		finish server
		has_printed client 'err= 0'
	done
	received 1 $((4 << 20))
	received 2 $((4 << 20))
}

@test "Gloo's allreduce over its ibverbs transport gives the right sums" {
	local rank

	stage "$BUILD/tests/stacks/allreduce"
	install -d -m 777 store
	for rank in 0 1; do
		start_verbs "rank$rank" $((rank + 1)) allreduce "$rank" store
	done
	for rank in 0 1; do
		finish "rank$rank"
		received $((rank + 1)) 400000
	done
}

@test "libiscsi writes a disk of tgt's over iSER, and reads it back" {
	start_iser_target 1
	run -0 verbs 2 iscsi-readcapacity16 -i "$INITIATOR" "iser://10.0.0.1/$TARGET/1"
	output_has '^Total size:16777216$'
	run -0 verbs 2 iscsi-test-cu -i "$INITIATOR" --dataloss --fail --test SCSI.Write10.Simple,SCSI.Verify10.Simple "iser://10.0.0.1/$TARGET/1"
	output_has 'tests +2 +2 +2 +0'
	run -1 cmp -n 512 disk /dev/zero
	received 1 1000000
	received 2 1000000
}
