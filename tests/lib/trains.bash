# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
#
# What the tests of trains share. A MANNER is one of tests/traffic/chains.c.

# No QP has this number, so a port counts what comes for it as no_qp.
export NOBODY=0x7fffff

kernel_has_trains() {
	printf '6.2\n%s\n' "$(uname -r)" | sort --check=quiet --version-sort
}

needs_trains() {
	kernel_has_trains || skip "trains need Linux 6.2"
}

# hops HOST: their names.
hops() {
	on "$1" ip -brief link show | grep -oE '^xroce[0-9]+hop[0-9]+' || true
}

# has_hops HOST COUNT
has_hops() {
	[[ $(hops "$1" | wc -l) == "$2" ]]
}

# gid_index HOST JQ-CONDITION
gid_index() {
	on "$1" xroce gid --json | jq -e "first(.[] | select($2)) | .index"
}

# counter_exceeds HOST NAME VALUE
counter_exceeds() {
	(($(counter "$1" "$2") > $3))
}

# Waits for host 1 to send more trains than it has.
trains_are_running() {
	eventually counter_exceeds 1 tx_trains "$(counter 1 tx_trains)"
}

# chain_stream TO-HOST MANNER GID-INDEX ADDRESS SIZE COUNT: from host 1, checked from start to end.
chain_stream() {
	start_receiver "$1"
	verbs 1 traffic "$2" "$3" "$4" "$RECEIVER_QPN" "$5" "$6"
	finish receiver
	has_printed receiver "^received $6$"
}

# start_chains MANNER SIZE: from host 1 to host 2, until finish_traffic.
start_chains() {
	start_receiver 2
	start_verbs sender 1 traffic "$1" 1 10.0.0.2 "$RECEIVER_QPN" "$2"
	eventually has_printed sender flowing
}

# send_blindly SIZE COUNT: chains from host 1 for nobody on host 2.
send_blindly() {
	verbs 1 traffic blind 1 10.0.0.2 "$NOBODY" "$1" "$2"
}

# Makes the kernel cut up the trains of host 1, which must have --trains on.
cut_in_software() {
	on 1 ethtool -K eth0 tx-udp-segmentation off tx off >/dev/null 2>&1
}
