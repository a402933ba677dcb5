# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
#
# Hosts for a bats test. Host N is a network namespace whose eth0 has the MAC
# 02:00:00:00:00:0N and the addresses 10.0.0.N/24 and fd00::N/64.

hosts=()

namespace_of() {
	echo "${STAGE##*/}-$1"
}

# on HOST COMMAND...: as root. Descriptor 3 is bats' own; a daemon must not hold it.
on() {
	echo "$1# ${*:2}" >>"$STAGE/transcript"
	ip netns exec "$(namespace_of "$1")" "${@:2}" 3>&-
}

UNPRIVILEGED=(setpriv --reuid=65534 --regid=65534 --clear-groups)

# as_user HOST COMMAND...: as nobody, with no capability.
as_user() {
	on "$1" "${UNPRIVILEGED[@]}" "${@:2}"
}

# verbs HOST PROGRAM...: an unprivileged verbs program, ended if it hangs.
verbs() {
	as_user "$1" timeout "$PATIENCE" xroce run -- "${@:2}"
}

# add_host NAME: with no interface but lo.
add_host() {
	ip netns add "$(namespace_of "$1")"
	hosts+=("$1")
	on "$1" sysctl -qw net.ipv6.conf.{all,default}.accept_dad=0
	on "$1" ip link set lo up
}

# cable HOST IFACE HOST IFACE: a veth pair, still down.
cable() {
	on "$1" ip link add "$2" type veth peer name "$4" netns "$(namespace_of "$3")"
}

# configure_host N
configure_host() {
	on "$1" ip -batch - <<-EOF
		link set eth0 address 02:00:00:00:00:0$1 mtu ${MTU:-1500} up
		address add 10.0.0.$1/24 dev eth0
		address add fd00::$1/64 dev eth0
	EOF
}

# link_is_up HOST IFACE: the kernel reports a carrier some time after it is there.
link_is_up() {
	[[ $(on "$1" ip -brief link show "$2") == *" UP "* ]]
}

# Hosts 1 and 2, back to back. Set MTU for other than 1500.
two_hosts() {
	add_host 1
	add_host 2
	cable 1 eth0 2 eth0
	configure_host 1
	configure_host 2
	eventually link_is_up 1 eth0
	eventually link_is_up 2 eth0
}

# bridged_hosts N [BRIDGE-OPTION...]: hosts 1 to N on port1 to portN of host switch's br0.
bridged_hosts() {
	local host

	add_host switch
	on switch ip link add br0 up type bridge "${@:2}"
	for host in $(seq "$1"); do
		add_host "$host"
		cable "$host" eth0 switch "port$host"
		on switch ip link set "port$host" master br0 mtu "${MTU:-1500}" up
		configure_host "$host"
	done
	for host in $(seq "$1"); do
		eventually link_is_up "$host" eth0
		eventually link_is_up switch "port$host"
	done
}

# load_on HOST...
load_on() {
	local host

	for host; do
		on "$host" xroce load eth0
	done
}

# Prints the interfaces of a host that have an XDP program.
xdp_interfaces() {
	on "$1" ip -json link show | jq -r '.[] | select(.xdp) | .ifname'
}

# tc_programs HOST: prints "INTERFACE ID NAME" for each in tc ingress, in tcx or as a filter.
tc_programs() {
	local interface

	# shellcheck disable=SC2153 # of test.bash
	on "$1" "$TCX" || return
	for interface in $(on "$1" tc qdisc show | awk '/^qdisc (clsact|ingress) / { print $5 }'); do
		on "$1" tc filter show dev "$interface" ingress |
			sed -nE "s/.* id ([0-9]+) name ([^ ]+) .*/$interface \1 \2/p"
	done
}

# receive_program HOST: the id of eth0's XDP program, or else of xroce's in tc.
receive_program() {
	[[ $(on "$1" ip link show "${NIC:-eth0}") =~ prog/xdp\ id\ ([0-9]+) ||
		$(tc_programs "$1") =~ "${NIC:-eth0}"\ ([0-9]+)\ xr_receive_tc ]] &&
		echo "${BASH_REMATCH[1]}"
}

# host_is_clean HOST: no XDP program, no tc program of xroce's, and no process.
host_is_clean() {
	local programs

	programs=$(tc_programs "$1") || return
	[[ -z $(xdp_interfaces "$1") && $programs != *' xr_'* &&
		-z $(ip netns pids "$(namespace_of "$1")") ]]
}

unload_all() {
	local device

	for device in $(on "$1" xroce status --json 2>/dev/null | grep -oE 'xroce[0-9]+' | sort -u); do
		on "$1" xroce unload --force "$device"
	done
}

# Fails if unloading left anything behind.
remove_hosts() {
	local host status=0

	for host in "${hosts[@]}"; do
		unload_all "$host"
		if ! eventually host_is_clean "$host"; then
			status=1
			ip netns pids "$(namespace_of "$host")" | xargs -r kill -KILL
		fi
	done
	for host in "${hosts[@]}"; do
		ip netns delete "$(namespace_of "$host")"
	done
	return "$status"
}
