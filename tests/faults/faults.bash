# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
#
# What tests that disturb a port add to tests/lib: named streams, and a way to see leaks.

# shellcheck source=../lib/test.bash
source "${BASH_SOURCE[0]%/*}/../lib/test.bash"

export SEED=${SEED:-1}
ANOTHER_USER=(setpriv --reuid=65533 --regid=65533 --clear-groups)
streams=()

setup() {
	begin_test
	stage "$BUILD"/tests/{faults/{rogue,tenant,frames},traffic/traffic}
}

# qpn_of JOB: once it has announced one.
qpn_of() {
	eventually has_printed "$1" '^qpn [0-9]+' && awk '/^qpn/ { print $2 }' "$STAGE/$1.log"
}

# start_stream NAME FROM-HOST TO-HOST [GROUP]: by a user of its own, until finish_streams.
start_stream() {
	local traffic=(nice -n 5 "${ANOTHER_USER[@]}" xroce run traffic) qpn

	start "$1-receiver" "$3" "${traffic[@]}" receive "${@:4}"
	qpn=$(qpn_of "$1-receiver")
	[[ -z ${4-} ]] || qpn=0xffffff
	start "$1-sender" "$2" "${traffic[@]}" send 1 "${4:-10.0.0.$3}" "$qpn" 200
	eventually has_printed "$1-sender" flowing
	streams+=("$1")
}

# Fails if any message was lost, repeated, reordered or corrupt.
finish_streams() {
	local name

	for name in "${streams[@]}"; do
		terminate "$name-sender"
		finish "$name-receiver"
	done
	streams=()
}

# Gives host 1, which is loaded, one stream to host 2 and one to itself.
keep_busy() {
	load_on 2
	note_idle_footprint
	start_stream wire 1 2
	start_stream local 1 1
}

# busy_hosts [LOAD-OPTION...]
busy_hosts() {
	two_hosts
	on 1 xroce load eth0 "$@"
	keep_busy
}

# The end of a test that kept host 1 busy.
nothing_is_lost_or_leaked() {
	finish_streams
	eventually footprint_is "$IDLE_FOOTPRINT" || {
		echo "was: $IDLE_FOOTPRINT; is: $(footprint)"
		return 1
	}
}

start_rogue() {
	start rogue 1 "${UNPRIVILEGED[@]}" rogue "$@"
}

# await JOB PATTERN: gives up at once if the job has ended without printing it.
await() {
	eventually has_printed_or_ended "$@" && has_printed "$@"
}

has_printed_or_ended() {
	has_printed "$@" || has_ended "$1"
}

# service_pid HOST: fails if no service listens.
service_pid() {
	[[ $(on "$1" xroce status --json 2>/dev/null) =~ \"service_pid\":\ ?([0-9]+) ]] &&
		echo "${BASH_REMATCH[1]}"
}

is_dead() {
	[[ ! -e /proc/$1/task || $(ps -o stat=,nlwp= -p "$1") == Z*\ 1 ]]
}

kill_service() {
	local pid

	pid=$(service_pid "$1")
	kill -KILL "$pid"
	eventually is_dead "$pid"
}

# stop_service HOST: sets STOPPED to its pid.
stop_service() {
	STOPPED=$(service_pid "$1")
	kill -STOP "$STOPPED"
}

# Fills $maps with the ids of host 1's maps by name.
find_maps() {
	local id name

	declare -gA maps=()
	while read -r id name; do
		maps[$name]=$id
	done < <(bpftool prog show id "$(receive_program 1)" | grep -oP 'map_ids \K\S+' | tr , '\n' |
		xargs -n 1 bpftool map show id | awk -F '[: ]+' '/name xr_/ { print $1, $4 }')
}

map_id() {
	echo "${maps[$1]}"
}

# The programs that use host 1's port.
program_ids() {
	bpftool --json prog show | jq ".[] | select(any(.map_ids[]?; . == $(map_id xr_port))) | .id"
}

# set_byte MAP KEY OFFSET VALUE: in one of host 1's arrays, as another release would have it.
set_byte() {
	local entry=(id "$(map_id "$1")" key "$2" 0 0 0) bytes

	mapfile -t bytes < <(bpftool --json map lookup "${entry[@]}" | jq -r '.value[]')
	bytes[$3]=$4
	bpftool map update "${entry[@]}" value "${bytes[@]}"
}

# What host 1's port takes up in its service and in the kernel.
footprint() {
	local pid files threads map

	pid=$(service_pid 1) || return
	files=(/proc/"$pid"/fd/*) threads=(/proc/"$pid"/task/*)
	echo -n "files ${#files[@]} threads ${#threads[@]} "
	echo -n "charged $(cat /proc/"$pid"/fdinfo/* 2>/dev/null | grep -c ^tfd) "
	echo -n "programs $(bpftool prog show | grep -cE "map_ids (\S*,)?${maps[xr_port]}\b") "
	for map in xr_{send_rings,recv_rings,channels,groups}; do
		echo -n "$map $(bpftool map dump id "${maps[$map]}" | grep -cE '\bkey\b') "
	done
	on 1 xroce status --json | grep -oE '"(contexts|qps|ahs)": ?[0-9]+' | xargs
}

footprint_is() {
	[[ $(footprint) == "$1" ]]
}

footprint_is_settled() {
	IDLE_FOOTPRINT=$(footprint) && footprint_is "$IDLE_FOOTPRINT"
}

note_idle_footprint() {
	find_maps
	eventually footprint_is_settled
}

# Every map of the port that find_maps saw is freed.
port_is_freed() {
	local id

	for id in "${maps[@]}"; do
		eventually fails bpftool map show id "$id" || return
	done
}

# From host 1, by a MAD each way.
resolves_a_port() {
	start_verbs server 2 udaddy
	eventually listing_shows 2 qp 'length > 0'
	eventually verbs 1 udaddy -s 10.0.0.2
	finish server
}

# Kills host 1's service as it rings the doorbell for a MAD.
dies_sending_a_mad() {
	local service

	service=$(service_pid 1)
	start tracer 1 strace -f -p "$service" -e write -P /dev/net/tun -e inject=write:signal=KILL
	await tracer attached
	start_verbs asker 1 udaddy -s 10.0.0.2
	eventually is_dead "$service"
	stop asker
}

has_send_rings() {
	[[ $(bpftool map dump id "${maps[xr_send_rings]}" | grep -cE '\bkey\b') == "$1" ]]
}

# break_program FILE OBJECT SECTION: a copy of xroce in which the verifier refuses that program.
break_program() {
	local object=$BUILD/bpf/$2.bpf.o offset

	offset=$(readelf -SW "$object" | awk -v name="$3" '{ sub(/.*\] /, "") } $1 == name { print $4 }')
	perl -0777 -e 'open(O, shift); $at = hex(shift); $_ = <>; $start = index($_, <O>);
		die if $start < 0 || !$at; substr($_, $start + $at, 1) = "\xff"; print' \
		"$object" "$offset" "$BUILD/xroce" >"$1"
	chmod +x "$1"
}
