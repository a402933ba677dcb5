# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The kernel's RDMA devices stay usable under xroce run.

load guest

setup_file() {
	begin_file
	stage "$BUILD/tests/stacks/side_by_side"
	cable_to_soft_roce
	load_on 1
}

@test "one process uses xroce0 and Soft-RoCE, and they hear each other" {
	run -0 on 1 timeout "$PATIENCE" xroce run side_by_side 10.0.0.1 /proc/1/ns/net 10.0.0.2
	output_has '^opened xroce0' '^opened soft' '^10.0.0.2 heard' '^10.0.0.1 heard'
}

@test "RC still works on Soft-RoCE with the library preloaded" {
	local command=(env "LD_PRELOAD=$STAGE/libxroce-verbs.so"
		ibv_rc_pingpong -d soft -g 1 --events --chk --iters 5)

	start server 2 "${command[@]}"
	eventually is_listening 2
	run -0 program 2 "${command[@]}" 127.0.0.1
	output_has '^5 iters'
	finish server
}

@test "sysfs lists both, and what is not the device's own reads as Soft-RoCE's" {
	local class=/sys/class/infiniband
	local files=(node_type parent ports/1/{state,phys_state,rate,link_layer,lid,lid_mask_count}
		ports/1/{sm_lid,sm_sl,cap_mask,pkeys/0,gids/9,gid_attrs/{types,ndevs}/1})

	run -0 on 1 xroce run sh -c "ls $class && cat $class/soft/node_type"
	[[ $output == $'soft\nxroce0\n1: CA' ]]
	diff <(on 2 cat "${files[@]/#/$class/soft/}") <(on 1 xroce run cat "${files[@]/#/$class/xroce0/}")
}
