# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# xroce with the module. Between cases it is loaded, and host 1's NIC has the RDMA device "local".

load guest

setup_file() {
	begin_file
	cable_to_soft_roce
	ethtool -K eth0 gro on >/dev/null
	insmod "$MODULE"
	add_local
	load_on 1
}

add_local() {
	on 1 rdma link add local type rxe netdev eth0
}

source_is() {
	[[ $(on 1 xroce status) == *" $1 "* ]]
}

dump() {
	bpftool --json map dump name "$1"
}

# equal_sysfs DEVICE ENTRIES: the module's map, the data path's table and sysfs all agree.
equal_sysfs() {
	local sysfs ours

	sysfs=$(on 1 "$BATS_TEST_DIRNAME/sysfs-gids" "$1")
	ours=$({ dump xr_rdma_ports && dump xr_rdma_gids && on 1 xroce gid --json; } |
		jq -rs --arg device "$1" -f "$BATS_TEST_DIRNAME/tables.jq")
	mapfile -t lines <<<"$sysfs"
	[[ $ours == "$sysfs" && ${#lines[@]} == $((2 * $2)) ]] && return
	printf '%s\n' "sysfs:" "$sysfs" "ours:" "$ours"
	return 1
}

# A ping-pong stops for good at its first lost message, so progress shows that none was lost.
start_endless_pingpong() {
	local command=(ibv_ud_pingpong --events --size 64 --iters 1000000000 -g "$1")

	start_program server 2 "${command[@]}" -d soft
	eventually is_listening 2
	start_program client 1 "${command[@]}" 10.0.0.2
	traffic_flows
	# shellcheck disable=SC2154 # set by start
	renice -n 15 -p "${job_pids[@]}" >/dev/null
}

RECEIVED=/sys/class/infiniband/soft/ports/1/hw_counters/rdma_recvs

has_received() {
	(($(<"$RECEIVED") >= $1))
}

traffic_flows() {
	eventually has_received $(($(<"$RECEIVED") + 20))
}

@test "module: load takes the RDMA core as its source, and status names the port" {
	listing_shows 1 status '.[0] | .gid_source == "module" and .rdma_port == "local/1"'
	equal_sysfs local 3
}

@test "module: the maps equal sysfs through address, VLAN, MAC and link changes" {
	on 1 ip -batch - <<-EOF
		address add 10.8.0.1/24 dev eth0
		link add vlan9 link eth0 address 02:00:00:00:09:01 type vlan id 9
		link set vlan9 addrgenmode none
		link set vlan9 up
		address add 10.9.0.1/24 dev vlan9
	EOF
	eventually equal_sysfs local 5
	on 1 ip -batch - <<-EOF
		address delete 10.8.0.1/24 dev eth0
		link set vlan9 address 02:00:00:00:09:02
	EOF
	eventually equal_sysfs local 4
	on 1 ip -batch - <<-EOF
		link delete vlan9
		link set eth0 down
		link set eth0 address 02:00:00:00:00:11
	EOF
	eventually equal_sysfs local 2
	eventually port_shows '.state == 1 and .mtu == 1024'
	on 1 ip -batch - <<-EOF
		link set eth0 address 02:00:00:00:00:01 mtu 2200 up
		address add fd00::1/64 dev eth0
	EOF
	eventually port_shows '.state == 4 and .mtu == 2048'
	eventually equal_sysfs local 3

	on 1 ip link set eth0 mtu 1500
	rdma link delete local
	add_local
	eventually source_is module
}

port_shows() {
	dump xr_rdma_ports | jq -e ".[].formatted.value | select(.device_name == \"local\") | $1"
}

@test "module: another namespace's GIDs are not exported" {
	dump xr_rdma_gids | jq -e 'map(.formatted.value.smac[5]) == [1, 1, 1]'
}

@test "module: Soft-RoCE accepts frames built from the exported GID and handle" {
	start_endless_pingpong 1
	dump xr_rdma_ahs | jq -e 'length == 1 and (.[0].formatted.value | .queried == 1 and
		.source.gid.raw[12:] == [10, 0, 0, 1] and .av.dgid.raw[12:] == [10, 0, 0, 2] and
		.av.dmac == [2, 0, 0, 0, 0, 2] and .av.hop_limit == 64 and .av.sgid_index == 1)'
	listing_shows 1 ah 'map(.rdma_port) == ["local/1"]'
	stop client
	eventually is_empty xr_rdma_ahs
}

is_empty() {
	[[ $(dump "$1") == '[]' ]]
}

@test "module: another program's handle is listed for root while it lives" {
	start elsewhere 2 peer hold 10.0.0.2 10.0.0.1 1 0
	start holder 1 peer hold 10.0.0.1 10.0.0.2 1 6
	eventually has_printed elsewhere holding
	eventually has_printed holder holding
	eventually listing_shows 1 ah "length == 1 and (.[0] | .device == \"local\" and
		.pid == ${job_pids[holder]} and .command == \"peer\" and .sl == 6 and
		.dgid == \"::ffff:10.0.0.2\" and .dmac == \"02:00:00:00:00:02\" and
		.flow_label == 74565 and .traffic_class == 32 and .sgid_index == 1)"
	[[ $(as_user 1 xroce ah --json) == '[]' ]]
	stop holder
	eventually is_empty xr_rdma_foreign
}

finds_as_the_core_does() {
	[[ $(as_user 1 xroce gid find fd00::1 --type v2 --netdev eth0 --port 1) =~ xroce0\ +2\  ]]
	fails on 1 xroce gid find fd00::1 --type v1
	fails on 1 xroce gid find fd00::1 --netdev lo
}

@test "module: gid find answers alike through the module and without it" {
	finds_as_the_core_does
	rmmod xroce
	eventually source_is netlink
	finds_as_the_core_does
	insmod "$MODULE"
	eventually source_is module
}

@test "module: it and the device come and go under traffic; a handle keeps its source address" {
	start_endless_pingpong 2
	rdma link delete local
	eventually source_is netlink
	traffic_flows

	# A new device lists IPv4 first, which moves the handle's source from index 2 to 3.
	on 1 ip address add 10.8.0.1/24 dev eth0
	add_local
	eventually source_is module
	traffic_flows
	listing_shows 1 ah '.[0] | .sgid_index == 3 and .rdma_port == "local/1"'

	rmmod xroce
	eventually source_is netlink
	traffic_flows
	insmod "$MODULE"
	eventually source_is module
	traffic_flows

	on 1 ip address delete 10.8.0.1/24 dev eth0
	rdma link delete local
	add_local
	eventually source_is module
	traffic_flows
}

# swap_in_fixture PARAMETER...
swap_in_fixture() {
	rdma link delete local
	on 1 insmod "$FIXTURE" "$@"
	eventually source_is fixture0/1
}

swap_out_fixture() {
	rmmod xroce_fixture
	add_local
	eventually source_is local/1
}

@test "module: a v1/v2 pair shares its hardware slot, and no kernel address is shown" {
	swap_in_fixture
	equal_sysfs fixture0 6
	# The context's identity is a keyed hash; a kernel address would begin with 0xffff.
	dump xr_rdma_gids | jq -e 'map(.formatted) | sort_by(.key.index) | map(.value.hw_context) |
		map(.slot) == [100, 100, 101, 101, 102, 102] and
		(group_by(.id) | map(map(.slot) | unique | length)) == [1, 1, 1] and
		any(.id < 18446462598732840960)'
	dump xr_rdma_ports | jq -e '.[].formatted.value | select(.device_name == "fixture0") |
		[.lid, .lmc, .mtu, .state] == [7, 2, 2048, 4]'
	listing_shows 1 pkey 'map([.index, .pkey]) == [[0, 65535], [1, 32769], [3, 2]]'
	start_verbs holder 1 peer hold 10.0.0.1 10.0.0.2 1 0
	eventually has_printed holder holding
	listing_shows 1 ah '.[0] | .sgid_index == 3 and .hw_slot == 101'
	swap_out_fixture
}

@test "module: the context of an unknown driver has an identity but no slot" {
	swap_in_fixture known=0
	listing_shows 1 gid 'length == 6 and all(.hw_context != null and .hw_slot == null)'
	swap_out_fixture
}

has_no_subscription() {
	[[ $(bpftool prog show) != *xr_rdma_store* ]]
}

@test "module: 100 loads and removals with address churn leave no warning and no reference" {
	local users

	rmmod xroce
	users=$(</sys/module/ib_core/refcnt)
	start_verbs holder 1 peer hold 10.0.0.1 10.0.0.2 1 0
	eventually has_printed holder holding
	dmesg --clear
	on 1 "$BATS_TEST_DIRNAME/module-cycles" "$MODULE" 100

	[[ $(</sys/module/ib_core/refcnt) == "$users" ]]
	[[ $(rdma resource show pd) != *xroce* ]]
	eventually has_no_subscription
	# The core frees a GID's index with its last reference, and waits for those to a device.
	insmod "$MODULE"
	on 1 ip address add 10.8.0.1/24 dev eth0
	eventually equal_sysfs local 4
	[[ $(</sys/class/infiniband/local/ports/1/gids/3) == *0a08:0001 ]]
	on 1 ip address delete 10.8.0.1/24 dev eth0
	rdma link delete local
	add_local
	run -0 dmesg --level warn,err,crit,alert,emerg
	# A timer is late whenever the host keeps the emulator waiting.
	[[ -z $(sed -E '/\] (hrtimer: interrupt took|clocksource: Long readout interval)/d' <<<"$output") ]]
	eventually source_is module
}
