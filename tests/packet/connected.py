# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""An RC or UC queue pair on host 1, whose peer is the test, and their packets, built with scapy."""
import ctypes
import random
import struct
from ctypes import byref, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p
from typing import NamedTuple

from scapy.contrib.roce import BTH

import roce
from lab import eventually
from verbs import V1, V2, Completion, c, fields, gid

RC, UC = 2, 3
MTU, MTU_CODE = 1024, 3
SIZE = 1 << 16
PEER_QPN = 19
# Long messages take it past its end.
PSN = 0xfffffa

# The InfiniBand specification's opcodes, by a packet's place in its message.
FIRST, MIDDLE, LAST, ONLY = range(4)
SEND, SEND_IMMEDIATE = (0, 1, 2, 4), (0, 1, 3, 5)
WRITE, WRITE_IMMEDIATE = (6, 7, 8, 10), (6, 7, 9, 11)
RESPONSE = (13, 14, 15, 16)
READ, ACK, ATOMIC_ACK, COMPARE_SWAP, FETCH_ADD = 12, 17, 18, 19, 20
UC_SERVICE, CNP = 0x20, 0x81
ACKED, RNR, NAK_SEQUENCE, NAK_INVALID, NAK_ACCESS = 0x1f, 0x20, 0x60, 0x61, 0x62


class Packet(NamedTuple):
    opcode: int
    number: int  # its PSN, counted from the first
    headers: bytes = b""
    payload: bytes = b""


def reth(address, key, length):
    return struct.pack("!QII", address, key, length)


def atomic_eth(address, key, swap_or_add, compare=0):
    return struct.pack("!QIQQ", address, key, swap_or_add, compare)


def aeth(msn, syndrome=ACKED):
    return struct.pack("!I", syndrome << 24 | msn)


def cut(opcodes, payload, first=b"", last=b"", number=0):
    """A message's packets, with the headers that its first and its last have."""
    pieces = [payload[at:at + MTU] for at in range(0, len(payload) or 1, MTU)]
    places = [FIRST, *[MIDDLE] * (len(pieces) - 2), LAST] if pieces[1:] else [ONLY]
    headers = {FIRST: first, MIDDLE: b"", LAST: last,
               ONLY: first if opcodes == RESPONSE else first + last}
    return [Packet(opcodes[place], number + i, headers[place], piece)
            for i, (place, piece) in enumerate(zip(places, pieces))]


def transport(packet, qpn, **bth):
    """From the BTH to an ICRC of zero."""
    pad = -len(packet.payload) % 4
    return bytes(BTH(opcode=packet.opcode, dqpn=qpn, psn=(PSN + packet.number) % 2**24,
                     padcount=pad, icrc=0, **bth) / (packet.headers + packet.payload + bytes(pad)))


class Handles(ctypes.Structure):
    """struct connection"""
    _fields_ = fields(c_void_p, "qp mr memory") + fields(c_uint32, "qpn key")


class Path(ctypes.Structure):
    _fields_ = [("gid", c_uint8 * 16)] + fields(c_uint32, "qpn psn sgid_index mtu timeout")


class Work(ctypes.Structure):
    _fields_ = fields(c_uint64, "address compare_add swap") + \
        fields(c_uint32, "opcode flags key immediate offset length")


c.connection_open.restype = Handles


class Connection:
    """It has no timeout, so it sends nothing again unless it is asked to."""

    def __init__(self, context, wire, framing, kind=RC):
        self.wire, self.framing, self.frames = wire, framing, []
        self.handles = c.connection_open(context.handle, kind, c_size_t(SIZE))
        self.qpn, self.key, self.address = self.handles.qpn, self.handles.key, self.handles.memory
        self.original = random.Random(1).randbytes(SIZE)
        ctypes.memmove(self.address, self.original, SIZE)
        index = c.find_gid(context.handle, roce.address(framing, 1).encode(),
                           V1 if framing == "v1" else V2)
        peer = (c_uint8 * 16)(*gid(roce.address(framing, 2)))
        c.connection_start(byref(self.handles), byref(Path(peer, PEER_QPN, PSN, index, MTU_CODE)))

    def close(self):
        assert c.run_deferred() == 0

    def memory(self):
        return ctypes.string_at(self.address, SIZE)

    def post(self, **work):
        c.peer_post_work(byref(self.handles), byref(Work(**work)))

    def post_receive(self):
        c.connection_post_receive(byref(self.handles), c_uint64(0), c_size_t(0), SIZE)

    def completion(self):
        completion = Completion()
        eventually(lambda: c.peer_poll_connection(byref(self.handles), byref(completion)))
        return completion

    def frame(self, packet, ackreq=0, **network):
        ends = {"src": roce.address(self.framing, 2), "dst": roce.address(self.framing, 1)}
        return roce.sealed(roce.encapsulate(
            self.framing, transport(packet, self.qpn, ackreq=ackreq), network=ends | network,
            ether={"src": roce.mac(2), "dst": roce.mac(1)}))

    def give(self, *packets, **network):
        """The last asks for an acknowledgement."""
        for packet in packets:
            self.wire.send(self.frame(packet, packet is packets[-1], **network))

    def expect(self, *packets, **bth):
        """These come next, and are sound. Which of them ask for an ACK is the sender's choice."""
        for packet in packets:
            frame = self.wire.receive_roce()
            start = roce.bth_offset(frame)
            wanted = transport(packet, PEER_QPN, ackreq=frame[start + 8] >> 7,
                               migreq=packet.opcode != CNP, **bth)
            assert frame[start:-4].hex() == wanted[:-4].hex()
            assert frame[-4:] == (roce.scapy_icrc if self.framing == "ipv4" else roce.icrc)(frame)
            self.frames.append(frame)
