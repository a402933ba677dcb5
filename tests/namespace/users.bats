# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Programs in user namespaces, on a network that root has loaded.

load ../faults/faults

ROOTLESS=(unshare --user --map-root-user)

# as_uid UID COMMAND...: on host 1.
as_uid() {
	on 1 setpriv "--reuid=$1" "--regid=$1" --clear-groups "${@:2}"
}

@test "a rootless program connects and is served across an upgrade, as its real user" {
	two_hosts
	load_on 1 2
	start server 1 "${UNPRIVILEGED[@]}" "${ROOTLESS[@]}" xroce run rping -s -d -P -V -a 10.0.0.1
	eventually listing_shows 1 qp 'any(.uid == 65534)'
	on 1 xroce upgrade

	eventually as_user 2 "${ROOTLESS[@]}" timeout "$PATIENCE" xroce run rping -c -V -C 3 -a 10.0.0.1
	[[ $(as_user 1 "${ROOTLESS[@]}" xroce run ls /sys/class/infiniband) == *xroce0* ]]
	run -0 as_user 1 "${ROOTLESS[@]}" xroce status
	output_has '^xroce0 .*eth0'
}

@test "a rootless program without /proc finds the device" {
	two_hosts
	load_on 1

	run -0 as_user 1 "${ROOTLESS[@]}" --mount xroce run sh -c 'mount -t tmpfs none /proc && ibv_devices'
	output_has '^ +xroce0'
}

@test "a namespace's root may not manage the device" {
	two_hosts
	load_on 1

	for command in 'unload xroce0' upgrade 'pkey add 0x8001' 'load eth0' 'capture -w /dev/null'; do
		# shellcheck disable=SC2086 # several words
		run -1 as_user 1 "${ROOTLESS[@]}" xroce $command
		one_line_says "host's root"
	done
	listing_shows 1 pkey 'length == 1'
}

@test "an impostor is found out, whatever it is called there and though a true service helps it" {
	two_hosts
	load_on 1
	stage "$BATS_TEST_DIRNAME/impostor.py"
	start impostor 1 "${UNPRIVILEGED[@]}" /usr/bin/python3 impostor.py
	await impostor listening

	# To the first it is root, and to the second a stranger, as root is.
	for uid in 65534 65533; do
		run -0 as_uid "$uid" "${ROOTLESS[@]}" xroce run ibv_devices
		output_has '^ +xroce0' 'leaving out xroce1: a process that is not root'
	done
	has_printed impostor 'asked to vouch'
	fails has_printed impostor 'was trusted'
}

@test "subordinate IDs share their owner's quotas" {
	two_hosts
	mkdir etc
	printf '%s\n' nobody:200000:65536 65534:400000:10 >etc/subuid
	on 1 sh -c "mount -t overlay etc -o lowerdir=$STAGE/etc:/etc /etc && xroce load eth0"
	as_uid 200005 xroce run ibv_devinfo
	start_rogue hoard 239.1.2.3
	await rogue full

	for uid in 200005 400009; do
		run ! as_uid "$uid" xroce run ibv_devinfo
	done
	as_uid 265536 xroce run ibv_devinfo
}
