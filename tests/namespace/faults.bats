# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Services, programs and NICs that die or change under traffic.

load ../faults/faults

# Read from the maps, so that it needs no service.
traffic_flows() {
	local before

	before=$(counter 1 rx_messages 2>/dev/null)
	eventually fails counter_is 1 rx_messages "$before"
}

@test "traffic outlives a killed service, and the next load adopts the live state" {
	busy_hosts
	start_stream group 2 1 239.1.2.3
	start_verbs doomed 1 tenant witness
	qpn=$(qpn_of doomed)
	survivors=$(on 1 xroce qp --json | jq -c "map(.qpn) - [$qpn]")

	kill_service 1
	stop doomed
	traffic_flows
	run -0 --separate-stderr on 1 xroce load eth0
	one_line_says 'xroce0 adopted'

	eventually listing_shows 1 qp "map(.qpn) == $survivors"
	run -0 on 1 ip maddress show eth0
	output_has 239.1.2.3
	stream 1 2 1 10.0.0.2 64 10
	nothing_is_lost_or_leaked
}

@test "a destroy that a dying service did and never answered succeeds" {
	busy_hosts
	start_verbs tenant 1 tenant destroy 10.0.0.1
	await tenant ready
	service=$(service_pid 1)
	start tracer 1 strace -f -p "$service" -e sendmsg -e inject=sendmsg:error=EPIPE:signal=KILL
	await tracer attached

	cue tenant
	eventually is_dead "$service"
	load_on 1
	finish tenant
	nothing_is_lost_or_leaked
}

STEP_CALLS=bpf,bind,listen,sendmsg,sendto,ioctl,capset,shutdown,clone,clone3

# traced_load STRACE-OPTION...: ends when the load is killed, or is killed when it is done.
traced_load() {
	start load 1 strace -o trace -e "$STEP_CALLS" "$@" xroce load --foreground eth0
	eventually has_printed_or_ended load '^xroce0 '
	has_ended load || kill -KILL "$(pgrep -P "$(pid_of load)")" || true
	finish load >/dev/null 2>&1 || true
}

# find_steps KIND...: sets $steps to CALL:N for the first system call of each KIND in the trace.
# Of the calls that differ from the two before, it adds one by chance, or all with KILL_STEPS=all,
# as CALL:N:maybe. How many calls a load makes varies with the machine's other maps.
find_steps() {
	local kind

	for kind; do
		grep -qE "^(bpf\()?$kind\b" trace || { echo "a load makes no $kind call" && return 1; }
	done
	mapfile -t steps < <(awk -F '[(,]' -v all="${KILL_STEPS-}" -v seed="$SEED" -v kinds=" $* " '
		!/^[a-z]/ { next }
		{ kind = $1 == "bpf" ? $2 : $1; step = $1 ":" ++count[$1] }
		kind != last && kind != before_last { steps[total++] = step ":maybe" }
		{ before_last = last; last = kind }
		index(kinds, " " kind " ") && !seen[kind]++ { print step }
		END {
			srand(seed)
			for (i = 0; all && i < total; i++) print steps[i]
			if (!all) print steps[int(rand() * total)]
		}' trace)
	((${#steps[@]} > $#))
}

# kill_load_at STEP: fails unless the load died in that call.
kill_load_at() {
	local call nth maybe made

	echo "killing load at $1" >>transcript
	IFS=: read -r call nth maybe <<<"$1"
	traced_load -e "inject=$call:signal=KILL:when=$nth"
	made=$(grep -c "^$call(" trace || true)
	[[ -n $maybe && $made -lt $nth ]] ||
		[[ $made == "$nth" && $(grep '^[a-z]' trace | tail -n 1) == "$call("*' = ?' ]]
}

@test "an adoption killed at each step loses nothing" {
	busy_hosts
	kill_service 1
	traced_load

	find_steps BPF_MAP_UPDATE_BATCH listen BPF_LINK_UPDATE capset
	for step in "${steps[@]}"; do
		kill_load_at "$step"
		traffic_flows
	done
	load_on 1
	nothing_is_lost_or_leaked
}

@test "a takeover killed at each step loses nothing" {
	busy_hosts
	traced_load
	load_on 1

	find_steps BPF_MAP_UPDATE_BATCH listen shutdown
	for step in "${steps[@]}"; do
		kill_load_at "$step"
		traffic_flows
		load_on 1
	done
	nothing_is_lost_or_leaked
}

@test "a first load killed at each step is completed by the next" {
	two_hosts
	load_on 2
	start_stream bystander 2 2
	traced_load
	on 1 xroce unload eth0

	find_steps BPF_MAP_UPDATE_BATCH listen
	for step in "${steps[@]}"; do
		kill_load_at "$step"
		load_on 1
		listing_shows 1 status 'map(.device) == ["xroce0"]'
		stream 1 1 1 10.0.0.1 64 10
		find_maps
		on 1 xroce unload eth0
		port_is_freed
	done
	finish_streams
}

@test "a service killed while it sends a MAD is succeeded, and its QP 1 with it" {
	busy_hosts
	dies_sending_a_mad

	load_on 1
	resolves_a_port
	nothing_is_lost_or_leaked
}

@test "with a stopped service, commands name it and the remedy, and root still sees the maps" {
	busy_hosts
	stop_service 1

	start status 1 xroce status --json
	start doctor 1 xroce doctor eth0
	start user 1 "${UNPRIVILEGED[@]}" xroce qp eth0
	start upgrade 1 xroce upgrade
	for job in status doctor user upgrade; do
		await "$job" "does not answer.*kill -CONT $STOPPED"
	done
	finish status
	has_printed status '"qps": 3'
	for job in doctor user upgrade; do
		eventually has_ended "$job"
		fails finish "$job"
	done
	has_printed doctor "^kill -CONT $STOPPED"
	run -1 on 1 xroce unload eth0
	one_line_says 'does not answer' 'use --force'

	kill -CONT "$STOPPED"
	[[ $(service_pid 1) == "$STOPPED" ]]
	nothing_is_lost_or_leaked
}

@test "unload --force lets a stopped service end well, so that no supervisor restarts it" {
	two_hosts
	start service 1 xroce load --foreground eth0
	await service loaded
	find_maps
	stop_service 1

	on 1 xroce unload --force eth0
	finish service
	port_is_freed
}

@test "unload --force kills a service that hangs" {
	two_hosts
	load_on 1
	service=$(service_pid 1)
	start tracer 1 strace -f -p "$service" -e recvmsg -e inject=recvmsg:delay_enter=600s
	await tracer attached

	on 1 xroce unload --force eth0
	stop tracer
	eventually is_dead "$service"
}

@test "a lookup of a dead host fails, and holds up no unload or upgrade meanwhile" {
	two_hosts
	load_on 1

	on 1 rogue dead-host 10.0.0.99
}

@test "an interrupted service says that its port stays, and it does" {
	busy_hosts
	start service 1 xroce load --foreground eth0
	await service 'taken over'

	stop service INT
	has_printed service 'xroce0 stays loaded.*xroce unload xroce0'
	traffic_flows
	load_on 1
	nothing_is_lost_or_leaked
}

@test "programs killed at random points leave nothing" {
	busy_hosts

	verbs 1 tenant massacre 10.0.0.1 15
	nothing_is_lost_or_leaked
}

@test "children neither repeat their parent's sends nor keep its queue pair" {
	busy_hosts

	start_verbs parent 1 tenant forks 10.0.0.1
	finish parent
	child=$(awk '/^child/ { print $2 }' parent.log)
	eventually listing_shows 1 qp "all(.command == \"traffic\")"
	kill "$child"
	nothing_is_lost_or_leaked
}

@test "a program that exits straight after its last completion has sent everything" {
	busy_hosts

	for host in 1 2; do
		start_receiver "$host"
		verbs 1 tenant last-words "10.0.0.$host" "$RECEIVER_QPN"
		finish receiver
		has_printed receiver '^received 100$'
	done
	nothing_is_lost_or_leaked
}

@test "a renamed NIC carries on, and goes by its new name" {
	busy_hosts
	on 1 ip link set eth0 name wan || skip "before Linux 6.2 a NIC must be down to be renamed"

	listing_shows 1 status '.[0].interface == "wan"'
	on 1 xroce upgrade wan
	stream 1 2 1 10.0.0.2 64 10
	nothing_is_lost_or_leaked
}

@test "a NIC changes its queue count" {
	# shellcheck disable=SC2317 # called by two_hosts
	cable() {
		on 1 ip link add eth0 numrxqueues 4 numtxqueues 4 type veth \
			peer name eth0 numrxqueues 4 numtxqueues 4 netns "$(namespace_of 2)"
		on 1 ethtool -L eth0 rx 1 tx 1
		on 2 ethtool -L eth0 rx 1 tx 1
	}
	busy_hosts

	for count in 2 4; do
		on 1 ethtool -L eth0 rx "$count"
		on 2 ethtool -L eth0 rx "$count" tx "$count"
		on 1 ethtool -L eth0 tx "$count"
		traffic_flows
	done
	nothing_is_lost_or_leaked
}

# loses_port COMMAND...: which takes host 1's port from a sleeping program and a busy one.
loses_port() {
	two_hosts
	load_on 1 2
	find_maps
	start_stream bystander 2 2
	start_traffic 1 1
	start_verbs tenant 1 tenant lose-port 10.0.0.1
	await tenant waiting

	"$@"
	finish tenant
	for job in sender receiver; do
		eventually has_ended "$job"
		fails has_printed "$job" 'gave up'
	done
	eventually host_has_no_process 1
}

host_has_no_process() {
	[[ -z $(ip netns pids "$(namespace_of "$1")") ]]
}

@test "a forced unload gives programs a fatal event and errors" {
	loses_port on 1 xroce unload --force eth0
	port_is_freed
	finish_streams
}

unload_dead_port() {
	kill_service 1
	run -1 on 1 xroce unload eth0
	output_has 'in use'
	on 1 xroce unload --force eth0
}

@test "so does a forced unload after the service has died" {
	loses_port unload_dead_port
	port_is_freed
	finish_streams
}

@test "so does the removal of the NIC" {
	# The bystander keeps its address, which a veth's peer would take with it.
	# shellcheck disable=SC2317 # called by loses_port
	two_hosts() { bridged_hosts 2; }
	loses_port on 1 ip link delete eth0
	port_is_freed
	finish_streams
}

@test "so does its move to another namespace, where a load clears away the old program" {
	add_host 3
	loses_port on 1 ip link set eth0 netns "$(namespace_of 3)"

	configure_host 3
	load_on 3
	port_is_freed
	stream 3 2 1 10.0.0.2 64 10
	stop_jobs
}
