# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The current rdma-core, UCX and MPICH, as conda-forge builds them: against an old glibc.

load ../lib/test
load ../lib/exports
load ../lib/mpi

UCX_PORT=13337

setup_file() {
	local tests=$BATS_TEST_DIRNAME/..

	# In CI, the lack of it is a failure.
	[[ -n ${CI-} ]] || command -v micromamba >/dev/null || return 0
	# Not in the checkout, which an unprivileged user may be unable to enter.
	CURRENT=$(mktemp -d /tmp/xroce-current.XXXXXX)
	export CURRENT
	chmod 755 "$CURRENT"
	micromamba create --quiet --yes --prefix "$CURRENT/env" --override-channels \
		--channel conda-forge 'rdma-core>=65' 'ucx>=1.22' mpich
	compile calls "$tests"/{current/calls.c,verbs/fixture/{check,endpoint}.c} -lrdmacm -libverbs -lcmocka
	compile collectives "$tests/stacks/collectives.c" -lmpi
}

compile() {
	"${CC:-cc}" -D_GNU_SOURCE -O2 -Wall -Wextra -Werror -isystem "$CURRENT/env/include" \
		-L"$CURRENT/env/lib" -Wl,-rpath,"$CURRENT/env/lib" -o "$CURRENT/env/bin/$1" "${@:2}"
}

teardown_file() {
	rm -rf "${CURRENT-}"
}

setup() {
	begin_test
	[[ -n ${CURRENT-} ]] || skip "micromamba is not on the PATH"
	BIN=$CURRENT/env/bin
}

two_loaded_hosts() {
	two_hosts
	load_on 1 2
}

run_mpich() {
	launch "$BIN/mpiexec" -hosts host1,host2,host3,host4 -n 4 -iface eth0 -launcher rsh \
		-launcher-exec remote-shell -genv UCX_TLS rc,self xroce run "$BIN/collectives" 8
	every_rank_finishes
}

@test "every call of the current rdma-core is ours, or need not be" {
	covers_exports_of "$CURRENT/env/lib"
}

@test "the calls that it has gained work or are refused" {
	two_loaded_hosts
	verbs 1 "$BIN/calls"
}

@test "the current ibv_devinfo and ibv_ud_pingpong" {
	two_loaded_hosts
	run -0 verbs 1 "$BIN/ibv_devinfo" -v
	output_has 'hca_id:\s+xroce0' 'GID\[ +1\]:\s+::ffff:10.0.0.1'
	run_pair 2 1 10.0.0.2 "$BIN/ibv_ud_pingpong" -d xroce0 -g 1 -n 10 --chk -e
	counter_is 2 rx_messages 10
}

@test "the current ucx_perftest over ud_verbs, without the setting that Debian's needs" {
	local perftest=(env -u UCX_UD_VERBS_ETH_DGID_CHECK "UCX_TLS=ud_verbs,self"
		"$BIN/ucx_perftest" -t tag_bw -s 65536 -n 50 -w 2)

	two_loaded_hosts
	start_verbs server 1 "${perftest[@]}"
	eventually is_listening 1 "$UCX_PORT"
	run -0 verbs 2 "${perftest[@]}" 10.0.0.1
	output_has '^Final: +50 '
	finish server
	(($(counter 1 rx_bytes) >= 50 * 65536))
}

@test "MPICH gives the right results over rc_verbs on four hosts" {
	four_mpi_hosts
	run_mpich
}

@test "so does MPICH when 1% of the frames are lost" {
	four_mpi_hosts
	lose_frames
	run_mpich
	lost_frames
	xroce_resent
}
