# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A UD queue pair on the xroce library: the C tests' endpoint, through peer.c."""
import ctypes
import ipaddress
import os
from ctypes import byref, c_char_p, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p

from lab import BUILD, eventually
from roce import QKEY

GRH_SIZE = 40
UNTOUCHED = b"\xee"
V1, V2 = 1, 2
RTS, ERR = 3, 6


def fields(kind, names):
    return [(name, kind) for name in names.split()]


class Completion(ctypes.Structure):
    """struct ibv_wc"""
    _fields_ = fields(c_uint64, "wr_id") + \
        fields(c_uint32, "status opcode vendor_err byte_len imm_data qp_num src_qp wc_flags") + \
        fields(c_uint16, "pkey_index slid") + fields(c_uint8, "sl dlid_path_bits")


class View(ctypes.Structure):
    _fields_ = fields(c_void_p, "qp buffer") + fields(c_uint32, "buffer_size qpn channel_fd")


class Send(ctypes.Structure):
    _fields_ = fields(c_char_p, "destination") + \
        fields(c_uint32, "qpn length qkey immediate solicited") + \
        fields(c_uint32, "sl sgid_index traffic_class flow_label hop_limit")


# Makes an assertion that fails in C say why.
os.environ["CMOCKA_TEST_ABORT"] = "1"
c = ctypes.CDLL(BUILD / "tests/packet/peer.so")
c.open_first_device.restype = c.peer_open.restype = c_void_p
c.peer_view.restype = View


def gid(address):
    return ipaddress.IPv6Address(address if ":" in address else "::ffff:" + address).packed


class Context:
    def __init__(self, lab):
        lab.host.enter()
        self.handle = c_void_p(c.open_first_device())

    def close(self):
        assert c.ibv_close_device(self.handle) == 0


class Endpoint:
    def __init__(self, context):
        self.context = context
        self.handle = c_void_p(c.peer_open(context.handle))
        self.view = c.peer_view(self.handle)
        self.qpn = self.view.qpn
        self.groups = []
        self.restart()

    def close(self):
        """Releases every other endpoint too."""
        self.detach_all()
        assert c.run_deferred() == 0

    def move_to(self, state):
        assert c.endpoint_modify(self.handle, state) == 0

    def restart(self, qkey=QKEY, psn=0, pkey_index=0):
        assert c.peer_restart(self.handle, qkey, psn, pkey_index) == 0

    def attach(self, group):
        assert c.ibv_attach_mcast(c_void_p(self.view.qp), gid(group), 0) == 0
        self.groups.append(gid(group))

    def detach_all(self):
        while self.groups:
            assert c.ibv_detach_mcast(c_void_p(self.view.qp), self.groups.pop(), 0) == 0

    def find_gid(self, address, gid_type=V2):
        return c.find_gid(self.context.handle, address.encode(), gid_type)

    def arm(self):
        assert c.peer_arm(self.handle) == 0

    def post_receive(self, length=None):
        """All receives share one buffer."""
        assert c.try_post_receive(self.handle, 0, length or self.view.buffer_size) == 0

    def post_receives(self, count):
        """Each into the buffer that has its number."""
        c.post_receives(self.handle, count)

    def poll(self):
        completion = Completion()
        return completion if c.peer_poll(self.handle, byref(completion)) else None

    def buffer(self, number=0):
        size = self.view.buffer_size
        return ctypes.string_at(self.view.buffer + number * size, size)

    def receive(self):
        """Returns the completion, the first 40 bytes and the payload."""
        completion = eventually(self.poll)
        buffer = self.buffer(completion.wr_id)
        assert completion.status == 0
        assert not buffer[completion.byte_len:].strip(UNTOUCHED)
        return completion, buffer[:GRH_SIZE], buffer[GRH_SIZE:completion.byte_len]

    def send(self, destination, qpn, length, qkey=QKEY, **more):
        """The payload is roce.pattern(length). An immediate of 0 means none."""
        c.peer_send(self.handle, byref(Send(destination.encode(), qpn, length, qkey, **more)))

    def send_chain(self, destination, qpn, payloads, immediates=None, **more):
        """In one post."""
        send = Send(destination.encode(), qpn, len(payloads[0]), QKEY, **more)
        c.peer_send_chain(self.handle, byref(send), len(payloads), b"".join(payloads),
                          (c_uint32 * len(payloads))(*map(len, payloads)),
                          immediates and (c_uint32 * len(immediates))(*immediates))
