# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
#
# tests/stacks/collectives as the job "job", with a rank on each of four hosts joined by a bridge.

four_mpi_hosts() {
	stage "${BASH_SOURCE[0]%/*}/../stacks/remote-shell"
	bridged_hosts 4
	load_on 1 2 3 4
}

# launch COMMAND...: on host 1. The hosts share memory, so it must keep UCX to the network.
launch() {
	start job 1 env "NAMESPACE_PREFIX=$(namespace_of '')" "TMPDIR=$STAGE" remote-shell host1 "$@"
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

xroce_resent() {
	local host

	for host in 1 2 3 4; do
		on "$host" xroce stats --json
	done | jq -se 'any(.. | .retransmissions? | numbers; . > 0)'
}
