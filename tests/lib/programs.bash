# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
#
# Programs that run in the background of a bats test.

declare -gA job_pids=()

# start JOB HOST COMMAND...: as root; the output goes to $STAGE/JOB.log.
start() {
	echo "$2# ${*:3} &" >>"$STAGE/transcript"
	ip netns exec "$(namespace_of "$2")" "${@:3}" >"$STAGE/$1.log" 2>&1 3>&- &
	job_pids[$1]=$!
}

# start_verbs JOB HOST PROGRAM...: an unprivileged verbs program.
start_verbs() {
	start "$1" "$2" "${UNPRIVILEGED[@]}" xroce run -- "${@:3}"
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

# stop JOB [SIGNAL]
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
