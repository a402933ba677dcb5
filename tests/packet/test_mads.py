# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Connection MADs from the wire, to a port on which a program accepts every request."""
import itertools
import os
import random
import socket
import struct
import subprocess
from collections import namedtuple

import pytest

import roce
from lab import BUILD, eventually

HOST = 2
PORT = 7471
REQ, MRA, REJ, REP, RTU, DREQ, DREP = range(0x10, 0x17)
GSI_QKEY = 0x80010000
MAD_HEADER = struct.Struct("!I4xQH6xII")

Mad = namedtuple("Mad", "kind transaction attribute sender receiver body")
fresh_ids = itertools.count(1)


def mad(attribute, sender, receiver, body=b""):
    header = MAD_HEADER.pack(0x01070203, sender, attribute, sender, receiver)
    return (header + body).ljust(256, b"\0")


def request(sender, port=PORT, mtu=1):
    body = struct.pack("!Q16xI12xHB", 0x01060000 + port, 17 << 8, 0xffff, mtu << 4)
    return mad(REQ, sender, 0, body)


def framed(payload, qpn=1, **headers):
    frame = roce.datagram("ipv4", qpn, payload, GSI_QKEY, **headers)
    return roce.sealed(roce.patched(frame, roce.bth_offset(frame) + 17, b"\0\0\1"))


def answer_to(wire, sender):
    while True:
        frame = wire.receive_roce()
        assert frame == roce.sealed(frame)
        payload = frame[roce.bth_offset(frame) + 20:-4]
        answer = Mad(*MAD_HEADER.unpack_from(payload), payload[MAD_HEADER.size:])
        if answer.receiver == sender:
            return answer


def exchange(wire, payload):
    wire.send(framed(payload))
    return answer_to(wire, MAD_HEADER.unpack_from(payload)[3])


def disconnection(reply):
    return mad(DREQ, reply.receiver, reply.sender, reply.body[4:7])


def connect(wire):
    reply = exchange(wire, request(next(fresh_ids)))
    assert reply.attribute == REP
    wire.send(framed(mad(RTU, reply.receiver, reply.sender)))
    return reply


@pytest.fixture
def listener(lab, tmp_path):
    log = tmp_path / "log"
    lab.host.enter()
    with open(log, "w") as output, subprocess.Popen(
            [BUILD / "xroce", "run", BUILD / "tests/packet/acceptor", str(PORT)],
            stdout=output) as process:
        try:
            eventually(lambda: "listening" in log.read_text())
            yield log
            assert process.poll() is None
        finally:
            process.kill()


@pytest.mark.parametrize("payload, attribute, reason", [
    (request(101, port=9), REJ, 8), (mad(REP, 102, 77), REJ, 6), (mad(DREQ, 103, 77), DREP, 0),
], ids=["request", "reply", "disconnection"])
def test_the_service_answers_what_nobody_wants_and_the_kernel_gets_it_too(
        wire, stack, payload, attribute, reason):
    answer = exchange(wire, payload)
    assert (answer.attribute, int.from_bytes(answer.body[2:4], "big")) == (attribute, reason)
    assert answer.transaction == answer.receiver
    assert stack.receive_roce() == framed(payload)


def test_a_request_with_an_impossible_mtu_is_rejected(listener, wire):
    answer = exchange(wire, request(next(fresh_ids), mtu=6))
    assert (answer.attribute, answer.body[2:4]) == (REJ, b"\0\x1a")


def test_only_the_peer_can_disconnect(lab, listener, wire):
    reply = connect(wire)
    mailbox = max(qp["qpn"] for qp in lab.listing("qp") if qp["qkey"] == GSI_QKEY)
    for qpn in 1, mailbox:
        wire.send(framed(disconnection(reply), qpn, network={"src": "10.0.0.3"}))
    wire.send(framed(mad(DREQ, reply.receiver, reply.sender ^ 1 << 31, reply.body[4:7]), mailbox))
    # Its reply shows that those have been read.
    connect(wire)
    assert "EVENT_DISCONNECTED" not in listener.read_text()
    assert exchange(wire, disconnection(reply)).attribute == DREP
    eventually(lambda: "EVENT_DISCONNECTED" in listener.read_text())


def is_accepted(wire):
    """A flood may have left no room for the request, or for its reply."""
    wire.socket.settimeout(1)
    try:
        return exchange(wire, request(next(fresh_ids))).attribute == REP
    except socket.timeout:
        return False


def test_a_listener_outlives_mutated_mads(listener, wire):
    generator = random.Random(os.environ.get("SEED", 1))
    template = framed(bytes(256))
    start = roce.bth_offset(template) + 20
    for _ in range(10):
        eventually(lambda: is_accepted(wire))
        for _ in range(25):
            sender = 1 << 20 | generator.randrange(100)
            payload = bytearray(request(sender) if generator.randrange(3) == 0 else
                                mad(generator.randrange(REQ, DREP + 3), sender, 0))
            for _ in range(generator.randrange(12)):
                payload[generator.randrange(16, 256)] = generator.randrange(256)
            wire.send(roce.sealed(roce.patched(template, start, bytes(payload))))
    eventually(lambda: is_accepted(wire))
