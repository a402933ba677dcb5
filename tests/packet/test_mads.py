# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Connection MADs from the wire, to a port on which a program accepts every request."""
import itertools
import os
import random
import signal
import struct
import subprocess
import time
from collections import namedtuple
from contextlib import contextmanager
from functools import cache

import pytest

import roce
from lab import BUILD, eventually

HOST = 2
PORT = 7471
BACKLOG = 1024
REQ, MRA, REJ, REP, RTU, DREQ, DREP = range(0x10, 0x17)
GSI_QKEY = 0x80010000
MAD_HEADER = struct.Struct("!I4xQH6xII")

Mad = namedtuple("Mad", "kind transaction attribute sender receiver body")
# Far enough apart that a changed byte does not make one of another.
fresh_ids = itertools.count(0x51a2b3c4, 0x10305)


def mad(attribute, sender, receiver, body=b""):
    header = MAD_HEADER.pack(0x01070203, sender, attribute, sender, receiver)
    return (header + body).ljust(256, b"\0")


def request(sender, port=PORT, mtu=1, qpn=None, timeout=20, retries=15, wish=b""):
    body = struct.pack("!Q16xI8xIHBB124x", 0x01060000 + port, (qpn or sender & 0xffffff) << 8,
                       timeout << 3, 0xffff, mtu << 4, retries << 4)
    return mad(REQ, sender, 0, body + wish)


@cache
def empty_frame(qpn, source):
    frame = roce.datagram("ipv4", qpn, bytes(256), GSI_QKEY, network={"src": source})
    return roce.patched(frame, roce.bth_offset(frame) + 17, b"\0\0\1")


def framed(payload, qpn=1, source="10.0.0.1"):
    frame = empty_frame(qpn, source)
    return roce.sealed(roce.patched(frame, roce.bth_offset(frame) + 20, payload))


def next_mad(wire):
    frame = wire.receive_roce()
    assert frame == roce.sealed(frame)
    payload = frame[roce.bth_offset(frame) + 20:-4]
    return Mad(*MAD_HEADER.unpack_from(payload), payload[MAD_HEADER.size:])


def answer_to(wire, sender):
    while (answer := next_mad(wire)).receiver != sender:
        pass
    return answer


def gist(answer):
    """With a rejection's reason."""
    return answer.attribute, answer.attribute == REJ and int.from_bytes(answer.body[2:4], "big")


def exchange(wire, payload):
    wire.send(framed(payload))
    return answer_to(wire, MAD_HEADER.unpack_from(payload)[3])


def sequel(attribute, reply, body=b""):
    return mad(attribute, reply.receiver, reply.sender, body)


def disconnection(reply):
    return sequel(DREQ, reply, reply.body[4:7])


def ask(wire, **terms):
    return exchange(wire, request(next(fresh_ids), **terms))


def connect(wire, **terms):
    reply = ask(wire, **terms)
    assert reply.attribute == REP
    wire.send(framed(sequel(RTU, reply)))
    return reply


@contextmanager
def stopped(process):
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


class Listener(subprocess.Popen):
    """Built with ASan and UBSan."""

    def __init__(self, log):
        self.log = log
        with open(log, "w") as output:
            super().__init__(["setarch", "-R", BUILD / "san/tests/packet/acceptor", str(PORT)],
                             stdout=output)

    def count(self, text):
        return self.log.read_text().count(text)

    def shows(self, text, times=1):
        return eventually(lambda: self.count(text) == times)


@pytest.fixture
def listener(lab, tmp_path):
    lab.host.enter()
    with Listener(tmp_path / "log") as process:
        try:
            process.shows("listening")
            yield process
            assert process.poll() in (None, -signal.SIGKILL)
        finally:
            process.kill()
    eventually(lambda: not lab.listing("qp"))


# For what is the same however frames are received.
in_one_mode = pytest.mark.parametrize("lab", ["tc"], indirect=True)


@pytest.mark.parametrize("payload, attribute, reason", [
    (request(101, port=9), REJ, 8), (mad(REP, 102, 77), REJ, 6), (mad(DREQ, 103, 77), DREP, 0),
], ids=["request", "reply", "disconnection"])
def test_the_service_answers_what_nobody_wants_and_the_kernel_gets_it_too(
        wire, stack, payload, attribute, reason):
    answer = exchange(wire, payload)
    assert gist(answer) == (attribute, reason)
    assert answer.transaction == answer.receiver
    assert stack.receive_roce() == framed(payload)


def test_a_stray_that_is_shorter_than_its_answer_gets_none(wire):
    wire.send(roce.datagram("ipv4", 1, request(104, port=9)[:64], GSI_QKEY))
    wire.send(framed(request(105, port=9)))
    assert next_mad(wire).receiver == 105


@in_one_mode
def test_nor_does_one_that_has_waited_for_seconds(lab, wire):
    with stopped(lab.service):
        wire.send(framed(request(106, port=9)))
        time.sleep(2.5)
        wire.send(framed(request(107, port=9)))
    assert next_mad(wire).receiver == 107


@in_one_mode
def test_a_request_with_an_impossible_mtu_is_rejected(listener, wire):
    assert gist(ask(wire, mtu=6)) == (REJ, 26)


def test_only_the_peer_can_disconnect(lab, listener, wire):
    reply = connect(wire)
    mailbox = max(qp["qpn"] for qp in lab.listing("qp") if qp["qkey"] == GSI_QKEY)
    for qpn in 1, mailbox:
        wire.send(framed(disconnection(reply), qpn, "10.0.0.3"))
    wire.send(framed(mad(DREQ, reply.receiver, reply.sender ^ 1 << 31, reply.body[4:7]), mailbox))
    # Its reply shows that those have been read.
    connect(wire)
    assert not listener.count("EVENT_DISCONNECTED")
    assert exchange(wire, disconnection(reply)).attribute == DREP
    listener.shows("EVENT_DISCONNECTED")


@in_one_mode
def test_a_rejection_that_comes_late_ends_the_connection(listener, wire):
    wire.send(framed(sequel(REJ, connect(wire), b"\x80\0\0\x1c")))
    listener.shows("EVENT_DISCONNECTED")


@in_one_mode
def test_a_reply_is_repeated_as_the_request_says_and_then_the_peer_is_unreachable(listener, wire):
    reply = ask(wire, timeout=14, retries=2)
    assert [next_mad(wire), next_mad(wire)] == [reply, reply]
    assert gist(next_mad(wire)) == (REJ, 28)
    listener.shows("EVENT_UNREACHABLE -110")


@in_one_mode
def test_a_receipt_makes_the_acceptor_wait(listener, wire):
    put_off = ask(wire, timeout=14)
    wire.send(framed(sequel(MRA, put_off, bytes([0x40, 24 << 3]))))
    # It would have run out of retries before this one does.
    ask(wire, timeout=14)
    listener.shows("EVENT_UNREACHABLE")
    wire.send(framed(sequel(RTU, put_off)))
    listener.shows("EVENT_ESTABLISHED")


@in_one_mode
def test_a_request_that_is_repeated_while_the_program_thinks_gets_a_receipt(listener, wire):
    held = request(next(fresh_ids), wish=b"hold")
    wire.send(framed(held))
    receipt = exchange(wire, held)
    assert (receipt.attribute, receipt.sender, receipt.body[:2]) == (MRA, 0, bytes([0, 24 << 3]))
    listener.shows("CONNECT_REQUEST")


@in_one_mode
def test_a_listener_that_ends_tells_its_half_open_connections_to_wait(listener, wire):
    connect(wire)
    replied = ask(wire)
    held, last = next(fresh_ids), next(fresh_ids)
    wire.send(framed(request(held, wish=b"hold")))
    wire.send(framed(request(last, wish=b"last")))
    answers = [next_mad(wire) for _ in range(4)]
    assert {(answer.attribute, answer.receiver) for answer in answers} == {
        (MRA, replied.receiver), (MRA, held), (MRA, last), (REP, last)}
    assert gist(ask(wire)) == (REJ, 8)
    wire.send(framed(sequel(RTU, replied)))
    listener.shows("EVENT_ESTABLISHED", 2)


@in_one_mode
def test_a_killed_acceptor_disconnects_what_is_established_and_rejects_the_rest(listener, wire):
    established, half_open = connect(wire), ask(wire)
    listener.shows("EVENT_ESTABLISHED")
    listener.kill()
    farewells = [next_mad(wire) for _ in range(2)]
    assert {(gist(each), each.sender, each.receiver) for each in farewells} == {
        ((DREQ, 0), established.sender, established.receiver),
        ((REJ, 28), half_open.sender, half_open.receiver)}


@in_one_mode
def test_a_qp_that_asks_again_ends_its_stale_connection(listener, wire):
    stale = connect(wire, qpn=0xabcde)
    wire.send(framed(request(next(fresh_ids), qpn=0xabcde)))
    ending, rejection = next_mad(wire), next_mad(wire)
    assert (ending.attribute, ending.receiver) == (DREQ, stale.receiver)
    assert gist(rejection) == (REJ, 10)
    wire.send(framed(sequel(DREP, stale)))
    listener.shows("EVENT_DISCONNECTED")
    connect(wire, qpn=0xabcde)


@in_one_mode
def test_a_listener_takes_a_whole_backlog_at_once_and_no_more_of_a_flood(lab, listener, wire):
    qps, drops = len(lab.listing("qp")), sum(lab.drops().values())
    with stopped(listener):
        for sender in itertools.islice(fresh_ids, 3 * BACKLOG):
            wire.send(framed(request(sender, wish=b"hold")))
        eventually(lambda: sum(lab.drops().values()) == drops + 2 * BACKLOG)
    listener.shows("CONNECT_REQUEST", BACKLOG)
    assert len(lab.listing("qp")) == qps
    connect(wire)
    assert listener.count("CONNECT_REQUEST") == BACKLOG + 1


def mutated(generator, reply):
    """A request, or what could follow one. Some name the connection of that reply."""
    sender = 1 << 20 | generator.randrange(100)
    attribute = generator.randrange(REQ, DREP + 3)
    payload = bytearray(generator.choice([request(sender, timeout=14, retries=1),
                                          mad(attribute, sender, 0),
                                          sequel(attribute, reply, reply.body[4:7])]))
    for _ in range(generator.randrange(12)):
        payload[generator.randrange(16, 256)] = generator.randrange(256)
    return bytes(payload)


def test_a_listener_and_a_connection_outlive_mutated_mads(listener, wire):
    generator = random.Random(os.environ.get("SEED", 1))
    # These QP numbers are ones that a few changed bytes will not hit upon.
    qpns = itertools.count(0xa1b2c3)
    bystander = connect(wire, qpn=next(qpns))
    for _ in range(10 * int(os.environ.get("FUZZ_SCALE", 1))):
        reply = generator.choice([ask, connect])(wire, qpn=next(qpns))
        assert reply.attribute == REP
        for _ in range(25):
            wire.send(framed(mutated(generator, reply)))
        wire.send(framed(disconnection(reply)))
    assert gist(ask(wire, qpn=0xa1b2c3)) == (REJ, 10)
    wire.send(framed(sequel(DREP, bystander)))
    connect(wire, qpn=next(qpns))
