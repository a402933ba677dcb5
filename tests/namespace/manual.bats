#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The manual says what the command does, and its recipes work.

load ../lib/test

DOCS=$BATS_TEST_DIRNAME/../../docs

# documented FILE WORD...
documented() {
	local word

	(($# > 1))
	for word in "${@:2}"; do
		grep -qE -- "(^|[^a-z_-])$word([^a-z_-]|$)" "$DOCS/$1" && continue
		echo "$1 does not mention $word" >&2
		return 1
	done
}

# completions WORD...: of a command line that ends in the last word.
completions() {
	# shellcheck disable=SC2016 # for the inner shell
	on 1 bash -c '
		source /usr/share/bash-completion/bash_completion
		source "$0"
		COMP_WORDS=(xroce "$@") COMP_CWORD=$# COMP_LINE="xroce $*"
		COMP_POINT=${#COMP_LINE}
		_xroce xroce 2>/dev/null
		echo "${COMPREPLY[*]}"' "$DOCS/../tools/package/completion.bash" "$@"
}

@test "every command has help with examples, and is in the manual with its options" {
	add_host 1
	read -ra commands < <(completions '')

	((${#commands[@]} > 10))
	for command in "${commands[@]}"; do
		run -0 xroce "$command" --help
		output_has '^Examples:' "^  (sudo )?xroce $command"
		mapfile -t options < <(grep -oE '^ +(-., )?--[a-z0-9-]+' <<<"$output" |
			grep -oE -- '--.*' | grep -vE 'usage|verbose')
		documented commands.md "xroce $command" "${options[@]}"
	done
}

@test "every JSON field, drop reason and event is in the manual" {
	two_hosts
	load_on 1 2
	start_traffic 1 2

	for listing in status stats gid ah qp pkey doctor; do
		mapfile -t fields < <(on 1 xroce "$listing" eth0 --json | jq -r '.[0] | keys[] | "`\(.)`"')
		documented commands.md "${fields[@]}"
	done
	mapfile -t reasons < <(on 1 xroce stats --json | jq -r '.[0] | .drops + .connection_events | keys[]')
	documented operations.md "${reasons[@]}"
	finish_traffic
}

@test "the guide's table of drivers is the one that doctor goes by" {
	diff <("$BUILD/driver-table") <(sed -n '/^| Driver |/,/^$/{/^|/p}' "$DOCS/operations.md")
}

@test "the guide's bpftool recipes run as printed" {
	two_hosts
	load_on 1 2
	stream 2 1 1 10.0.0.1 64 9
	rm receiver.log
	start_receiver 1

	# shellcheck disable=SC2016 # a fence, not a command
	run -0 on 1 bash -eo pipefail -c "$(sed -n '/^```sh$/,/^```$/{/^```/!p}' "$DOCS/operations.md")"
	output_has '"mtu":1024,"receive_mode":"XR_MODE_TC"' \
		"\"qpn\":$RECEIVER_QPN,\"state\":\"XR_QP_RTS\""
	[[ $(jq -s 'map(.received) | add' <<<"$output") == 10 ]]
}

@test "bash completes commands, options, interfaces, devices and programs" {
	two_hosts
	load_on 1

	[[ $(completions sta) == 'status stats' ]]
	[[ $(completions load --an) == --answer-pings ]]
	[[ $(completions load --mode n) == native ]]
	[[ $(completions load --mode t) == tc ]]
	[[ $(completions load --trains o) == 'on off' ]]
	[[ $(completions ping --tr) == --train ]]
	[[ $(completions doctor et) == eth0 ]]
	[[ $(completions unload '') == 'xroce0 eth0' ]]
	[[ $(completions --netns "$(namespace_of 2)" unload '') == '' ]]
	[[ $(completions stats --netns "$(namespace_of 2)") == "$(namespace_of 2)" ]]
	[[ $(completions run -- ibv_ud_p) == ibv_ud_pingpong* ]]
}
