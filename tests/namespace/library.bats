# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What the library exports and needs.

load ../lib/test
load ../lib/exports

@test "every call of the installed libibverbs and librdmacm is ours, or need not be" {
	covers_exports_of "$(pkg-config --variable=libdir libibverbs)"
}

@test "the library and the command need no glibc after 2.34, which Ubuntu 22.04 and RHEL 9 have" {
	newest=$(nm -D libxroce-verbs.so xroce | grep -oP '@GLIBC_2\.\K[0-9]+' | sort -n | tail -n 1)
	((newest > 2 && newest <= 34))
}

@test "the library brings nothing but libc into a process" {
	[[ $(objdump -p libxroce-verbs.so | awk '$1 == "NEEDED" && $2 !~ /^ld-/ { print $2 }') == libc.so.6 ]]
}

@test "a program that leaves out the GRH is told that RoCE needs one" {
	two_hosts
	load_on 1
	start_verbs server 1 ibv_ud_pingpong -d xroce0
	eventually is_listening 1
	run ! verbs 1 ibv_ud_pingpong -d xroce0 10.0.0.1
	eventually has_printed server '^xroce: RoCE needs a GRH.* -g '
}
