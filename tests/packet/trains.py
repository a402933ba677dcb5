# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The frames of a train, built with scapy, and what the tests of trains share."""
import socket
import struct
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader

import roce
from lab import BUILD, PATIENCE, SOL_PACKET, eventually
from verbs import GRH_SIZE

FRAMINGS = ("ipv4", "ipv6")
PACKET_VNET_HDR = 15
NEEDS_CSUM, GSO_UDP_L4 = 1, 5
UDP_HEADER, UDP_CHECKSUM_OFFSET = 8, 6


class Message(NamedTuple):
    qpn: int
    payload: bytes
    immediate: int | None = None
    qkey: int = roce.QKEY
    bth: dict = {}
    corrupt: bool = False


def frames_of(framing, messages, psn=0x4321, first_id=None, id_step=1, source_qpn=roce.SOURCE_QPN,
              network={}, udp={}, ether=None):
    """As segmentation leaves them, with UDP checksums. By default the IPv4 ID follows the PSN."""
    frames = []
    for i, message in enumerate(messages):
        bth, payload = {"psn": (psn + i) % 2**24} | message.bth, message.payload
        if message.immediate is not None:
            bth = {"opcode": roce.SEND_WITH_IMMEDIATE} | bth
            payload = message.immediate.to_bytes(4, "big") + payload
        ident = ((psn if first_id is None else first_id) + i * id_step) % 2**16
        headers = {"ether": ether,
                   "network": network | ({"id": ident} if framing == "ipv4" else {})}
        frame = roce.datagram(framing, message.qpn, payload, message.qkey, bth, udp=udp, **headers)
        start = roce.bth_offset(frame)
        frame = roce.sealed(roce.patched(frame, start + 17, source_qpn.to_bytes(3, "big")))
        transport = frame[start:-1] + bytes([frame[-1] ^ message.corrupt])
        frames.append(roce.encapsulate(framing, transport, udp=udp | {"chksum": None}, **headers))
    return frames


def transport_of(frame):
    return frame[roce.bth_offset(frame):]


def grh_of(frame):
    return bytes(20) + frame[14:34] if roce.locate(frame)[0] == "ipv4" else frame[14:][:GRH_SIZE]


def send_whole(namespace, frames):
    """As the one GSO packet that the kernel would cut into these frames."""
    start = roce.bth_offset(frames[0])
    train = Ether(frames[0][:start])
    train[UDP].len = None
    if IP in train:
        train[IP].len = train[IP].chksum = None
    else:
        train.payload.plen = None
    header = struct.pack("=BBHHHH", NEEDS_CSUM, GSO_UDP_L4, start, len(frames[0]) - start,
                         start - UDP_HEADER, UDP_CHECKSUM_OFFSET)
    namespace.enter()
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as sender:
        sender.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
        sender.bind(("eth0", 0))
        sender.send(header + bytes(train / b"".join(map(transport_of, frames))))


def expect_messages(endpoint, messages, frames):
    for message, frame in zip(messages, frames, strict=True):
        completion, header, payload = endpoint.receive()
        assert (completion.src_qp, payload) == (roce.SOURCE_QPN, message.payload)
        assert header.hex() == grh_of(frame).hex()
        assert socket.ntohl(completion.imm_data) == (message.immediate or 0)


class Counters:
    """How the port's counters and drops have changed since this was made."""

    def __init__(self, lab):
        self.lab = lab
        self.before = self._read()

    def _read(self):
        stats = self.lab.stats()
        return stats["drops"] | {name: value for name, value in stats.items()
                                 if name.startswith(("tx_", "rx_"))}

    def changes(self):
        return {name: value - self.before[name] for name, value in self._read().items()
                if value != self.before[name]}

    def expect(self, **changes):
        """Exactly these. A frame that was sent may still be on its way."""
        wanted = {name: value for name, value in changes.items() if value}
        try:
            eventually(lambda: self.changes() == wanted)
        except AssertionError:
            assert self.changes() == wanted


@contextmanager
def capturing(lab, path, count):
    """Yields a list, which has the frames afterwards."""
    frames = []
    lab.host.enter()
    with subprocess.Popen([BUILD / "xroce", "capture", "-w", path, "-c", str(count)],
                          stderr=subprocess.PIPE, text=True) as capture:
        try:
            assert "capturing" in capture.stderr.readline()
            yield frames
            capture.communicate(timeout=PATIENCE)
        finally:
            capture.kill()
    assert capture.returncode == 0
    frames += [frame for frame, _ in RawPcapReader(str(path))]
