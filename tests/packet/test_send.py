# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Frames that xroce sends, captured at the far end of the cable."""
import subprocess

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether
from scapy.utils import wrpcap

import roce
from lab import BUILD
from roce import patched, pattern
from verbs import V1, V2

HOST = 1
QPN = 19


def send(endpoint, framing, length=61, **fields):
    index = endpoint.find_gid(roce.address(framing, 1), V1 if framing == "v1" else V2)
    endpoint.send(roce.address(framing, 2), QPN, length, sgid_index=index, **fields)


def source_port(label):
    return 0xc000 | (label & 0x3fff) ^ label >> 14


def derived_label(source_qpn, destination_qpn):
    product = source_qpn * destination_qpn
    product ^= product >> 20
    return (product ^ product >> 40) & 0xfffff


def as_xroce_would_send(reference, sent, qpn, captured):
    """Soft-RoCE's frame, but for the sender's choices and where it departs from the standard."""
    packet = Ether(reference)
    label = int(sent["flow_label"], 0)
    packet[UDP].sport = source_port(label or derived_label(qpn, int(sent["dst_qpn"])))
    if IP in packet:
        packet[IP].id, packet[IP].chksum = Ether(captured)[IP].id, None
    else:
        packet[IPv6].fl = label
    deth = roce.QKEY.to_bytes(4, "big") + qpn.to_bytes(4, "big")
    return roce.sealed(patched(bytes(packet), roce.bth_offset(reference) + 12, deth))


def send_as_in_manifest(endpoint, sent):
    endpoint.restart(psn=int(sent["psn"], 0))
    endpoint.send(sent["dgid"], int(sent["dst_qpn"]), int(sent["len"]),
                  qkey=int(sent["wr_qkey"], 0), solicited=sent["solicited"] == "1",
                  immediate=0 if sent["imm"] == "-" else int(sent["imm"], 0),
                  sl=int(sent["sl"]), sgid_index=endpoint.find_gid(sent["sgid"]),
                  traffic_class=int(sent["tclass"], 0), hop_limit=int(sent["hop_limit"]),
                  flow_label=int(sent["flow_label"], 0))


@pytest.mark.parametrize("reference, sent, _",
                         roce.soft_roce_cases(lambda sent: sent["vlan"] == "0"))
def test_frame_equals_soft_roces(lab, wire, endpoint, reference, sent, _):
    route = f"{sent['dgid'].removeprefix('::ffff:')} dev eth0 hoplimit 17"
    if sent["route_hop_limit"] == "17":
        lab.host.run(f"ip route add {route}")
    try:
        send_as_in_manifest(endpoint, sent)
    finally:
        if sent["route_hop_limit"] == "17":
            lab.host.run(f"ip route delete {route}")
    frame = wire.receive_roce()
    assert frame.hex() == as_xroce_would_send(reference, sent, endpoint.qpn, frame).hex()
    if roce.locate(frame)[0] == "ipv4":
        assert frame[-4:] == roce.scapy_icrc(frame)


@pytest.mark.parametrize("framing", roce.FRAMINGS)
def test_length_pad_and_icrc_of_many_sizes(wire, endpoint, framing):
    longest = pattern(4096)
    for length in [*range(130), *range(130, 4092, 61), *range(4092, 4097)]:
        send(endpoint, framing, length)
        frame = wire.receive_roce()
        assert frame[roce.bth_offset(frame) + 1] >> 4 == -length % 4
        assert frame[roce.bth_offset(frame) + 20:-4] == longest[:length] + bytes(-length % 4)
        assert frame[-4:] == roce.icrc(frame)


def test_v1_frame(wire, endpoint):
    send(endpoint, "v1", traffic_class=0x6a, flow_label=0x12345, hop_limit=3)
    expected = roce.datagram("v1", QPN, network={"tc": 0x6a, "fl": 0x12345, "hlim": 3})
    source_qpn = endpoint.qpn.to_bytes(3, "big")
    assert wire.receive_roce() == \
        roce.sealed(patched(expected, roce.bth_offset(expected) + 17, source_qpn))


def test_source_port_is_the_one_mellanox_derives(wire, endpoint):
    send(endpoint, "ipv4", flow_label=0x5ba59)
    assert Ether(wire.receive_roce())[UDP].sport == 0xfa4f


def test_one_psn_counts_across_destinations_and_wraps(wire, endpoint):
    endpoint.restart(psn=0xfffffe)
    for framing in "ipv4", "ipv6", "ipv4":
        send(endpoint, framing)
    assert [Ether(wire.receive_roce())[BTH].psn for _ in range(3)] == [0xfffffe, 0xffffff, 0]


def test_pkey_is_the_qps(lab, wire, endpoint):
    lab.host.run(f"{BUILD}/xroce pkey add 0x0012")
    endpoint.restart(pkey_index=1)
    send(endpoint, "ipv4")
    lab.host.run(f"{BUILD}/xroce pkey del 0x0012")
    assert Ether(wire.receive_roce())[BTH].pkey == 0x0012


def test_loopback_makes_no_frame(wire, endpoint):
    endpoint.send("10.0.0.1", endpoint.qpn, 4, sgid_index=1)
    send(endpoint, "ipv4", 8)
    assert wire.receive_roce()[-12:-4] == pattern(8)


def test_tshark_decodes_every_framing(wire, endpoint, tmp_path):
    for framing in roce.FRAMINGS:
        send(endpoint, framing, immediate=0xdeadbeef, solicited=True)
    wrpcap(str(tmp_path / "sent.pcap"), [wire.receive_roce() for _ in roce.FRAMINGS], linktype=1)
    fields = {"bth.opcode": roce.SEND_WITH_IMMEDIATE, "bth.se": 1, "bth.padcnt": 3,
              "bth.p_key": 0xffff, "bth.destqp": QPN, "deth.q_key": roce.QKEY,
              "deth.srcqp": endpoint.qpn}
    decoded = subprocess.run(["tshark", "-r", tmp_path / "sent.pcap", "-T", "fields",
                              *(f"-einfiniband.{name}" for name in fields)],
                             check=True, text=True, capture_output=True).stdout
    assert [[int(value, 0) for value in line.split()] for line in decoded.splitlines()] == \
        [list(fields.values())] * len(roce.FRAMINGS)
