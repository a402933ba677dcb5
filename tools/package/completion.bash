# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
#
# Commands and options are read from --help, so they are never out of date.

_xroce_devices() {
	"$1" status --netns "$netns" --json 2>/dev/null |
		sed -nE 's/^ *"(device|interface)": "([[:alnum:]._-]+)",$/\2/p'
}

_xroce_interfaces() {
	sed -nE 's/^ *([[:alnum:]._-]+):.*/\1/p' /proc/net/dev
}

# _xroce_words PROGRAM COMMAND PREVIOUS-WORD CURRENT-WORD
_xroce_words() {
	case $2:$3:$4 in
	*:*:-*) "$1" ${2:+"$2"} --help | sed -nE 's/^ +(-., )?(--[a-z0-9-]+).*/\2/p' ;;
	*:--netns:* | *:-n:*) ls /run/netns ;;
	:* | help:*) "$1" --help | sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p' ;;
	*:--mode:*) echo auto native tc generic ;;
	*:--trains:*) echo auto on off ;;
	*:--rate:*) echo link none ;;
	*:--type:*) echo v2 v1 ib ;;
	*:--group:*) compgen -g ;;
	load:* | doctor:* | *:--netdev:*) _xroce_interfaces ;;
	preload:*) echo on off ;;
	gid:gid:*) echo find && _xroce_devices "$1" ;;
	pkey:pkey:*) echo add del && _xroce_devices "$1" ;;
	*) _xroce_devices "$1" ;;
	esac
}

_xroce() {
	# shellcheck disable=SC2034 # split is set by _init_completion
	local cur prev words cword split word choices command=
	local netns=$$

	_init_completion -s || return
	for ((word = 1; word < cword; word++)); do
		case ${words[word]} in
		-n | --netns) netns=${words[++word]} ;;
		--netns=*) netns=${words[word]#*=} ;;
		-*) ;;
		*) command=${command:-${words[word]}} ;;
		esac
		[[ $command != run ]] || break
	done
	if [[ $command == run ]]; then
		[[ ${words[word + 1]} == -- && $((word + 1)) -lt $cword ]] && ((word++))
		_command_offset $((word + 1))
	elif [[ $command == capture && $prev == @(-w|--write) ]]; then
		_filedir
	else
		choices=$(_xroce_words "$1" "$command" "$prev" "$cur" 2>/dev/null)
		mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur")
	fi
}

complete -F _xroce xroce
