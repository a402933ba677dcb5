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

# fio_pair VERB OPTION...: 64 blocks, for each of which the server has a receive.
fio_pair() {
	local job=(fio --name=job --thread --ioengine=rdma --port=7000 --bs=64k --size=4m "${@:2}")

	start_listener 1 "${job[@]}" --rw=read --iodepth=64
	run -0 verbs 2 "${job[@]}" --rw=write --iodepth=4 --hostname=10.0.0.1 --verb="$1" --do_verify=0
	output_has 'err= 0' 'io=4096KiB'
	finish server
}

@test "fio's rdma engine sends blocks whose checksums its server verifies" {
	fio_pair send --verify=crc32c --verify_state_save=0
	has_printed server 'READ: .* io=4096KiB'
	received 1 $((4 << 20))
}

# It has no way to check the data of these.
@test "fio's rdma engine writes and reads" {
	fio_pair write
	received 1 $((4 << 20))
	fio_pair read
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

# scsi_test NAME: one of libiscsi's, from host 2.
scsi_test() {
	run -0 verbs 2 iscsi-test-cu -i "$INITIATOR" --dataloss --fail --test "SCSI.$1" "iser://10.0.0.1/$TARGET/1"
	output_has 'tests +1 +1 +1 +0'
}

# Verify10 reads blocks and sends them back for the target to compare. Write10 writes 0xa6.
@test "libiscsi reads a disk of tgt's over iSER, writes it, and reads it back" {
	head -c 16M /dev/urandom >disk
	start_iser_target 1
	run -0 verbs 2 iscsi-readcapacity16 -i "$INITIATOR" "iser://10.0.0.1/$TARGET/1"
	output_has '^Total size:16777216$'
	scsi_test Verify10.Simple
	scsi_test Write10.Simple
	tr '\0' '\246' </dev/zero | cmp -n 128K - disk
	scsi_test Verify10.Simple
	received 1 1000000
	received 2 1000000
}
