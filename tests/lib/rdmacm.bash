# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
#
# udaddy and mckey in the background. Their output is buffered, and they print no line once ready.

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
