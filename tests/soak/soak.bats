# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# `make soak`. Host 1's service runs throughout, while programs come, go and are killed. Host 2's is
# upgraded, killed and adopted. Four checked streams, an RC connection and one of rping's run from
# start to end, and a librdmacm listener takes checked connections from both hosts.

load ../faults/faults
load ../lib/exchange
load ../lib/rdmacm

# Of growth after the first fifth of the run, in each process.
ALLOWANCE_KB=1024

disturb() {
	SEED=$((SEED + round)) verbs 1 tenant massacre 10.0.0.1 10
	SEED=$((SEED + round)) verbs 1 caller massacre 10.0.0.1 3
	SEED=$((SEED + round)) verbs 2 caller massacre 10.0.0.1 3
	on 1 xroce stats --json >/dev/null
	((round % 2)) || kill_service 2
	on 2 xroce upgrade >/dev/null 2>&1
	((++round))
}

disturb_until() {
	while ((SECONDS < $1)); do
		disturb
	done
}

memory_kb() {
	awk '/^RssAnon/ { print $2 }' "/proc/$1/status"
}

# received_by JOB: on host 1.
received_by() {
	on 1 xroce qp --json | jq "map(select(.pid == $(pid_of "$1")) | .rx_messages) | add"
}

has_received_more() {
	(($(received_by "$1") > $2))
}

# rping ends at the first wrong byte or failed request.
start_rping() {
	start_cm rping-server 2 rping -s -V -S 10000
	await rping-server 'listening on port'
	start_verbs rping-client 1 rping -c -a 10.0.0.2 -V -S 10000
	eventually has_received_more rping-client 100
}

finish_rping() {
	eventually has_received_more rping-client "$(received_by rping-client)"
	stop rping-client
	stop rping-server
}

@test "traffic and churn for ${SOAK_SECONDS:=600} s leave memory flat" {
	local -A watched warm
	local start=$SECONDS round=0 name

	busy_hosts
	start_stream back 2 1
	start_stream group 2 1 239.1.2.3
	start_exchange 2 -s 200000
	start_verbs churn 1 tenant churn 10.0.0.1
	stage "$BUILD/tests/faults/caller"
	start_verbs listener 1 caller listen
	await listener listening
	start_rping
	watched[service]=$(service_pid 1)
	for name in churn listener {,rping-}{client,server} {wire,local,back,group}-{sender,receiver}; do
		watched[$name]=$(pid_of "$name")
	done

	disturb_until $((start + SOAK_SECONDS / 5))
	for name in "${!watched[@]}"; do
		warm[$name]=$(memory_kb "${watched[$name]}")
	done
	disturb_until $((start + SOAK_SECONDS))
	echo "seed $SEED, $round rounds of disturbance"
	for name in "${!watched[@]}"; do
		kb=$(memory_kb "${watched[$name]}")
		echo "$name: ${warm[$name]} kB, then $kb kB"
		((kb <= warm[$name] + ALLOWANCE_KB))
	done
	cue churn
	finish churn
	cue listener
	finish listener
	finish_rping
	finish_exchange
	nothing_is_lost_or_leaked
}

teardown() {
	[[ -z ${BATS_TEST_COMPLETED-} ]] || : >"$STAGE/transcript"
	end_test
}
