# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Pacing. A busy machine can only make these slower, so time is bounded from below alone.

load ../faults/faults

# Of 1024 bytes over IPv4: on the link, each takes more than 1100 bytes' time.
MICROSECONDS_PER_MESSAGE_AT_20M=$((1100 * 8 / 20))
# Each context may be two batches ahead of the link.
HEAD_START=64

paced_hosts() {
	two_hosts
	on 1 xroce load eth0 --rate 20M
	# Which opens the veth to the native path.
	on 2 xroce load eth0 --mode native
}

now() {
	echo "${EPOCHREALTIME//[^0-9]/}"
}

# kept_to_rate START MESSAGES
kept_to_rate() {
	(($(now) - $1 >= $2 * MICROSECONDS_PER_MESSAGE_AT_20M))
}

@test "a fast sender is slowed to --rate and loses nothing, after an upgrade too" {
	paced_hosts
	on 1 xroce upgrade
	listing_shows 1 status '.[0].rate_mbps == 20'

	started=$(now)
	stream 1 2 1 10.0.0.2 1024 2000
	kept_to_rate "$started" $((2000 - HEAD_START))
	(($(counter 1 paced_doorbells) > 0))
}

@test "a sender that will not wait is held to the rate, and another gets its turns" {
	paced_hosts
	start_stream polite 1 2

	started=$(now)
	run -0 as_user 1 rogue flood 200000
	read -r _ sent _ held <<<"$output"
	((sent && held))
	kept_to_rate "$started" $((sent - HEAD_START))
	finish_streams
}

@test "a batch that the kernel refuses books no time on the link" {
	two_hosts
	on 1 xroce load eth0 --rate 20M

	# The flood takes the native path, to which a veth without XDP on its peer is closed.
	run -0 as_user 1 rogue flood 100
	[[ $output != 'sent '[1-9]* ]] || skip "before Linux 6.3 such frames are built and then lost"
	[[ $output == 'sent 0 held 0' ]]
}

@test "loopback is never paced, nor a virtual link unless asked" {
	paced_hosts

	stream 1 1 1 10.0.0.1 1024 5000
	counter_is 1 paced_doorbells 0
	listing_shows 2 status '.[0].rate_mbps == null'
}
