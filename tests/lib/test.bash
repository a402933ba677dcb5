# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
#
# What a bats file loads: `load ../lib/test`. A file with a setup or teardown
# of its own calls begin_test first and end_test last.

bats_require_minimum_version 1.5.0

# shellcheck source=hosts.bash
source "${BASH_SOURCE[0]%/*}/hosts.bash"
# shellcheck source=programs.bash
source "${BASH_SOURCE[0]%/*}/programs.bash"

BUILD=$(realpath "${BUILD:-${BASH_SOURCE[0]%/*}/../../build}")
TCX=$BUILD/tests/namespace/tcx
# Seconds after which something that should have happened is taken to have failed.
PATIENCE=${PATIENCE:-30}

# stage FILE...: puts copies on the PATH, where any user can run them wherever the checkout is.
stage() {
	install -m 755 "$@" "$STAGE"
}

begin_test() {
	STAGE=$(mktemp -d /tmp/xroce.XXXXXX)
	chmod 755 "$STAGE"
	stage "$BUILD/xroce" "$BUILD/libxroce-verbs.so"
	PATH=$STAGE:$PATH:/usr/sbin:/sbin
	cd "$STAGE" || return
}

# bats shows what this prints only when the test has failed.
end_test() {
	local status=0

	uniq "$STAGE/transcript" 2>/dev/null | tail -n 40
	stop_jobs
	remove_hosts || status=1
	rm -rf "$STAGE"
	return "$status"
}

setup() {
	begin_test
}

teardown() {
	end_test
}

# eventually COMMAND...: waits until it succeeds.
eventually() {
	local deadline=$((SECONDS + PATIENCE))

	until "$@"; do
		if ((SECONDS > deadline)); then
			echo "gave up waiting for: $*" >&2
			return 1
		fi
		sleep "${POLL_SECONDS:-0.02}"
	done
}

# fails COMMAND...: unlike `!`, this can fail a test and be waited for.
fails() {
	! "$@" >/dev/null 2>&1
}

# listing_shows HOST LISTING JQ-CONDITION
listing_shows() {
	on "$1" xroce "$2" --json | jq -e "$3" >/dev/null
}

# counter HOST NAME: of the host's first device.
counter() {
	on "$1" xroce stats --json | jq -e --arg name "$2" 'first(.[0] | .. | .[$name]? | numbers)'
}

# counter_is HOST NAME VALUE
counter_is() {
	[[ $(counter "$1" "$2") == "$3" ]]
}

# output_has PATTERN...: each extended regular expression matches a line of the last `run`.
output_has() {
	local pattern

	for pattern; do
		# shellcheck disable=SC2154 # set by run
		grep -qE -- "$pattern" <<<"$output" && continue
		echo "no line matches: $pattern" >&2
		return 1
	done
}

# one_line_says PATTERN...: the last `run` printed one line, which matches them all.
one_line_says() {
	# shellcheck disable=SC2154 # set by run
	((${#lines[@]} == 1)) && output_has "$@"
}
