# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Seeded fuzzing beside another user's streams. `make fuzz` runs it for longer, with a new seed.

load ../faults/faults
load ../lib/trains

rounds() {
	echo $(($1 * ${FUZZ_SCALE:-1}))
}

drops() {
	on 1 xroce stats --json | jq '.[0] | (.drops | add) + .rx_cnps'
}

# fuzz_frames MODE
fuzz_frames() {
	busy_hosts --roce-v1 --mode "$1"

	run -0 on 1 xroce run frames fuzz "$(rounds 100000)" "$(receive_program 1)"
	echo "seed $SEED: $output"
	read -r _ delivered _ dropped _ passed <<<"$output"
	((delivered && dropped && passed && dropped == $(drops)))
	nothing_is_lost_or_leaked
}

fuzz_connection() {
	echo "seed $SEED"
	on 1 xroce run frames fuzz-connection "$(rounds 10000)" "$(receive_program 1)"
}

@test "fuzz: the frame parser delivers what is sound, and counts or passes on the rest" {
	fuzz_frames native
}

@test "fuzz: so does the frame parser in tc" {
	fuzz_frames tc
}

@test "fuzz: only a sound write from an RC QP's peer changes its memory, in XDP and in tc" {
	busy_hosts --mode native
	fuzz_connection
	nothing_is_lost_or_leaked
	on 1 xroce unload eth0
	on 1 xroce load eth0 --mode tc
	fuzz_connection
}

@test "fuzz: scribbled rings and rubbish doorbells neither forge, read nor stop others' traffic" {
	# Unpaced, any sender can overrun a veth.
	two_hosts
	on 1 xroce load eth0 --rate 50M
	# Which opens the veth to the native path.
	on 2 xroce load eth0 --mode native
	keep_busy
	for host in 1 2; do
		start_verbs "witness$host" "$host" tenant witness
	done
	victim=$(qpn_of local-receiver)

	run -0 as_user 1 rogue fuzz-rings "$(rounds 30000)" "$victim" \
		"$(qpn_of witness1)" "$(qpn_of witness2)"
	echo "seed $SEED: $output"
	read -r _ rogue _ <<<"$output"
	for host in 1 2; do
		cue "witness$host"
		finish "witness$host"
		[[ $(grep ^from "witness$host.log") == "from $rogue" ]]
	done
	(($(counter 1 bad_doorbell) > 0))
	listing_shows 1 qp "map(select(.qpn == $victim) | .drops | add - .bad_qkey) == [0]"
	nothing_is_lost_or_leaked
}

@test "fuzz: lying virtio-net headers put nothing on the wire but the liar's own sound frames" {
	needs_trains
	two_hosts
	cut_in_software
	on 1 xroce load eth0 --trains on
	note_idle_footprint
	start_stream local 1 1
	start watch 2 "$BATS_TEST_DIRNAME/../faults/watch"
	await watch watching

	# The watcher's socket has room for no more than this.
	run -0 as_user 1 rogue fuzz-trains 1500 "$(qpn_of local-receiver)" "$NOBODY"
	echo "seed $SEED: $output"
	read -r _ rogue _ honest _ built <<<"$output"
	terminate watch
	sent=$(counter 1 tx_messages)
	[[ $(xargs <watch.log) =~ ^watching\ from\ $rogue\ ([0-9]+)\ to\ $((NOBODY))\ ([0-9]+)$ ]]
	((BASH_REMATCH[1] + BASH_REMATCH[2] == sent))
	((honest <= sent && sent < built))
	counter_exceeds 1 bad_doorbell 0
	nothing_is_lost_or_leaked
}

@test "fuzz: a reference delivers what its own process can read, or nothing" {
	busy_hosts

	run -0 as_user 1 rogue fuzz-references "$(rounds 5000)"
	echo "seed $SEED: $output"
	[[ $output != 'not offered' ]] || skip "XDP cannot read a sender's memory here"
	nothing_is_lost_or_leaked
}

@test "fuzz: control requests reach nobody else's objects, in a service built with sanitizers" {
	two_hosts
	start service 1 "$BUILD/san/xroce" load --foreground eth0
	await service 'xroce0 loaded'
	keep_busy

	echo "seed $SEED"
	as_user 1 rogue fuzz-control "$(rounds 5000)" "$(qpn_of local-receiver)"
	nothing_is_lost_or_leaked
	on 1 xroce unload eth0
	finish service
}
