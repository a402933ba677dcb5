# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Host 1's NIC is shared through libxdp's dispatcher, under a stream from host 2.

load guest

NEIGHBOUR=$BUILD/tests/faults/neighbour.bpf.o

setup_file() {
	begin_file
	stage "$BUILD/tests/traffic/traffic"
	cable 1 eth0 2 eth0
	configure_host 1
	configure_host 2
	load_lightly 2 eth0
	# `ip netns exec` hides /sys/fs/bpf, where libxdp would keep its pins.
	export LIBXDP_BPFFS=$STAGE/bpffs
	mkdir "$LIBXDP_BPFFS"
	mount -t bpf bpf "$LIBXDP_BPFFS"
}

teardown_file() {
	umount "$LIBXDP_BPFFS"
	unset LIBXDP_BPFFS
	on 2 xroce unload --force xroce0
	end_file
}

teardown() {
	end_case
	on 1 xroce unload --force xroce0 2>/dev/null || true
	on 1 xdp-loader unload --all eth0 2>/dev/null || true
}

# programs_are NAME...: behind the dispatcher, in the order in which they run.
programs_are() {
	[[ $(on 1 xdp-loader status eth0 | awk '$1 == "=>" { printf "%s ", $3 }') == "$* " ]]
}

# Multicast is passed on, so two of xroce's programs at once would deliver it twice. The stream must
# leave the guest's one CPU to the commands.
start_group_traffic() {
	start_verbs receiver 1 nice traffic receive 239.1.2.3
	eventually has_printed receiver ^qpn
	start_verbs sender 2 nice traffic send 1 239.1.2.3 0xffffff 64
	eventually has_printed sender flowing
}

neighbour_count() {
	bpftool map dump name neighbour_count
}

neighbour_has_counted_since() {
	[[ $(neighbour_count) != "$1" ]]
}

@test "a program that came first shares the NIC through an upgrade, and stays after unload" {
	on 1 xdp-loader load eth0 "$NEIGHBOUR"
	load_lightly 1 eth0 --mode native
	start_group_traffic

	on 1 xroce upgrade
	programs_are neighbour xr_receive
	eventually neighbour_has_counted_since "$(neighbour_count)"
	finish_traffic
	on 1 xroce unload eth0
	programs_are neighbour
}

@test "a program that comes later shares the NIC, and leaves again" {
	load_lightly 1 eth0 --mode native
	start_group_traffic

	on 1 xdp-loader load eth0 "$NEIGHBOUR"
	programs_are neighbour xr_receive
	eventually neighbour_has_counted_since "$(neighbour_count)"
	on 1 xdp-loader unload eth0 --id "$(on 1 xdp-loader status eth0 | awk '$3 == "neighbour" { print $4 }')"
	programs_are xr_receive
	finish_traffic
	on 1 xroce unload eth0
	[[ $(on 1 ip link show eth0) != *xdp* && -z $(ls "$LIBXDP_BPFFS/xdp") ]]
}

@test "a program without the dispatcher is named and left alone" {
	on 1 ip link set eth0 xdp object "$NEIGHBOUR" section xdp
	before=$(on 1 ip link show eth0 | grep prog/xdp)

	run -1 load_lightly 1 eth0 --mode native
	output_has 'neighbour.*cannot share.*xdp-loader'
	[[ $(on 1 ip link show eth0 | grep prog/xdp) == "$before" ]]
}

@test "doctor's remedy for a bypassed firewall keeps a host's RoCE from xroce" {
	on 1 nft 'table ip host { chain in { type filter hook input priority 0; udp dport 4791 drop; }; }'
	load_lightly 1 eth0
	ping=(on 2 xroce ping --count 1 --timeout 0.5 10.0.0.1)
	run -1 "${ping[@]}"
	counter_is 1 no_qp 1

	on 1 sh -ec "$(on 1 xroce doctor eth0 | grep ^xdp-filter)"
	on 1 xdp-filter ip --mode src 10.0.0.2
	run -1 "${ping[@]}"
	counter_is 1 no_qp 1
	on 1 sh -ec 'xdp-filter unload eth0; nft flush ruleset'
}
