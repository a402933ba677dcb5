# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
#
# librdmacm's programs in the background. Their output is buffered, and they print no line once ready.

# start_cm JOB HOST PROGRAM...: on xroce, with the debug log.
start_cm() {
	XROCE_LOG=1 start_verbs "$@"
}

# start_udaddy HOST OPTION...: as the job "server".
start_udaddy() {
	start_cm server "$1" udaddy "${@:2}"
	eventually has_printed server 'listening on port 7174'
}

# start_mckey JOB HOST OPTION...
start_mckey() {
	start_cm "$1" "$2" mckey "${@:3}"
	eventually has_printed "$1" MULTICAST_JOIN
}

# completes JOB: udaddy's server returns 0 even if nobody came.
completes() {
	finish "$1" && has_printed "$1" '^data transfers complete'
}

# start_listener HOST PROGRAM...: as the job "server".
start_listener() {
	start_cm server "$@"
	eventually has_printed server 'listening on port'
}

# rping_pair SERVER-HOST CLIENT-HOST ADDRESS [OPTION...]: ten checked reads and writes.
rping_pair() {
	start_listener "$1" rping -s -a "$3" -V -C 10 -S 4000 "${@:4}"
	run -0 verbs "$2" rping -c -a "$3" -V -v -C 10 -S 4000 "${@:4}"
	output_has '^ping data: rdma-ping-9:'
	finish server
}

# received HOST BYTES: at least.
received() {
	(($(counter "$1" rx_bytes) >= $2))
}

TARGET=iqn.2001-04.org.example:disk
INITIATOR=iqn.2001-04.org.example:client

# start_iser_target HOST: tgt as the job "server", with the file "disk" as LUN 1 of TARGET.
start_iser_target() {
	local admin=(on "$1" tgtadm --lld iser --tid 1)

	export TGT_IPC_SOCKET=$STAGE/tgt
	truncate -s 16M "$STAGE/disk"
	XROCE_LOG=1 start server "$1" xroce run tgtd --foreground
	eventually has_printed server 'listening on port 3260'
	eventually "${admin[@]}" --mode target --op new --targetname "$TARGET"
	"${admin[@]}" --mode logicalunit --op new --lun 1 --backing-store "$STAGE/disk"
	"${admin[@]}" --mode target --op bind --initiator-address ALL
	"${admin[@]}" --mode target --op bind --initiator-name "$INITIATOR"
}
