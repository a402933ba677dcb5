# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Frames from Soft-RoCE and from hardware complete as they did at their own receivers."""
import socket

import pytest
from scapy.layers.inet import IP
from scapy.layers.l2 import Dot1Q, Ether

import roce
from lab import eventually
from verbs import V1, V2, gid

HOST = 2
NO_VLAN = 0xffff
MANAGEMENT_QKEY = 0x80010000
FIELDS = "status opcode byte_len src_qp wc_flags pkey_index slid sl dlid_path_bits".split()


def was_received_untagged(sent):
    return sent["vlan"] == "0" and sent["case"] != "qkey-high"


def deliver(wire, endpoint, frame, sent):
    endpoint.post_receive()
    if int(sent["dst_qpn"]) == roce.MULTICAST_QPN:
        endpoint.attach(sent["dgid"])
        wire.send(frame)
    else:
        wire.send(roce.readdressed(frame, endpoint.qpn))
    return endpoint.receive()


def check_completion(delivery, sent, received):
    completion, header, payload = delivery
    assert {name: getattr(completion, name) for name in FIELDS} == \
        {name: int(received[name], 0) for name in FIELDS}
    if sent["imm"] != "-":
        assert socket.ntohl(completion.imm_data) == int(received["imm"], 0)
    assert header.hex() == received["grh(buffer prefilled ee)"]
    assert payload == roce.pattern(int(sent["len"]))


@pytest.mark.parametrize("frame, sent, received", roce.soft_roce_cases(was_received_untagged))
def test_soft_roce_frame(wire, endpoint, frame, sent, received):
    check_completion(deliver(wire, endpoint, frame, sent), sent, received)


def addressed_to_us(lab, frame):
    packet = Ether(frame)
    ours = gid(packet[IP].dst) if IP in packet else frame[roce.locate(frame)[1]:][24:40]
    return lab.answering_to(ours, frame[:6], packet[Dot1Q].vlan if Dot1Q in packet else NO_VLAN,
                            V1 if roce.locate(frame)[0] == "v1" else V2)


@pytest.mark.parametrize("frame, sent, received",
                         roce.soft_roce_cases(lambda sent: sent["vlan"] != "0"))
def test_tagged_soft_roce_frame(lab, wire, endpoint, frame, sent, received):
    with addressed_to_us(lab, frame):
        check_completion(deliver(wire, endpoint, frame, sent), sent, received)


@pytest.mark.parametrize("framing", roce.FRAMINGS)
def test_priority_becomes_the_service_level(lab, wire, endpoint, framing):
    frames = [roce.tagged(roce.datagram(framing, endpoint.qpn), 100, sl) for sl in range(8)]
    with addressed_to_us(lab, frames[0]):
        for sl, frame in enumerate(frames):
            endpoint.post_receive()
            wire.send(frame)
            assert endpoint.receive()[0].sl == sl


@pytest.mark.parametrize("frame, sent, received",
                         roce.soft_roce_cases(lambda sent: sent["case"] == "qkey-high"))
def test_soft_roce_frame_that_was_not_received(lab, wire, endpoint, frame, sent, received):
    assert received["status"] == "not-received"
    before = lab.drops()["bad_qkey"]
    endpoint.post_receive()
    wire.send(roce.readdressed(frame, endpoint.qpn))
    eventually(lambda: lab.drops()["bad_qkey"] == before + 1)
    assert not endpoint.poll()


@pytest.mark.parametrize("name", ["ud-cm-req-vlan", "ud-cm-rtu-vlan"])
def test_hardware_datagram(lab, wire, endpoint, name):
    frame = roce.hardware_frames()[name]
    endpoint.restart(qkey=MANAGEMENT_QKEY)
    endpoint.post_receive()
    with addressed_to_us(lab, frame):
        wire.send(roce.readdressed(frame, endpoint.qpn))
        completion, header, payload = endpoint.receive()
    assert (completion.src_qp, header[20:], payload) == (1, frame[18:38], frame[-260:-4])


def test_hardware_frames_for_other_qps_pass(lab, wire, stack):
    for frame in roce.hardware_frames().values():
        with addressed_to_us(lab, frame):
            wire.send(frame)
            assert stack.receive() == frame


def test_hardware_cnp(lab, wire, endpoint):
    frame = roce.hardware_frames()["cnp-cx4lx"]
    before = lab.stats()["rx_cnps"]
    with addressed_to_us(lab, frame):
        wire.send(roce.readdressed(frame, endpoint.qpn))
        eventually(lambda: lab.stats()["rx_cnps"] == before + 1)
