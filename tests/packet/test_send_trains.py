# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Trains that xroce sends, cut into frames by the kernel."""
import random
import socket
import subprocess
from contextlib import closing
from typing import NamedTuple

import pytest
from scapy.utils import wrpcap

import roce
from lab import SO_RCVBUFFORCE, Lab
from trains import FRAMINGS, Counters, Message, capturing, frames_of

QPN = 19
FLOW_LABEL, SOURCE_PORT = 0x5ba59, 0xfa4f
# Unicast takes the route's hop limit, whatever the handle says.
TRAFFIC_CLASS, HOP_LIMIT = 0x68, 64
NETWORK = {"ipv4": {"tos": TRAFFIC_CLASS, "ttl": HOP_LIMIT},
           "ipv6": {"tc": TRAFFIC_CLASS, "hlim": HOP_LIMIT, "fl": FLOW_LABEL}}


class Chain(NamedTuple):
    length: int = 61
    count: int = 16
    psn: int = 0x123456
    immediates: bool = False
    solicited: bool = False


# XDP copies payloads of up to 256 bytes, and builds around longer ones.
CHAINS = {
    **{f"{length}B": Chain(length) for length in [0, 1, 2, 3, *range(253, 261), 4093, 4096]},
    **{f"{length}B-immediates": Chain(length, immediates=True)
       for length in [0, 255, 256, 257, 258, 4096]},
    "solicited": Chain(solicited=True),
    "longest-short-train": Chain(256, 64, immediates=True),
    "too-long-for-one-train": Chain(4096, 33),
    **{f"{length}B-psn-wraps-at-2^{bits}": Chain(length, psn=2**bits - 7)
       for length in (61, 300) for bits in (16, 24)},
}


@pytest.fixture(scope="module")
def lab():
    with closing(Lab(1, "tc", "--trains", "on")) as lab:
        lab.host.run("ethtool -K eth0 tx-udp-segmentation off tx off 2>&1")
        yield lab


@pytest.fixture
def wire(wire):
    wire.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 22)
    return wire


def send(wire, endpoint, framing, chain):
    """Returns the messages, and the frames that arrived."""
    rng = random.Random(str(chain))
    # Some repeat the first's, and so need no correction of the ICRC.
    immediates = [rng.choice([7, rng.getrandbits(32)]) if i else 7 for i in range(chain.count)]
    messages = [Message(QPN, rng.randbytes(chain.length), immediate if chain.immediates else None,
                        bth={"solicited": chain.solicited}) for immediate in immediates]
    endpoint.restart(psn=chain.psn)
    endpoint.send_chain(roce.address(framing, 2), QPN, [message.payload for message in messages],
                        immediates if chain.immediates else None, solicited=chain.solicited,
                        sgid_index=endpoint.find_gid(roce.address(framing, 1)),
                        flow_label=FLOW_LABEL, traffic_class=TRAFFIC_CLASS, hop_limit=9)
    return messages, [wire.receive_roce() for _ in messages]


def send_all(wire, endpoint):
    return [frame for framing in FRAMINGS for chain in CHAINS.values()
            for frame in send(wire, endpoint, framing, chain)[1]]


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize("chain", CHAINS.values(), ids=CHAINS.keys())
def test_frames_equal_scapys(lab, wire, endpoint, framing, chain):
    counters = Counters(lab)
    messages, frames = send(wire, endpoint, framing, chain)

    expected = frames_of(framing, messages, chain.psn, source_qpn=endpoint.qpn,
                         network=NETWORK[framing], udp={"sport": SOURCE_PORT})
    for frame, wanted in zip(frames, expected):
        assert frame.hex() == wanted.hex()
        assert framing != "ipv4" or frame[-4:] == roce.scapy_icrc(frame)
    changes = counters.changes()
    assert changes.pop("tx_trains")
    assert changes.pop("tx_bytes", 0) == chain.count * chain.length
    assert changes == {"tx_messages": chain.count}


def test_a_short_run_between_trains_is_a_train_too(lab, wire, endpoint):
    payloads = [bytes([i]) * length for i, length in enumerate([300] * 8 + [304] * 2 + [300] * 8)]
    counters = Counters(lab)

    endpoint.send_chain(roce.address("ipv4", 2), QPN, payloads, None,
                        sgid_index=endpoint.find_gid(roce.address("ipv4", 1)))
    for payload in payloads:
        assert wire.receive_roce()[:-4].endswith(payload)
    assert counters.changes()["tx_trains"] == 3


def test_tshark_finds_good_checksums_and_each_psn(wire, endpoint, tmp_path):
    wrpcap(str(tmp_path / "sent.pcap"), send_all(wire, endpoint), linktype=1)
    fields = ["ip.checksum.status", "udp.checksum.status", "ip.id", "infiniband.bth.psn",
              "infiniband.bth.padcnt", "infiniband.bth.se", "infiniband.deth.srcqp"]
    decoded = subprocess.run(["tshark", "-r", tmp_path / "sent.pcap", "-T", "fields",
                              "-oip.check_checksum:TRUE", "-oudp.check_checksum:TRUE",
                              *(f"-e{name}" for name in fields)],
                             check=True, text=True, capture_output=True).stdout

    good = 1
    assert [[int(value, 0) for value in line.split()] for line in decoded.splitlines()] == [
        ([good, good, psn % 2**16] if framing == "ipv4" else [good]) +
        [psn % 2**24, -chain.length % 4, chain.solicited, endpoint.qpn]
        for framing in FRAMINGS for chain in CHAINS.values()
        for psn in range(chain.psn, chain.psn + chain.count)]


def test_capture_shows_the_frames_that_the_kernel_makes(lab, wire, endpoint, tmp_path):
    count = len(FRAMINGS) * sum(chain.count for chain in CHAINS.values())
    with capturing(lab, tmp_path / "captured.pcap", count) as captured:
        frames = send_all(wire, endpoint)
    for shown, frame in zip(captured, frames, strict=True):
        assert shown.hex() == frame.hex()
