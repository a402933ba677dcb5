# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Upgrades under running programs.

load ../faults/faults

@test "upgrade swaps every program and the service under unicast, loopback and multicast" {
	busy_hosts
	start_stream group 2 1 239.1.2.3
	programs=$(program_ids) service=$(service_pid 1)

	run -0 --separate-stderr on 1 xroce upgrade
	one_line_says 'xroce0 upgraded'
	on 2 xroce upgrade
	eventually is_dead "$service"
	for program in $programs; do
		eventually fails bpftool prog show id "$program"
	done
	run -0 on 1 ip maddress show eth0
	output_has 239.1.2.3
	nothing_is_lost_or_leaked
}

@test "programs open, create, destroy and close throughout a series of upgrades" {
	busy_hosts
	for job in one two; do
		start_verbs "$job" 1 tenant churn 10.0.0.1
		await "$job" churning
	done

	start rival 1 xroce upgrade
	on 1 xroce upgrade
	finish rival
	on 1 xroce upgrade
	for job in one two; do
		cue "$job"
		finish "$job"
	done
	nothing_is_lost_or_leaked
}

@test "a version whose programs the kernel refuses leaves the old one working" {
	busy_hosts
	programs=$(program_ids) service=$(service_pid 1)

	break_program broken send xdp/devmap
	run -1 on 1 ./broken upgrade
	one_line_says 'refused the send programs'
	break_program broken receive_tc tc
	run -1 on 1 ./broken upgrade
	one_line_says 'refused the new receive program' 'old one stays'

	[[ $(service_pid 1) == "$service" ]]
	stream 1 2 1 10.0.0.2 64 10
	nothing_is_lost_or_leaked
	[[ $(program_ids) == "$programs" ]]
}

@test "a map, ring or control layout that cannot be taken over is refused by name" {
	busy_hosts
	program=$(receive_program 1) service=$(service_pid 1)

	set_byte xr_port 0 0 99
	run -1 on 1 xroce upgrade
	set_byte xr_port 0 0 1
	one_line_says 'map layout version 99'
	# The first context is the service's own.
	set_byte xr_contexts 2 20 98
	set_byte xr_contexts 2 22 97
	run -1 on 1 xroce upgrade
	one_line_says "process $(pid_of wire-sender) " 'ring layout version 98' 'control version 97'

	[[ $(receive_program 1) == "$program" && $(service_pid 1) == "$service" ]]
	nothing_is_lost_or_leaked
}

@test "a port of a later release can be unloaded, with its service or without" {
	two_hosts
	for service in running dead; do
		load_on 1
		find_maps
		start_verbs tenant 1 tenant lose-port 10.0.0.1
		await tenant waiting
		[[ $service == running ]] || kill_service 1
		set_byte xr_port 0 0 99

		run -1 on 1 xroce unload eth0
		one_line_says 'xroce0 is in use' 'use --force'
		on 1 xroce unload --force eth0
		finish tenant
		port_is_freed
	done

	load_on 1
	find_maps
	set_byte xr_port 0 0 99
	on 1 xroce unload eth0
	port_is_freed
}
