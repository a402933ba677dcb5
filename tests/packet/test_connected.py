# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""RC and UC packets in both directions, against a peer that is played by hand."""
import ctypes
import os
import socket
import struct
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from scapy.utils import wrpcap

import roce
from connected import (ACK, ATOMIC_ACK, CNP, COMPARE_SWAP, FETCH_ADD, MTU, NAK_ACCESS,
                       NAK_INVALID, NAK_SEQUENCE, PEER_QPN, PSN, READ, RESPONSE, RNR, SEND,
                       SEND_IMMEDIATE, SIZE, UC, UC_SERVICE, WRITE, WRITE_IMMEDIATE, Connection,
                       Packet, aeth, atomic_eth, cut, reth)
from lab import SO_RCVBUFFORCE, Lab
from roce import pattern
from trains import Counters, capturing

ADDRESS, KEY, IMMEDIATE = 0x0102030405060708, 0x0a0b0c0d, 0xdeadbeef
# One packet, three, and enough for a train.
LENGTHS = (0, 61, MTU, 2 * MTU + 1, 20 * MTU + 258)
# By enum ibv_wr_opcode.
MESSAGES = {0: WRITE, 1: WRITE_IMMEDIATE, 2: SEND, 3: SEND_IMMEDIATE}
WR_READ, WR_COMPARE_SWAP, WR_FETCH_ADD = 4, 5, 6
REMOTE_ACCESS_ERROR = 10
RNR_TIMER = 20


@pytest.fixture(scope="module", params=["native", "generic", "tc"])
def lab(request):
    """In tc, it sends trains, and the kernel cuts them up."""
    trains = request.param == "tc"
    with closing(Lab(1, request.param, "--trains", "on" if trains else "off")) as lab:
        if trains:
            lab.host.run("ethtool -K eth0 tx-udp-segmentation off tx off 2>&1")
        yield lab


@pytest.fixture(params=roce.FRAMINGS)
def framing(request):
    return request.param


@pytest.fixture
def wire(wire):
    wire.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 22)
    return wire


@pytest.fixture
def end(context, wire, framing):
    with closing(Connection(context, wire, framing)) as end:
        yield end


def message(opcodes, payload, number, address=ADDRESS, key=KEY):
    return cut(opcodes, payload, number=number,
               first=reth(address, key, len(payload)) * (opcodes in (WRITE, WRITE_IMMEDIATE)),
               last=struct.pack("!I", IMMEDIATE) * (opcodes in (SEND_IMMEDIATE, WRITE_IMMEDIATE)))


def response(payload, number, msn):
    return cut(RESPONSE, payload, aeth(msn), aeth(msn), number)


def request_messages(end, service=0):
    """Returns the number of the next packet."""
    number = 0
    for opcode, opcodes in MESSAGES.items():
        for length in LENGTHS:
            packets = message(opcodes, end.original[3:][:length], number)
            end.post(opcode=opcode, offset=3, length=length, address=ADDRESS, key=KEY,
                     immediate=IMMEDIATE)
            end.expect(*(packet._replace(opcode=service | packet.opcode) for packet in packets))
            number += len(packets)
            if not service:
                assert end.frames[-1][roce.bth_offset(end.frames[-1]) + 8] >> 7
                end.give(Packet(ACK, number - 1, aeth(0)))
            assert end.completion().status == 0
    return number


def request_everything(end):
    number = request_messages(end)
    for length in LENGTHS:
        packets = response(pattern(length), number, 0)
        end.post(opcode=WR_READ, length=length, address=ADDRESS, key=KEY)
        end.expect(Packet(READ, number, reth(ADDRESS, KEY, length)))
        end.give(*packets)
        assert end.completion().status == 0
        assert end.memory() == pattern(length) + end.original[length:]
        number += len(packets)
    for work, opcode, operands in (WR_COMPARE_SWAP, COMPARE_SWAP, (7, 5)), \
            (WR_FETCH_ADD, FETCH_ADD, (5, 0)):
        end.post(opcode=work, length=8, address=ADDRESS, key=KEY, compare_add=5, swap=7)
        end.expect(Packet(opcode, number, atomic_eth(ADDRESS, KEY, *operands)))
        end.give(Packet(ATOMIC_ACK, number, aeth(0) + struct.pack("!Q", ADDRESS + work)))
        assert end.completion().status == 0
        assert end.memory()[:8] == struct.pack("=Q", ADDRESS + work)
        number += 1


def answer_everything(end):
    number = msn = 0
    for opcodes in MESSAGES.values():
        for length in LENGTHS:
            payload, before, msn = end.original[msn + 1:][:length], end.memory(), msn + 1
            packets = message(opcodes, payload, number, end.address, end.key)
            number += len(packets)
            if opcodes != WRITE:
                end.post_receive()
            end.give(*packets)
            end.expect(Packet(ACK, number - 1, aeth(msn)))
            if opcodes != WRITE:
                completion = end.completion()
                assert (completion.status, completion.byte_len) == (0, length)
                assert socket.ntohl(completion.imm_data) == IMMEDIATE * (opcodes != SEND)
            assert end.memory() == payload + before[length:]
    for length in LENGTHS:
        msn += 1
        packets = response(end.memory()[5:][:length], number, msn)
        end.give(Packet(READ, number, reth(end.address + 5, end.key, length)))
        end.expect(*packets)
        number += len(packets)
    first = int.from_bytes(end.memory()[:8], "little")
    for opcode, operands, original in (COMPARE_SWAP, (7, first), first), \
            (COMPARE_SWAP, (9, 8), 7), (FETCH_ADD, (5,), 7):
        msn += 1
        # The second is a duplicate, which gets the same answer and has no effect.
        for _ in range(2):
            end.give(Packet(opcode, number, atomic_eth(end.address, end.key, *operands)))
            end.expect(Packet(ATOMIC_ACK, number, aeth(msn) + struct.pack("!Q", original)))
        number += 1
    assert end.memory()[:8] == struct.pack("=Q", 12)


def decode(frames, path, *names):
    wrpcap(str(path), frames, linktype=1)
    lines = subprocess.run(["tshark", "-r", path, "-T", "fields", "-E", "occurrence=f",
                            *(f"-einfiniband.{name}" for name in names)],
                           check=True, text=True, capture_output=True).stdout.splitlines()
    return [[int(value, 0) if value else None for value in line.split("\t")] for line in lines]


def test_requests_equal_scapys_and_answers_complete_them(lab, end):
    trains = lab.stats()["tx_trains"]
    request_everything(end)
    assert (lab.stats()["tx_trains"] > trains) == (lab.mode == "tc" and end.framing != "v1")


def test_answers_equal_scapys(end):
    answer_everything(end)


def test_uc_requests_equal_scapys(context, wire, framing):
    with closing(Connection(context, wire, framing, UC)) as end:
        request_messages(end, UC_SERVICE)


@pytest.mark.parametrize("lab", ["tc"], indirect=True)
def test_tshark_decodes_every_opcode(end, tmp_path):
    request_everything(end)
    answer_everything(end)
    rows = decode(end.frames, tmp_path / "sent.pcap", "bth.opcode", "bth.destqp", "bth.psn",
                  "reth.r_key", "aeth.syndrome", "atomiceth.swapdt", "atomicacketh.origremdt")

    assert rows[0][2] == PSN
    assert {row[0] for row in rows} == set(range(FETCH_ADD + 1))
    for opcode, qpn, _, key, syndrome, operand, original in rows:
        assert qpn == PEER_QPN
        assert key == (KEY if opcode in (6, 10, 11, READ, COMPARE_SWAP, FETCH_ADD) else None)
        assert syndrome == (0x1f if opcode in (13, 15, 16, ACK, ATOMIC_ACK) else None)
        assert operand == {COMPARE_SWAP: 7, FETCH_ADD: 5}.get(opcode)
        assert (original is not None) == (opcode == ATOMIC_ACK)


@pytest.mark.parametrize("lab", ["tc"], indirect=True)
def test_capture_shows_a_message_as_it_is_on_the_wire(lab, end, tmp_path):
    packets = message(WRITE_IMMEDIATE, end.original[:LENGTHS[-1]], 0)
    with capturing(lab, tmp_path / "captured.pcap", len(packets)) as captured:
        end.post(opcode=1, length=LENGTHS[-1], address=ADDRESS, key=KEY, immediate=IMMEDIATE)
        end.expect(*packets)
    assert [frame.hex() for frame in captured] == [frame.hex() for frame in end.frames]


def test_a_gap_draws_one_nak_and_a_missing_receive_another_kind(end):
    packets = message(SEND, pattern(3 * MTU), 0)
    end.give(*packets[1:])
    end.expect(Packet(ACK, 0, aeth(0, NAK_SEQUENCE)))
    end.give(packets[0])
    end.expect(Packet(ACK, 0, aeth(0, RNR | RNR_TIMER)))
    end.post_receive()
    end.give(*packets)
    end.expect(Packet(ACK, 2, aeth(1)))
    assert end.completion().byte_len == 3 * MTU


def test_a_nak_has_the_rest_sent_again_or_fails_the_work(end):
    packets = message(WRITE, end.original[:LENGTHS[-1]], 0)
    end.post(opcode=0, length=LENGTHS[-1], address=ADDRESS, key=KEY)
    end.expect(*packets)
    end.give(Packet(ACK, 7, aeth(0, NAK_SEQUENCE)))
    end.expect(*packets[7:])
    end.give(Packet(ACK, 7, aeth(0, NAK_ACCESS)))
    assert end.completion().status == REMOTE_ACCESS_ERROR


REFUSALS = {
    "wrong-key": (NAK_ACCESS, lambda at, key: message(WRITE, b"12", 0, at, key ^ 1)),
    "past-the-end": (NAK_ACCESS, lambda at, key: message(
        WRITE, pattern(2 * MTU), 0, at + SIZE - 2 * MTU + 1, key)),
    "read-before-the-start": (NAK_ACCESS, lambda at, key: [Packet(READ, 0, reth(at - 1, key, 2))]),
    "longer-than-it-says": (NAK_INVALID, lambda at, key: [
        Packet(WRITE[-1], 0, reth(at, key, 1), b"12")]),
    "misaligned-atomic": (NAK_INVALID, lambda at, key: [
        Packet(FETCH_ADD, 0, atomic_eth(at + 4, key, 1))]),
    "middle-without-first": (NAK_INVALID, lambda at, key: [Packet(WRITE[1], 0, b"", pattern(MTU))]),
}


@pytest.mark.parametrize("framing", ["ipv4"])
@pytest.mark.parametrize("syndrome, packets", REFUSALS.values(), ids=REFUSALS.keys())
def test_a_bad_request_is_refused_and_touches_nothing(end, syndrome, packets):
    end.give(*packets(end.address, end.key))
    end.expect(Packet(ACK, 0, aeth(0, syndrome)))
    assert end.memory() == end.original


def test_a_stranger_and_a_corrupt_packet_are_dropped_and_counted(lab, end):
    [write] = message(WRITE, b"1234", 0, end.address, end.key)
    counters = Counters(lab)
    end.give(write, src=roce.address(end.framing, 3))
    counters.expect(wrong_peer=1)
    end.wire.send(roce.patched(end.frame(write), roce.bth_offset(end.frame(write)) + 28, b"5"))
    end.give(Packet(READ, 0, reth(end.address, end.key, 4)))
    end.expect(*response(end.original[:4], 0, 1))
    assert counters.changes()["bad_icrc"] == 1


def rings():
    """All that this process shares with XDP."""
    for line in Path("/proc/self/maps").read_text().splitlines():
        if line.endswith("bpf-map"):
            start, stop = (int(address, 16) for address in line.split()[0].split("-"))
            yield ctypes.string_at(start, stop - start)


@pytest.fixture
def one_cpu():
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    yield
    os.sched_setaffinity(0, cpus)


@pytest.mark.parametrize("framing", ["ipv4"])
def test_a_ring_gets_nothing_of_the_datagram_that_came_before(end, one_cpu):
    immediate, written = os.urandom(4), os.urandom(8)
    end.wire.send(roce.datagram("ipv4", 0x7fffff, immediate,
                                bth={"opcode": roce.SEND_WITH_IMMEDIATE},
                                ether={"src": roce.mac(2), "dst": roce.mac(1)},
                                network={"src": "10.0.0.2", "dst": "10.0.0.1"}))
    end.give(*message(WRITE, written, 0, end.address, end.key))
    end.expect(Packet(ACK, 0, aeth(1)))
    [ring] = (ring for ring in rings() if written in ring)
    assert ring.count(immediate) == 0


@pytest.mark.parametrize("framing, field", [("ipv4", "tos"), ("ipv6", "tc")])
def test_rc_is_ecn_capable_and_a_mark_draws_a_cnp(end, field):
    end.give(*message(WRITE, b"1234", 0, end.address, end.key), **{field: 3})
    end.expect(Packet(CNP, -PSN, payload=bytes(16)), becn=1)
    end.expect(Packet(ACK, 0, aeth(1)))
    assert end.frames[-1][15] >> (4 if field == "tc" else 0) & 3 == 2
