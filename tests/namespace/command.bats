#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The command's own work: values as people type them, searches, and the forms of stats.

load ../lib/test

@test "rates are taken as people type them" {
	two_hosts
	on 1 xroce load eth0 --rate 2.5G

	listing_shows 1 status '.[0].rate_mbps == 2500'
	for rate in 2500 2500M 2.5gbit '2.5 Gb/s' 2500Mbps 0.0025T 2500000k; do
		on 1 xroce load eth0 --rate "$rate"
	done
	for rate in '' fast 0 -1G 10GB 1e99 nan; do
		run -2 on 1 xroce load eth0 --rate "$rate"
		one_line_says --rate
	done
}

@test "gid find gives the lowest index that matches all it is told" {
	two_hosts
	on 1 ip link add link eth0 name upper up type macvlan
	on 1 ip address add 10.0.0.1/24 dev upper
	on 1 xroce load eth0 --roce-v1

	while read -r expected arguments; do
		read -ra arguments <<<"$arguments"
		run -0 as_user 1 xroce gid find --json "${arguments[@]}"
		[[ $(jq -r '.[] | "\(.netdev),\(.type)"' <<<"$output") == "$expected" ]]
	done <<-EOF
		eth0,v2 10.0.0.1
		eth0,v2 0000:0000:0000:0000:0000:ffff:0a00:0001 --port xroce0/1
		eth0,v1 [fd00::1] --type v1 --port eth0
		upper,v2 10.0.0.1 --netdev upper --port 1
	EOF
	for narrowing in '--type=ib' '--netdev=upper' '--port=xroce0/2'; do
		run -1 on 1 xroce gid find fd00::1 "$narrowing"
		one_line_says fd00::1
	done
}

@test "users see their own queue pairs and handles, and root everyone's" {
	two_hosts
	load_on 1 2
	start_traffic 1 2

	for listing in qp ah; do
		[[ $(as_user 1 xroce "$listing" --json | jq length) == 1 ]]
		[[ $(on 1 setpriv --reuid=4242 xroce "$listing" --json) == '[]' ]]
	done
	finish_traffic
}

@test "a program's name cannot steer the terminal or break the JSON" {
	two_hosts
	load_on 1
	name=$'\e[2J\xff\n'
	install -m 755 "$BUILD/tests/traffic/traffic" "$name"
	start_verbs owner 1 "$name" receive
	eventually has_printed owner qpn

	run -0 on 1 xroce qp
	[[ ${#lines[@]} == 2 && ${lines[1]} == *' \x1b[2J?\x0a '* ]]
	listing_shows 1 qp '.[0].command == "\u001b[2J?\n"'
}

@test "with the service down, root reads the maps and is told the remedy" {
	two_hosts
	load_on 1
	before=$(on 1 xroce gid --json)
	kill -KILL "$(on 1 xroce status --json | jq '.[0].service_pid')"
	eventually listing_shows 1 status '.[0].service_pid == null'

	run -0 --separate-stderr on 1 xroce gid --json
	# shellcheck disable=SC2154 # set by run
	[[ $output == "$before" && $stderr == *'is down'*'xroce load eth0'* ]]
}

@test "run keeps the user's LD_PRELOAD first, and works from a path with a space" {
	add_host 1
	on 1 xroce load --infiniband --lid 1
	install -D -t 'a b' xroce libxroce-verbs.so

	run -0 on 1 env LD_PRELOAD=libm.so.6 xroce run printenv LD_PRELOAD
	[[ $output == "libm.so.6:$STAGE/libxroce-verbs.so" ]]
	run -0 on 1 'a b/xroce' run ibv_devices
	output_has xroce0
}

@test "stats --watch shows rates while traffic flows" {
	two_hosts
	load_on 1 2
	start_traffic 1 2

	start watch 1 xroce stats eth0 --watch --interval 0.05
	eventually has_printed watch 'tx_messages +[0-9]+ +[1-9][0-9]* '
	finish_traffic
	eventually has_printed watch 'tx_messages +[1-9][0-9]* +0 '
	terminate watch
	run -0 on 1 xroce stats --json --count 2 --interval 0.001
	[[ ${#lines[@]} == 2 && $(jq '.[0].tx_messages' <<<"${lines[1]}") == $(counter 1 tx_messages) ]]
}

@test "Prometheus' own parser reads what --json says, whatever the interface is called" {
	two_hosts
	load_on 1 2
	stream 1 2 1 10.0.0.2 100 10
	run -1 on 1 xroce ping --count 1 --timeout 0.01 10.0.0.2
	eventually counter_is 2 no_qp 1
	on 2 ip link add 'a"b\c' up type veth peer name other
	on 2 xroce load 'a"b\c'

	as_user 2 xroce stats --prometheus >metrics
	/usr/bin/python3 - <<-'EOF'
		from prometheus_client.parser import text_string_to_metric_families as parse
		samples = {(sample.name, *sample.labels.values()): sample.value
		           for family in parse(open("metrics").read()) for sample in family.samples}
		assert samples["xroce_rx_bytes_total", "xroce0", "eth0"] == 1000
		assert samples["xroce_drops_total", "xroce0", "eth0", "no_qp"] == 1
		assert samples["xroce_rx_bytes_total", "xroce1", 'a"b\\c'] == 0
	EOF
}

@test "stats has what the driver dropped" {
	two_hosts
	load_on 1
	on 2 xroce load eth0 --mode native
	eventually listing_shows 1 status '.[0].send_mode == "native"'
	on 1 xroce ping --count 1 --timeout 0.01 10.0.0.2 || true
	before=$(counter 1 driver_tx_drops)

	# The veth refuses a frame that its peer has no room for.
	on 2 xroce unload eth0
	on 2 ip link set eth0 mtu 500
	eventually listing_shows 1 status '.[0].send_mode == "generic"'
	run -1 on 1 xroce ping --count 1 --timeout 0.01 --size 1024 10.0.0.2
	(($(counter 1 driver_tx_drops) > before))
}

@test "a frame that the driver refuses is a drop of the device that sent it, and of no other" {
	two_hosts
	load_on 1
	on 2 xroce load eth0 --mode native
	on 1 xroce upgrade
	eventually listing_shows 1 status '.[0].send_mode == "native"'

	# A veth takes no redirected frame that is too long for its peer.
	on 2 ip link set eth0 mtu 500
	on 1 xroce ping --count 3 --interval 0.001 --timeout 0.001 --size 64 10.0.0.2 || true
	counter_is 1 tx_nic_refused 0
	on 1 xroce ping --count 3 --interval 0.001 --timeout 0.001 --size 1024 10.0.0.2 || true
	counter_is 1 tx_nic_refused 3
	counter_is 2 tx_nic_refused 0
}

@test "capture gives each dropped packet's number and reason" {
	two_hosts
	load_on 1 2
	start capture 2 xroce capture -w dropped.pcap -c 2
	eventually has_printed capture capturing

	run -1 on 1 xroce ping --count 2 --interval 0.01 --timeout 0.01 10.0.0.2
	finish capture
	has_printed capture 'packet 2 was dropped: no_qp'
	has_printed capture '2 packets written, 0 missed'
}

@test "help, -h and --help say the same" {
	run -0 xroce --help
	output_has '^Commands:'
	[[ $(xroce help) == "$output" && $(xroce -h) == "$output" ]]
	run -0 xroce pkey --help
	output_has '^Usage: xroce pkey'
	[[ $(xroce help pkey add) == "$output" && $(xroce pkey -h) == "$output" ]]
	run -2 xroce help lode
	one_line_says "no command 'lode'" 'xroce --help'
}

@test "a P_Key without its 0x is never misread in silence" {
	add_host 1
	on 1 xroce load --infiniband --lid 1

	run -2 on 1 xroce pkey add 8001
	one_line_says 0x8001 0x1f41
	run -0 on 1 xroce pkey add 0012
	one_line_says decimal 0x000c
	for key in 5 32769 0x8002; do
		[[ -z $(on 1 xroce pkey add "$key" 2>&1) ]]
	done
	listing_shows 1 pkey 'map(.pkey) == [65535, 12, 5, 32769, 32770]'
}

@test "the command needs no glibc later than 2.34, that of RHEL 9" {
	run -0 objdump --dynamic-syms xroce "$BUILD/xroce-bench"
	fails output_has 'GLIBC_2\.(3[5-9]|[4-9][0-9])'
}
