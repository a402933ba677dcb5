# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# xroce on other NICs than a veth, against Soft-RoCE. The guest's e1000e and virtio-net share a hub.

load guest

setup_file() {
	begin_file
}

teardown() {
	unload_all 1
	rdma link delete soft
	"${clean_up[@]}"
	end_case
}

# emulated_nics HOST-1-DRIVER HOST-2-DRIVER: each driver's NIC appears as eth0.
emulated_nics() {
	clean_up=(rmmod "$1" "$2")
	modprobe "$1"
	ip link set eth0 netns "$(namespace_of 1)"
	modprobe "$2"
	configure_host 1
	configure_host 2
	rdma link add soft type rxe netdev eth0
	eventually link_is_up 1 eth0
	eventually link_is_up 2 eth0
}

@test "e1000e has no native XDP: the fallback to tc is announced and carries traffic" {
	emulated_nics e1000e virtio_net
	run -0 on 1 xroce load eth0
	output_has 'refuses native XDP.*receives in tc'
	listing_shows 1 status '.[0] | .receive_mode == "tc" and .send_mode == "generic"'
	pingpong 2 10.0.0.2 -g 1
	if kernel_has_trains; then
		listing_shows 1 status '.[0].segmentation == "software"'
		trains_to_soft_roce 1 10.0.0.2 701
	else
		listing_shows 1 status '.[0] | .trains == false and (.no_trains_reason | contains("6.2"))'
	fi
}

@test "virtio-net carries traffic natively" {
	emulated_nics virtio_net e1000e
	load_on 1
	listing_shows 1 status '.[0] | .receive_mode == "native" and .send_mode == "native"'
	pingpong 2 10.0.0.2 -g 1
}

# The fixture's two NICs, each as its host's eth0.
fixture_nics() {
	clean_up=(rmmod xroce_nic)
	insmod "$FIXTURE_NIC"
	ip link set near netns "$(namespace_of 1)" name eth0
	ip link set far name eth0
	configure_host 1
	configure_host 2
	rdma link add soft type rxe netdev eth0
}

@test "frames with an empty linear part are received, as mlx5 makes them above a page of MTU" {
	MTU=9000 fixture_nics
	load_lightly 1 eth0
	listing_shows 1 status '.[0].receive_mode == "native"'
	pingpong 2 10.0.0.2 -g 1 --size 4096
}

@test "frames that a full ring refuses are counted, though the driver counts none" {
	fixture_nics
	load_lightly 1 eth0
	on 1 ip neighbour add 10.0.0.2 lladdr 02:00:00:00:00:02 dev eth0

	program 1 peer send 10.0.0.1 10.0.0.2 99 0
	echo Y >/sys/module/xroce_nic/parameters/ring_full
	program 1 peer send 10.0.0.1 10.0.0.2 99 0
	listing_shows 1 stats '.[0] | .tx_messages == 2 and .drops.tx_nic_refused == 1 and .driver_tx_drops == 0'
}

# on_vlans ID-ON-HOST-1 ID-ON-HOST-2: in one subnet, and with no need of ARP.
on_vlans() {
	local host

	for host in 1 2; do
		on "$host" ip -batch - <<-EOF
			link add vlan link eth0 up type vlan id ${!host}
			address add 10.7.0.$host/24 dev vlan
			neighbour add 10.7.0.$((3 - host)) lladdr 02:00:00:00:00:0$((3 - host)) dev vlan
		EOF
	done
}

@test "with tags stripped and --strict-vlans, another VLAN's frame is not delivered" {
	fixture_nics
	on_vlans 3 4
	run -0 load_lightly 1 eth0 --strict-vlans
	output_has 'does not see VLAN tags.*nothing.*xroce doctor eth0'

	program 2 peer send 10.7.0.2 10.7.0.1 0x200001 0
	eventually listing_shows 1 stats '.[0] | .rx_passed == 1 and .drops.no_qp == 0'
}

@test "a VLAN's frames arrive with a warning while tags are stripped, and after doctor's remedy" {
	fixture_nics
	on_vlans 3 3
	run -0 load_lightly 1 eth0
	output_has "does not see VLAN tags.*any VLAN's frames"
	datagram 2 10.7.0.2 10.7.0.1
	on 1 xroce unload eth0

	run on 1 xroce doctor eth0
	output_has '^warn +vlan +eth0 strips.*any VLAN'
	on 1 sh -c "$(grep rxvlan <<<"$output")"
	load_lightly 1 eth0 --strict-vlans
	datagram 2 10.7.0.2 10.7.0.1
}

@test "tc sees stripped tags, and takes only the right VLAN's frames" {
	fixture_nics
	on_vlans 3 4
	run -0 load_lightly 1 eth0 --mode tc
	fails output_has 'VLAN tags'

	program 2 peer send 10.7.0.2 10.7.0.1 0x200001 0
	eventually listing_shows 1 stats '.[0] | .rx_passed == 1 and .drops.no_qp == 0'
}

# Host 1's eth0 is a bond of left and right, and host 2's a bridge of their peers.
bond_to_bridge() {
	clean_up=(ip -batch "$STAGE/clean-up")
	printf 'link delete %s\n' left right eth0 >"$STAGE/clean-up"
	modprobe bonding max_bonds=0
	cable 1 left 2 left
	cable 1 right 2 right
	ip -batch - <<-EOF
		link add eth0 type bridge
		link set left master eth0 up
		link set right master eth0 up
	EOF
	on 1 ip -batch - <<-EOF
		link add eth0 address 02:00:00:00:00:01 type bond mode active-backup miimon 100
		link set left master eth0
		link set right master eth0
	EOF
	configure_host 1
	configure_host 2
	rdma link add soft type rxe netdev eth0
	eventually active_slave_is left
}

active_slave_is() {
	[[ $(on 1 cat /sys/class/net/eth0/bonding/active_slave) == "$1" ]]
}

@test "a bond carries traffic through its active slave, and through the other after failover" {
	bond_to_bridge
	load_on 1
	listing_shows 1 status '.[0].receive_mode == "tc"'
	pingpong 2 10.0.0.2 -g 1
	ip link set left down
	eventually active_slave_is right
	pingpong 2 10.0.0.2 -g 1
	! kernel_has_trains || trains_to_soft_roce 1 10.0.0.2 701

	on 1 xroce unload eth0
	on 1 xroce load eth0 --mode native
	datagram 2 10.0.0.2 10.0.0.1
}
