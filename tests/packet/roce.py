# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""RoCE frames, built with scapy, and the reference frames."""
import csv
import zlib
from pathlib import Path

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1Q, Ether
from scapy.utils import RawPcapReader

HERE = Path(__file__).resolve().parent
HARDWARE_FRAMES = HERE.parents[2] / "shared/frames/hardware.tsv"

UDP_PORT = 4791
SEND, SEND_WITH_IMMEDIATE = 0x64, 0x65
QKEY = 0x11223344
MULTICAST_QPN = 0xffffff
SOURCE_QPN = 17
FRAMINGS = ("ipv4", "ipv6", "v1")
ETHERTYPES = {b"\x08\x00": "ipv4", b"\x86\xdd": "ipv6", b"\x89\x15": "v1"}
BTH_OFFSET = {"ipv4": 28, "ipv6": 48, "v1": 40}
# Offsets from the network header of the bits that the ICRC counts as ones.
GRH_MASK = {0: 0x0f, 1: 0xff, 2: 0xff, 3: 0xff, 7: 0xff}
ICRC_MASK = {
    "ipv4": dict.fromkeys((1, 8, 10, 11, 26, 27, 32), 0xff),
    "ipv6": GRH_MASK | dict.fromkeys((46, 47, 52), 0xff),
    "v1": GRH_MASK | {44: 0xff},
}


def mac(host):
    return f"02:00:00:00:00:0{host}"


def address(framing, host):
    return {"ipv4": "10.0.0.", "ipv6": "fd00::", "v1": "fe80::ff:fe00:"}[framing] + str(host)


def pattern(length):
    return bytes((7 * i + 1) & 0xff for i in range(length))


def locate(frame):
    """Returns the framing and the offset of the network header."""
    start = 18 if frame[12:14] == b"\x81\x00" else 14
    return ETHERTYPES.get(frame[start - 2:start]), start


def icrc(frame):
    """scapy knows only IPv4's ICRC. test_oracle.py holds this one to frames of all three kinds."""
    framing, start = locate(frame)
    covered = bytearray(frame[start:-4])
    for offset, bits in ICRC_MASK[framing].items():
        covered[offset] |= bits
    return zlib.crc32(b"\xff" * 8 + covered).to_bytes(4, "little")


def scapy_icrc(frame):
    packet = Ether(frame)
    packet[BTH].icrc = None
    return bytes(packet)[-4:]


def sealed(frame):
    return frame[:-4] + icrc(frame)


def patched(frame, offset, data):
    return frame[:offset] + data + frame[offset + len(data):]


def bth_offset(frame):
    framing, start = locate(frame)
    return start + BTH_OFFSET[framing]


def readdressed(frame, qpn):
    return sealed(patched(frame, bth_offset(frame) + 5, qpn.to_bytes(3, "big")))


def tagged(frame, vlan, priority=0):
    tag = Dot1Q(vlan=vlan, prio=priority, type=int.from_bytes(frame[12:14], "big"))
    return frame[:12] + b"\x81\x00" + bytes(tag) + frame[14:]


def encapsulate(framing, transport, ether=None, network=None, udp=None):
    """From host 1 to host 2. The keyword arguments override scapy's fields."""
    link = Ether(**{"src": mac(1), "dst": mac(2)} | (ether or {}))
    ends = {"src": address(framing, 1), "dst": address(framing, 2)}
    if framing == "v1":
        # A GRH is laid out as an IPv6 header is.
        link.type = 0x8915
        return bytes(link / IPv6(**ends | {"nh": 0x1b} | (network or {})) / transport)
    header = IP(**ends | {"flags": "DF"} | (network or {})) if framing == "ipv4" \
        else IPv6(**ends | (network or {}))
    ports = {"sport": 0xc000, "dport": UDP_PORT, "chksum": 0}
    return bytes(link / header / UDP(**ports | (udp or {})) / transport)


def datagram(framing, qpn, payload=pattern(61), qkey=QKEY, bth=None, **headers):
    pad = -len(payload) % 4
    fields = {"opcode": SEND, "dqpn": qpn, "padcount": pad, "icrc": 0} | (bth or {})
    deth = qkey.to_bytes(4, "big") + SOURCE_QPN.to_bytes(4, "big")
    transport = bytes(BTH(**fields) / (deth + payload + bytes(pad)))
    return sealed(encapsulate(framing, transport, **headers))


def read_table(path):
    with open(path, newline="") as table:
        return list(csv.DictReader(table, delimiter="\t"))


def soft_roce_cases(wanted=lambda sent: True):
    """Test parameters: a frame, the manifest's row for it and its receiver's."""
    folder = HERE / "soft-roce"
    frames = {path.name: [frame for frame, _ in RawPcapReader(str(path))]
              for path in folder.glob("*.pcap")}
    rows = zip(read_table(folder / "manifest.tsv"), read_table(folder / "receiver.tsv"))
    return [pytest.param(frames[sent["pcap"]][int(sent["frame"]) - 1], sent, received,
                         id=f"{Path(sent['pcap']).stem}-{sent['frame']}-{sent['case']}")
            for sent, received in rows if wanted(sent)]


def hardware_frames():
    if not HARDWARE_FRAMES.exists():
        pytest.skip("the frames from hardware NICs are not distributed with xroce")
    return {row["name"]: bytes.fromhex(row["hex"]) for row in read_table(HARDWARE_FRAMES)}
