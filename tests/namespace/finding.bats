# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The ways by which a program comes to the device, other than linking under `xroce run`.

load ../lib/test

setup() {
	begin_test
	two_hosts
	load_on 1
}

@test "a program that opens the libraries itself gets xroce, and other lookups are as before" {
	stage "$BUILD/tests/namespace/opener"
	for names in 'libibverbs.so.1 librdmacm.so.1' 'libibverbs.so librdmacm.so'; do
		# shellcheck disable=SC2086 # two words
		run -0 verbs 1 opener $names
		output_has '^verbs: xroce0$' '^rdmacm: xroce0$' '^old version: libibverbs' \
			'^next: libxroce-verbs.so$'
	done
}

@test "a program that links libmlx5 runs, and sees the device" {
	run -0 as_user 1 env LD_PRELOAD=libmlx5.so.1 LD_BIND_NOW=1 xroce run ibv_devinfo
	output_has 'hca_id:.*xroce0'
}

@test "AddressSanitizer runs, and still finds a fault" {
	for compiler in gcc clang; do
		stage "$BUILD/tests/namespace/overrun-$compiler"
		run -0 verbs 1 "overrun-$compiler" 0
		one_line_says '^xroce0$'
		run -1 verbs 1 "overrun-$compiler" 1
		output_has 'heap-buffer-overflow'
	done
}

@test "a program that was built for an older glibc runs as before" {
	[[ $(uname -m) == x86_64 ]] || skip "it names x86-64's version of glob()"
	stage "$BUILD/tests/namespace/veteran"
	run -0 verbs 1 veteran
	one_line_says '^/etc/passwd$'
}

@test "a library that makes stat() of __xstat(), as fakeroot's does, may come after xroce's" {
	cc -w -shared -fPIC -x c -o shim.so - <<-'EOF'
		int __xstat64(int version, const char *path, void *file);
		int stat64(const char *path, void *file) { return __xstat64(1, path, file); }
	EOF
	LD_PRELOAD=$STAGE/libxroce-verbs.so:$STAGE/shim.so dash -c 'test -e /'
}

@test "a signal handler may fork in the middle of a fork" {
	cc -x c -o respawn - <<-'EOF'
		#include <signal.h>
		#include <unistd.h>
		static int left = 200;
		static void spawn(int signal) { if (left-- > 0 && !fork()) _exit(0); }
		int main(void) { sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = spawn }, 0); while (left > 0) spawn(0); }
	EOF
	verbs 1 timeout "$PATIENCE" ./respawn
}

@test "a program that reads by freopen() finds sysfs" {
	[[ $(verbs 1 uniq /sys/class/infiniband/xroce0/parent) == eth0 ]]
}

@test "a program that finds no device is told why, in one line" {
	run as_user 2 env LD_PRELOAD="$STAGE/libxroce-verbs.so" ibv_devices
	[[ $(grep -c '^xroce:' <<<"$output") == 1 ]]
	output_has 'no device is loaded in this network namespace.*sudo xroce load'
	run ! as_user 2 env LD_PRELOAD="$STAGE/libxroce-verbs.so" timeout 5 rping -c -a 10.0.0.1
	output_has 'no device is loaded in this network namespace.*sudo xroce load'
}
