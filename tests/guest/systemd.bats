#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The template unit under a real systemd, which is the first process of a PID namespace on host 1.

load guest

UNIT=xroce@eth0.service
PINGPONG=(ibv_ud_pingpong --events --gid-idx 1 --iters 5)

install_unit() {
	mkdir -p bin units/service.d /etc/xroce
	cp xroce libxroce-verbs.so bin
	sed "s|@PREFIX@|$STAGE|" "$BATS_TEST_DIRNAME/../../tools/package/xroce@.service.in" \
		>units/xroce@.service
	printf '[Unit]\nDefaultDependencies=no\n' | tee units/{sysinit,basic}.target >/dev/null
	printf '[Service]\nTimeoutSec=300\nStandardOutput=append:%s/service.log\n' "$STAGE" \
		>units/service.d/test.conf
	echo 'OPTIONS="--rate 1G --roce-v1"' >/etc/xroce/eth0.conf
}

setup_file() {
	begin_file
	cable 1 eth0 2 eth0
	configure_host 1
	configure_host 2
	install_unit
	container=test SYSTEMD_UNIT_PATH=$STAGE/units SYSTEMD_GENERATOR_PATH=$STAGE/none \
		nsenter "--net=/run/netns/$(namespace_of 1)" \
		unshare --pid --cgroup --mount-proc --kill-child /lib/systemd/systemd \
		--unit=basic.target &>systemd.log 3>&- &
	export SYSTEMD_PARENT=$!
	eventually systemctl is-active --quiet basic.target
}

teardown_file() {
	kill -KILL "$SYSTEMD_PARENT"
	rm -r /etc/xroce
	end_file
}

teardown() {
	cat service.log
	end_case
}

on_system() {
	local init

	read -r init <"/proc/$SYSTEMD_PARENT/task/$SYSTEMD_PARENT/children" || true
	nsenter --target "$init" --pid --mount --net "$@" 3>&-
}

systemctl() {
	on_system systemctl "$@"
}

has_restarted() {
	(($(systemctl show --value --property NRestarts "$UNIT")))
}

is_inactive() {
	[[ $(systemctl is-active "$UNIT") == inactive ]]
}

# has_new_service OLD-PID: and systemd follows it.
has_new_service() {
	local pid

	pid=$(systemctl show --value --property MainPID "$UNIT")
	((pid && pid != $1)) && systemctl is-active --quiet "$UNIT" &&
		on 1 xroce status --json | grep -q "\"service_pid\": $pid,"
}

@test "a port outlives the unit's reload and the death of its service, and ends with its stop" {
	systemctl start "$UNIT"
	run -0 on 1 xroce status --json
	output_has '"rate_mbps": 1000,' '"roce_v1": true'
	start_verbs server 1 "${PINGPONG[@]}"
	eventually is_listening 1

	old=$(systemctl show --value --property MainPID "$UNIT")
	systemctl reload "$UNIT"
	has_new_service "$old"

	old=$(systemctl show --value --property MainPID "$UNIT")
	systemctl kill --signal KILL --kill-whom main "$UNIT"
	eventually has_restarted
	# Waits for the start that systemd has begun.
	systemctl start "$UNIT"
	has_new_service "$old"

	# The server's queue pair is from before all that.
	verbs 1 "${PINGPONG[@]}" 127.0.0.1
	finish server

	systemctl stop "$UNIT"
	fails receive_program 1
}

@test "an upgrade by hand ends the unit but not the port, and the next start takes it back" {
	systemctl start "$UNIT"

	on_system xroce upgrade
	eventually is_inactive
	receive_program 1
	systemctl start "$UNIT"
	has_new_service 0
	systemctl stop "$UNIT"
}

@test "after preload on, a unit's program finds the device" {
	printf '[Service]\nType=oneshot\nUser=nobody\nExecStart=%s\n' "$(command -v ibv_devinfo)" \
		>units/verbs.service
	systemctl start "$UNIT"
	# Not under /tmp, which anyone can write.
	install -D -t /opt/xroce xroce libxroce-verbs.so
	on_system /opt/xroce/xroce preload on
	run systemctl start verbs.service
	on_system /opt/xroce/xroce preload off
	rm -r /opt/xroce
	systemctl stop "$UNIT"

	((status == 0))
	grep -q 'hca_id:.*xroce0' service.log
}
