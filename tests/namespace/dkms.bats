# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# DKMS builds the module from the installed sources alone. Nothing is loaded on this host.

@test "DKMS builds xroce.ko for a kernel that is not running" {
	local kernel version

	cd "$BATS_TEST_DIRNAME/../.."
	kernel=$(tests/guest/kernel 6.12)
	make -s install-dkms DESTDIR="$BATS_TEST_TMPDIR"
	version=$(sed -n 's/^PACKAGE_VERSION=//p' "$BATS_TEST_TMPDIR"/usr/src/xroce-*/dkms.conf)

	# DKMS keeps its trees and signing key in /var/lib/dkms, so it gets one of its own.
	mkdir "$BATS_TEST_TMPDIR/dkms"
	unshare --mount bash -e -s <<-EOF
		mount --bind "$BATS_TEST_TMPDIR/dkms" /var/lib/dkms
		dkms build "xroce/$version" -k "$(<"$kernel/release")" \
			--kernelsourcedir "$kernel/headers" --sourcetree "$BATS_TEST_TMPDIR/usr/src"
	EOF
	run modinfo "$BATS_TEST_TMPDIR"/dkms/xroce/*/*/*/module/xroce.ko
	[[ $output =~ version:\ +$version && $output == *"$(<"$kernel/release")"* ]]
}
