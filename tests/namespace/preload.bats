# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# `xroce preload`, on a copy of /etc that only the test sees.

load ../lib/test

setup() {
	begin_test
	two_hosts
	load_on 1
	mkdir etc work
	LIST=$STAGE/etc/ld.so.preload
	# Not under /tmp, which anyone can write.
	for folder in first other; do
		install -D -t "etc/$folder" xroce libxroce-verbs.so
	done
}

# with_own_etc COMMAND...: on host 1. `ip netns exec` gives it mounts of its own.
with_own_etc() {
	# shellcheck disable=SC2016 # for the inner shell
	on 1 sh -ec 'mount -t overlay etc -o "lowerdir=/etc,upperdir=$0/etc,workdir=$0/work" /etc
		exec "$@"' "$STAGE" "$@"
}

as_nobody() {
	with_own_etc "${UNPRIVILEGED[@]}" "$@"
}

@test "on gives the device to any program, even under sudo, setcap or set-uid, and off takes it away" {
	install "$(command -v ibv_devices)" capable
	setcap cap_net_raw=ep capable
	install -m 4755 "$(command -v ibv_devices)" set-uid

	for program in ./capable ./set-uid; do
		run as_nobody xroce run "$program"
		output_has "$program gains privileges.*xroce preload on"
		[[ $output != *xroce0* ]]
	done

	run -0 with_own_etc /etc/first/xroce preload on
	one_line_says '^on: /etc/first/libxroce-verbs.so$'
	for program in "$(command -v ibv_devices)" ./capable ./set-uid; do
		run -0 as_nobody env -i "$program"
		output_has xroce0
	done
	[[ $(with_own_etc sudo -u nobody ibv_devices) == *xroce0* ]]
	[[ $(as_nobody cat /sys/class/infiniband/xroce0/parent) == eth0 ]]

	[[ $(with_own_etc xroce preload off) == off ]]
	[[ ! -e $LIST ]]
	[[ $(as_nobody ibv_devices 2>&1) != *xroce0* ]]
}

@test "a second installation's xroce run shows the device once, and the service can be replaced" {
	with_own_etc /etc/first/xroce preload on
	with_own_etc xroce upgrade

	run -0 as_nobody /etc/other/xroce run ibv_devices
	[[ $(grep -c xroce0 <<<"$output") == 1 ]]
}

@test "other entries and comments stay, and a second on replaces the first" {
	printf '# libxroce-verbs.so\nlibm.so.6' >"$LIST"

	with_own_etc /etc/other/xroce preload on
	with_own_etc /etc/first/xroce preload on
	[[ $(<"$LIST") == $'# libxroce-verbs.so\nlibm.so.6\n/etc/first/libxroce-verbs.so' ]]
	echo '/etc/other/libxroce-verbs.so libdl.so.2' >>"$LIST"
	with_own_etc xroce preload off
	[[ $(<"$LIST") == $'# libxroce-verbs.so\nlibm.so.6\n libdl.so.2' ]]
}

@test "a library that another user could replace is refused, and so are a user and --netns" {
	chown 65534 etc/other

	run -1 with_own_etc /etc/other/xroce preload on
	one_line_says 'others than root can change /etc/other,'
	run -1 with_own_etc xroce preload on
	one_line_says 'others than root can change /tmp,'
	run -1 as_nobody xroce preload on
	one_line_says sudo
	run -2 with_own_etc xroce preload yes
	run -2 with_own_etc /etc/first/xroce preload on --netns "$(namespace_of 2)"
	one_line_says 'run this inside'
	[[ $(ls etc) == $'first\nother' ]]
}

@test "xroce run says that a static program will find no device" {
	echo 'int main(void) { return 7; }' | cc -static -x c -o static -

	run -7 verbs 1 static
	one_line_says 'static is linked statically'
	run -0 verbs 1 true
	[[ -z $output ]]
}
