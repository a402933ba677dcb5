# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Multi-buffer frames whose headers lie partly in a fragment. No helper can empty the linear part
altogether, as mlx5 does: the guest's fixture NIC does that."""
import ctypes
from contextlib import closing
import os
import struct

import pytest

import roce
from lab import BUILD, Lab
from roce import datagram, pattern

HOST = 2
XDP_DROP, XDP_PASS = 1, 2
SPLITS = range(14, 100)

libbpf = ctypes.CDLL("libbpf.so.1")
for function in libbpf.bpf_object__open, libbpf.bpf_object__next_program:
    function.restype = ctypes.c_void_p


class TestRun(ctypes.Structure):
    """The start of struct bpf_test_run_opts."""
    __test__ = False
    _fields_ = [("sz", ctypes.c_size_t), ("data_in", ctypes.c_char_p),
                ("data_out", ctypes.c_void_p), ("data_size_in", ctypes.c_uint32),
                ("data_size_out", ctypes.c_uint32), ("ctx_in", ctypes.c_void_p),
                ("ctx_out", ctypes.c_void_p), ("ctx_size_in", ctypes.c_uint32),
                ("ctx_size_out", ctypes.c_uint32), ("retval", ctypes.c_uint32)]


@pytest.fixture(scope="module", params=["native", "generic"])
def lab(request):
    """Only XDP has multi-buffer frames."""
    with closing(Lab(HOST, request.param)) as lab:
        yield lab


@pytest.fixture(scope="module")
def arrive(lab):
    """arrive(frame, bytes in the linear part) returns the verdict."""
    splitter = ctypes.c_void_p(
        libbpf.bpf_object__open(bytes(BUILD / "tests/packet/splitter.bpf.o")))
    assert libbpf.bpf_object__load(splitter) == 0
    program = libbpf.bpf_program__fd(
        ctypes.c_void_p(libbpf.bpf_object__next_program(splitter, None)))
    receiver = libbpf.bpf_prog_get_fd_by_id(lab.program_id())
    assert libbpf.bpf_map_update_elem(
        libbpf.bpf_object__find_map_fd_by_name(splitter, b"receiver"), bytes(4),
        struct.pack("i", receiver), ctypes.c_uint64(0)) == 0
    os.close(receiver)

    def run(data):
        options = TestRun(sz=ctypes.sizeof(TestRun), data_in=data, data_size_in=len(data))
        assert libbpf.bpf_prog_test_run_opts(program, ctypes.byref(options)) == 0
        return options.retval

    first_buffer = run(bytes(2 * os.sysconf("SC_PAGESIZE")))
    yield lambda frame, linear: run(
        struct.pack("i", first_buffer - linear).ljust(first_buffer - linear, b"\0") + frame)
    libbpf.bpf_object__close(splitter)


@pytest.mark.parametrize("length", [0, 61, 4096])
@pytest.mark.parametrize("framing", roce.FRAMINGS)
def test_delivered_wherever_it_is_split(arrive, endpoint, framing, length):
    plain = datagram(framing, endpoint.qpn, pattern(length))
    for frame in plain, roce.tagged(plain, 0):
        for linear in SPLITS:
            endpoint.post_receive()
            assert arrive(frame, linear) == XDP_DROP
            assert endpoint.receive()[2] == pattern(length)


@pytest.mark.parametrize("framing", ["ipv4", "ipv6"])
def test_other_traffic_passes_wherever_it_is_split(arrive, endpoint, framing):
    frame = datagram(framing, endpoint.qpn, udp={"dport": roce.UDP_PORT + 1})
    assert {arrive(frame, linear) for linear in SPLITS} == {XDP_PASS}


@pytest.mark.parametrize("framing", roce.FRAMINGS)
def test_a_cut_frame_is_not_completed_by_the_last_ones_headers(arrive, endpoint, framing):
    frame = datagram(framing, endpoint.qpn, b"")
    endpoint.post_receive()
    arrive(frame, 14)
    endpoint.receive()
    endpoint.post_receive()
    for length in range(15, len(frame)):
        arrive(frame[:length], 14)
        assert not endpoint.poll()
