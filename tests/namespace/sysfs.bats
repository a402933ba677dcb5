# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# /sys/class/infiniband and /dev/infiniband under `xroce run`.

load ../lib/test

CLASS=/sys/class/infiniband
PORT=$CLASS/xroce0/ports/1

setup() {
	begin_test
	two_hosts
	load_on 1
}

reads_as() {
	[[ $(verbs 1 cat "$1") == "$2" ]]
}

@test "the shells and their tools list and read the device" {
	for shell in bash dash; do
		run -0 verbs 1 "$shell" -ec "for port in $CLASS/*/ports/*; do
			echo \$port; cd \$port; cat state link_layer gids/1 gid_attrs/*/1; ls ../../device/net
		done"
		diff - <(echo "$output") <<-EOF
			$PORT
			4: ACTIVE
			Ethernet
			0000:0000:0000:0000:0000:ffff:0a00:0001
			eth0
			RoCE v2
			eth0
		EOF
	done
	run -0 verbs 1 ls -la "$CLASS" "$CLASS/xroce0/"
	[[ $output != *ls:* ]]
	[[ $(verbs 1 find "$CLASS/" -name rate) == "$PORT/rate" ]]
	[[ $(verbs 1 readlink -f "$PORT") == "$PORT" ]]
	verbs 1 grep -qr 'RoCE v2' "$CLASS"
	reads_as "$CLASS/xroce0/device/net/eth0/address" 02:00:00:00:00:01
}

@test "Python lists and reads it" {
	run -0 verbs 1 /usr/bin/python3 -c "
import glob, os, pathlib
print(os.listdir('$CLASS'), glob.glob('$CLASS/*/device/net/*'))
print(pathlib.Path('$PORT/rate').read_text().strip(), len(list(os.scandir('$PORT/gids'))))
print(sum('state' in files for _, _, files in os.walk('$CLASS')))"
	[[ $output == "['xroce0'] ['$CLASS/xroce0/device/net/eth0']"$'\n10 Gb/sec (1X FDR10) 256\n1' ]]
}

@test "glob() in C finds it" {
	run -0 verbs 1 /usr/bin/python3 -c "
from ctypes import *
found = (POINTER(c_char_p) * 16)()
assert not CDLL(None).glob(b'$CLASS/*/ports/*/st*', 0, None, found)
print(found[1][0].decode())"
	one_line_says "^$PORT/state$"
}

@test "ibstat shows the port" {
	run -0 verbs 1 ibstat
	output_has "CA 'xroce0'" 'State: Active' 'Physical state: LinkUp' 'Rate: 10 ' \
		'Port GUID: 0x000000fffe000001' 'Link layer: Ethernet'
}

@test "it follows addresses, the link, other devices and an upgrade" {
	run -1 verbs 1 cat "$PORT/gid_attrs/types/3"
	on 1 ip address add 10.0.1.1/24 dev eth0
	eventually reads_as "$PORT/gids/3" 0000:0000:0000:0000:0000:ffff:0a00:0101
	reads_as "$PORT/gid_attrs/types/3" 'RoCE v2'
	on 1 ip address delete 10.0.1.1/24 dev eth0
	eventually fails verbs 1 cat "$PORT/gid_attrs/types/3"

	on 1 xroce upgrade
	on 2 ip link set eth0 down
	eventually reads_as "$PORT/state" '1: DOWN'

	on 1 xroce load --infiniband --lid 7
	[[ $(verbs 1 ls "$CLASS" | grep xroce) == $'xroce0\nxroce1' ]]
	reads_as "$CLASS/xroce1/ports/1/lid" 0x7
	on 1 xroce unload xroce1
	[[ $(verbs 1 ls "$CLASS" | grep xroce) == xroce0 ]]
}

@test "not even root can write there, or climb out" {
	run ! on 1 xroce run sh -c "echo x >$PORT/state"
	output_has 'Read-only file system'
	[[ $(on 1 xroce run ls "$CLASS/xroce0/../../../..") == infiniband ]]
}

@test "other paths are left alone" {
	verbs 1 test -c /dev/infiniband/xroce0
	run -1 verbs 1 test -e /dev/infiniband/xroce1
	run -1 verbs 1 test -e "$CLASS/xroce1"
	run -1 verbs 1 test -e "$CLASS/xroce00"
	run -0 on 1 xroce run -- sh -c 'umask 027 && : >made && stat -c %a made'
	[[ $output == 640 ]]
}
