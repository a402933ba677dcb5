# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
#
# Checked work in both directions of a connection. An OPTION is one of tests/traffic/exchange.c.

# start_exchange SERVER-HOST OPTION...: with a client on host 1, until finish_exchange.
start_exchange() {
	stage "$BUILD/tests/traffic/exchange"
	start_verbs server "$1" exchange "${@:2}"
	eventually is_listening "$1"
	start_verbs client 1 exchange "${@:2}" "10.0.0.$1"
	eventually has_printed client flowing
}

# Fails if any work failed, or left the wrong bytes.
finish_exchange() {
	terminate client && finish server
}

# exchange_with SERVER-HOST OPTION...: from start to end.
exchange_with() {
	stage "$BUILD/tests/traffic/exchange"
	run_pair "$1" 1 "10.0.0.$1" exchange -n 20 "${@:2}"
}

# Waits for host 1 to receive many rounds more than it has.
exchange_goes_on() {
	eventually counter_exceeds 1 rx_messages $(($(counter 1 rx_messages) + 2000))
}

# ends_have EVENT...: both hosts come to count each.
ends_have() {
	local event

	for event; do
		eventually counter_exceeds 1 "$event" 0
		eventually counter_exceeds 2 "$event" 0
	done
}

either_end_has() {
	counter_exceeds 1 "$1" 0 || counter_exceeds 2 "$1" 0
}

# in_transit RULE: what the switch of bridged_hosts does to RoCE, to which a train is one packet.
in_transit() {
	on switch nft -f - <<-EOF
		flush ruleset
		table bridge transit {
			chain forward {
				type filter hook forward priority 0
				udp dport 4791 $1
			}
		}
	EOF
}
