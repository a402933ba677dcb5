#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The recipe of docs/containers.md, and the life of a container's device.
# shellcheck disable=SC2119,SC2120 # the arguments are optional

load ../lib/test

# make_image PROGRAM...: root/ has these and what they link, and the recipe's folder.
make_image() {
	local programs

	mapfile -t programs < <(type -P sh sleep "$@")
	mkdir -p root/{bin,proc,opt/xroce}
	cp "${programs[@]}" root/bin
	ldd "${programs[@]}" | grep -oP '\s\K/\S+' | sort -u | xargs cp --parents --target-directory root
	cp libxroce-verbs.so "$("${CC:-cc}" -print-file-name=libisal.so.2)" root/opt/xroce
	chmod -R a+rX root
}

# start_container [WRAPPER...]: its eth0 is 10.0.0.2, on host 1's. Sets CONTAINER to its first process.
start_container() {
	add_host 1
	start container 1 "$@" unshare --net --pid --kill-child --root=root --mount-proc \
		/bin/sh -c 'echo started && exec /bin/sleep 600'
	eventually has_printed container started
	CONTAINER=$(pgrep --parent "$(pid_of container)")
	on 1 ip link add eth0 type veth peer name eth0 netns "$CONTAINER"
	configure_host 1
	nsenter --target "$CONTAINER" --net ip -batch - <<-EOF
		link set lo up
		link set eth0 up
		address add 10.0.0.2/24 dev eth0
	EOF
	eventually link_is_up 1 eth0
}

# start_inside JOB PROGRAM...: with no capability.
start_inside() {
	local user=(--setuid 65534 --setgid 65534)

	[[ /proc/$CONTAINER/ns/user -ef /proc/self/ns/user ]] || user=(--user)
	start "$1" 1 nsenter --target "$CONTAINER" --net --pid --mount --root --wd "${user[@]}" \
		/bin/sh -c 'LD_PRELOAD=/opt/xroce/libxroce-verbs.so exec "$@"' sh "${@:2}"
}

container_listens() {
	[[ -n $(nsenter --target "$CONTAINER" --net ss -Hltn) ]]
}

container_count() {
	xroce stats --netns "$CONTAINER" --json | jq ".[0].$1"
}

# service_in NAMESPACE
service_in() {
	xroce status --netns "$1" --json | jq -e '.[0].service_pid'
}

is_gone() {
	[[ ! -e /proc/$1/ns/net ]]
}

# Long enough for a service to have looked three times.
outlasts_a_search() {
	sleep 1.6
	fails is_gone "$1"
}

recipe_works() {
	local pingpong=(ibv_rc_pingpong -d xroce0 -g 1 -n 10 -s 8192 --chk) service

	make_image ibv_rc_pingpong
	start_container "$@"
	load_on 1
	on 1 xroce load eth0 --netns "$CONTAINER"

	start_inside server "/bin/${pingpong[0]}" "${pingpong[@]:1}"
	eventually container_listens
	verbs 1 "${pingpong[@]}" 10.0.0.2
	finish server
	(($(container_count rx_bytes) >= 81920))

	start_inside server "/bin/${pingpong[0]}" "${pingpong[@]:1}"
	eventually container_listens
	start_inside client "/bin/${pingpong[0]}" "${pingpong[@]:1}" 127.0.0.1
	finish client
	finish server
	(($(container_count loopback_bytes) >= 2 * 81920))

	service=$(service_in "$CONTAINER")
	stop container
	eventually is_gone "$service"
	eventually fails on 1 ip link show eth0
}

@test "the recipe works in a minimal root file system, and the container's end leaves nothing" {
	recipe_works
}

@test "a container's devices stay while it runs and go with it, also after an upgrade and a crash" {
	make_image
	start_container
	on 1 xroce load eth0 --netns "$CONTAINER" --answer-pings
	on 1 xroce --netns "/proc/$CONTAINER/ns/net" load --infiniband --lid 1
	service=$(service_in "$CONTAINER")
	kill -KILL "$service"
	eventually is_gone "$service"
	on 1 nsenter --target "$CONTAINER" --net xroce upgrade
	mapfile -t services < <(xroce status -n "$CONTAINER" --json | jq '.[].service_pid')

	((${#services[@]} == 2))
	outlasts_a_search "${services[0]}"
	stop container
	eventually is_gone "${services[0]}"
	eventually is_gone "${services[1]}"
	eventually fails on 1 ip link show eth0
}

@test "ip netns delete takes the device, its service and the veth, once the last process has left" {
	two_hosts
	load_on 2
	service=$(service_in "$(namespace_of 2)")
	start tenant 2 sh -c 'echo entered && exec sleep 600'
	eventually has_printed tenant entered

	ip netns delete "$(namespace_of 2)"
	unset 'hosts[-1]'
	outlasts_a_search "$service"
	stop tenant
	eventually is_gone "$service"
	eventually fails on 1 ip link show eth0
}

@test "the host's status lists the devices of other namespaces, by paths that --netns takes" {
	# A host of its own, which sees no other test's namespaces.
	timeout "$PATIENCE" unshare --pid --kill-child --mount-proc --net bash -ex 3>&- <<-'EOF'
		mount --mkdir -t tmpfs tmpfs /run/netns
		ip netns add named
		ip netns add empty
		mkfifo entered
		unshare --net sh -c 'echo >entered && exec sleep 600' &
		read -r <entered
		xroce load --infiniband --lid 2 --netns named
		xroce load --infiniband --lid 3 --netns $!
		xroce status >without-own.txt
		xroce load --infiniband --lid 1
		xroce status --json >all.json
		xroce status xroce0 --json >own.json
		xroce status --netns named --json >named.json
		for path in $(jq -r '.[].netns | strings' all.json); do
			xroce unload xroce0 --netns "$path"
		done
		xroce status --json >left.json
	EOF

	[[ $(jq -c 'map([.lid, .netns])' all.json) == \
		'[[1,null],[2,"/run/netns/named"],[3,"/proc/'*'/ns/net"]]' ]]
	[[ $(jq -cs 'map(map(.lid))' own.json named.json left.json) == '[[1],[2],[1]]' ]]
	grep -E '^xroce0 +/run/netns/named +active' without-own.txt
}

@test "--netns says what is wrong with a namespace, and messages name it" {
	add_host 1
	mkfifo pipe

	for namespace in "$(namespace_of absent)" 0 "$STAGE/pipe" "$STAGE"; do
		run -1 on 1 xroce load eth0 --netns "$namespace"
		one_line_says 'no such network namespace'
	done
	run -2 on 1 xroce load eth0 --netns ''
	one_line_says 'stopped container'
	run -1 "${UNPRIVILEGED[@]}" xroce status --netns "$(namespace_of 1)"
	one_line_says 'needs root'
	run -1 xroce load eth0 --netns "$(namespace_of 1)"
	one_line_says "^xroce --netns $(namespace_of 1): no interface 'eth0'"
}
