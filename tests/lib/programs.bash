# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
#
# Programs that run in the background of a bats test.

declare -gA job_pids=()

# start JOB HOST COMMAND...: as root; the output goes to $STAGE/JOB.log.
start() {
	echo "$2# ${*:3} &" >>"$STAGE/transcript"
	# Emptied here, or a caller could read the last job's output before this one starts.
	: >"$STAGE/$1.log"
	ip netns exec "$(namespace_of "$2")" "${@:3}" >"$STAGE/$1.log" 2>&1 3>&- &
	job_pids[$1]=$!
}

# start_verbs JOB HOST PROGRAM...: an unprivileged verbs program.
start_verbs() {
	start "$1" "$2" "${UNPRIVILEGED[@]}" xroce run -- "${@:3}"
}

pid_of() {
	echo "${job_pids[$1]}"
}

# cue JOB
cue() {
	kill -USR1 "$(pid_of "$1")"
}

has_ended() {
	! kill -0 "${job_pids[$1]}" 2>/dev/null
}

# finish JOB: waits for it, prints its output and returns its status.
finish() {
	local pid=${job_pids[$1]}

	eventually has_ended "$1" || return
	unset "job_pids[$1]"
	cat "$STAGE/$1.log"
	wait "$pid"
}

# terminate JOB: like finish, for one that runs until SIGTERM.
terminate() {
	kill -TERM "${job_pids[$1]}"
	finish "$1"
}

# stop JOB [SIGNAL]: whatever its status.
stop() {
	kill "-${2:-KILL}" "${job_pids[$1]}" 2>/dev/null || true
	finish "$1" 2>/dev/null || true
}

stop_jobs() {
	local job

	for job in "${!job_pids[@]}"; do
		stop "$job"
	done
}

# has_printed JOB PATTERN
has_printed() {
	grep -qE -- "$2" "$STAGE/$1.log"
}

# is_listening HOST [TCP-PORT]: by default the port of the stock verbs programs.
is_listening() {
	[[ -n $(on "$1" ss -Hltn "sport = ${2:-18515}") ]]
}

# run_pair SERVER-HOST CLIENT-HOST SERVER-ADDRESS PROGRAM...: both ends of a stock program
# must succeed. Leaves the client's output in $output.
run_pair() {
	start_verbs server "$1" "${@:4}"
	eventually is_listening "$1"
	run -0 verbs "$2" "${@:4}" "$3"
	finish server
}

# start_receiver HOST: of tests/traffic. Sets RECEIVER_QPN.
start_receiver() {
	stage "$BUILD/tests/traffic/traffic"
	start_verbs receiver "$1" traffic receive
	eventually has_printed receiver '^qpn [0-9]+$'
	RECEIVER_QPN=$(awk '{ print $2 }' "$STAGE/receiver.log")
}

# start_traffic FROM-HOST TO-HOST [SIZE]: a checked stream over IPv4, until finish_traffic.
start_traffic() {
	start_receiver "$2"
	start_verbs sender "$1" traffic send 1 "10.0.0.$2" "$RECEIVER_QPN" "${3:-64}"
	eventually has_printed sender flowing
}

# Fails if any message was lost, repeated, reordered or corrupt.
finish_traffic() {
	terminate sender && finish receiver
}

# stream FROM-HOST TO-HOST GID-INDEX ADDRESS SIZE COUNT: a checked stream, from start to end.
stream() {
	start_receiver "$2"
	verbs "$1" traffic send "$3" "$4" "$RECEIVER_QPN" "$5" "$6"
	finish receiver
	has_printed receiver "^received $6$"
}
