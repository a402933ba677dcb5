#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Installed from a git clone and from the Debian package, xroce works away from any checkout.

load ../lib/test

setup_file() {
	local origin=$BATS_FILE_TMPDIR/origin.git

	# A repository of the working tree, so that what is not committed yet is tested too.
	git init -q --bare "$origin"
	cd "$BATS_TEST_DIRNAME/../.." || return
	git --git-dir="$origin" --work-tree=. add --all
	git --git-dir="$origin" --work-tree=. -c user.name=test -c user.email=test@example.org \
		commit -q -m 'The working tree'
}

setup() {
	begin_test
	rm xroce libxroce-verbs.so
	git clone -q "file://$BATS_FILE_TMPDIR/origin.git" clone
}

teardown() {
	if [[ -e $STAGE/system/holder ]]; then
		end_system
	fi
	end_test
}

make_in_clone() {
	env -u BUILD -u MAKEFLAGS make -s -C clone -j "$(nproc)" "$@"
}

main_job_runs() {
	two_hosts
	load_on 1 2
	run_pair 2 1 10.0.0.2 ibv_ud_pingpong -d xroce0 -g 1 -n 10 --chk
	counter_is 2 rx_messages 10
}

# begin_system: a system whose /usr, /etc, /var and /run end with the test.
begin_system() {
	mkdir system
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount --propagation private bash -ec '
		mkdir layers && mount -t tmpfs tmpfs layers
		for top in usr etc var; do
			mkdir layers/$top{,.work}
			mount -t overlay -o lowerdir=/$top,upperdir=layers/$top,workdir=layers/$top.work \
				overlay /$top
		done
		# Covered, the namespaces under /run could no longer be unmounted.
		findmnt -t nsfs -lno TARGET | xargs -r umount --lazy
		mount -t tmpfs tmpfs /run
		echo $$ >system/holder
		exec sleep 600' 3>&- &
	eventually test -s system/holder
}

end_system() {
	kill "$(<"$STAGE/system/holder")"
}

in_system() {
	nsenter --target "$(<"$STAGE/system/holder")" --mount --wd="$STAGE" "$@" 3>&-
}

# Makes the system look booted, with a systemd whose one unit is that of host 1's eth0.
pretend_systemd() {
	in_system mkdir -p /run/systemd/system
	in_system rm -f /usr/bin/systemctl
	in_system tee /usr/bin/systemctl >/dev/null <<-'EOF'
		#!/bin/sh
		case "$*" in
		'try-reload-or-restart xroce@*.service') exec /usr/bin/xroce upgrade -- eth0 ;;
		'stop xroce@*.service') touch /run/units-stopped ;;
		esac
	EOF
	in_system chmod +x /usr/bin/systemctl
}

dpkg_on_1() {
	on 1 nsenter --target "$(<system/holder)" --mount --wd="$STAGE" dpkg "$@"
}

service_on_1() {
	on 1 xroce status --json | jq -e '.[0].service_pid'
}

@test "make install from a clone: the main job, direct linking, man pages and make uninstall" {
	make_in_clone install PREFIX="$STAGE/prefix"
	make_in_clone install PREFIX=/opt/xroce DESTDIR="$STAGE/a root"
	grep -q '^ExecStart=/opt/xroce/bin/xroce ' 'a root/opt/xroce/lib/systemd/system/xroce@.service'
	make_in_clone uninstall PREFIX=/opt/xroce DESTDIR="$STAGE/a root"
	[[ -z $(find 'a root' ! -type d) ]]
	rm -rf clone
	PATH=$STAGE/prefix/bin:$PATH

	main_job_runs

	read -ra flags < <(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs xroce)
	"${CC:-cc}" -x c -o linked - "${flags[@]}" <<-EOF
		#include <infiniband/verbs.h>
		int main(void) { return strcmp(ibv_get_device_name(*ibv_get_device_list(0)), "xroce0"); }
	EOF
	as_user 1 ./linked

	for page in xroce xroce-operations xroce-security; do
		run -0 --separate-stderr man --warnings --manpath prefix/share/man "$page"
		output_has '^NAME' "^ +$page - " '^SYNOPSIS' '^SEE ALSO'
		fails output_has '\.md'
		# shellcheck disable=SC2154 # set by run
		[[ -z $stderr ]]
	done
	run -0 systemd-analyze verify --man=no prefix/lib/systemd/system/xroce@.service
	fails output_has xroce
}

@test "the Debian packages: the main job, upgrades, the module's source, and removal" {
	make_in_clone deb >build.log 2>&1 || { tail -n 40 build.log && false; }
	mv clone/build/deb/*.deb .
	rm -rf clone
	two_hosts
	begin_system

	in_system dpkg --install xroce_*.deb
	# Only the overlaid system has the command.
	cat >xroce <<-EOF
		#!/bin/sh
		exec nsenter --target $(<system/holder) --mount /usr/bin/xroce "\$@"
	EOF
	chmod +x xroce
	load_on 1 2
	start server 2 xroce run -- ibv_ud_pingpong -d xroce0 -g 1 -n 10 --chk
	eventually is_listening 2
	on 1 xroce run -- "${UNPRIVILEGED[@]}" ibv_ud_pingpong -d xroce0 -g 1 -n 10 --chk 10.0.0.2
	finish server
	counter_is 2 rx_messages 10
	[[ $(xroce --version) == "xroce $(dpkg-deb --field xroce_*.deb Version)" ]]
	unload_all 2

	pretend_systemd
	service=$(service_on_1)
	kill -STOP "$service"
	run -1 dpkg_on_1 --install xroce_*.deb
	kill -CONT "$service"
	output_has 'does not answer' 'still runs the old version'
	[[ $(service_on_1) == "$service" ]]
	run -0 dpkg_on_1 --configure xroce
	output_has 'xroce0 upgraded'
	unload_all 1

	in_system /usr/bin/xroce-bench --help
	in_system test -s /etc/xroce/eth0.conf.example
	in_system /usr/bin/xroce preload on
	in_system "$BATS_TEST_DIRNAME/purge"
	fails in_system grep xroce /etc/ld.so.preload
	in_system test -e /run/units-stopped
	fails in_system test -e /etc/xroce
	fails in_system test -e /usr/lib/xroce
	run -0 dpkg-deb --contents xroce-dkms_*.deb
	output_has 'usr/src/xroce-[0-9.]+/dkms.conf' 'usr/src/xroce-[0-9.]+/include/xroce/abi/module.h'
	dpkg-deb --info xroce-dkms_*.deb postinst | grep -q dkms
}
