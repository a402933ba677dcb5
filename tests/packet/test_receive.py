# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What the NIC's program delivers, drops and leaves to the kernel."""
import random
import select

import pytest
from scapy.contrib.roce import cnp
from scapy.layers.inet import IPOption_NOP

import roce
import test_mads as mads
from lab import eventually
from roce import datagram, patched, pattern, sealed
from verbs import ERR, GRH_SIZE, RTS

HOST = 2
MARKER = b"marker"
GROUPS = {"ipv4": "239.1.2.3", "ipv6": "ff0e::1:203", "v1": "ff0e::1:203"}
GROUP_MACS = {"ipv4": "01:00:5e:01:02:03", "ipv6": "33:33:00:01:02:03", "v1": "33:33:00:01:02:03"}
STRANGERS = {framing: roce.address(framing, 9) for framing in roce.FRAMINGS}


@pytest.fixture(params=roce.FRAMINGS)
def framing(request):
    return request.param


def cases(**builders):
    return pytest.mark.parametrize("case", builders.values(), ids=builders.keys())


def flipped(frame, offset):
    return patched(frame, offset % len(frame), bytes([frame[offset] ^ 1]))


def to_group(framing, qpn=roce.MULTICAST_QPN):
    return datagram(framing, qpn, ether={"dst": GROUP_MACS[framing]},
                    network={"dst": GROUPS[framing]})


def cut_transport(framing, frame, size):
    """The length fields are true, but the packet is too short for its headers."""
    return roce.encapsulate(framing, frame[roce.bth_offset(frame):][:size])


def changes(before, after):
    return {name: after[name] - before[name] for name in after if after[name] != before[name]}


def expect_marker(wire, endpoint):
    wire.send(datagram("ipv4", endpoint.qpn, MARKER))
    assert endpoint.receive()[2] == MARKER


def expect_drop(lab, wire, endpoint, frame, counter):
    """The one posted receive must still be there for the frame that follows."""
    before = lab.drops()
    wire.send(frame)
    eventually(lambda: endpoint.poll() or lab.drops()[counter] != before[counter])
    expect_marker(wire, endpoint)
    assert changes(before, lab.drops()) == {counter: 1}


def expect_pass(lab, wire, stack, frame, counted=0):
    before = lab.stats()
    wire.send(frame)
    assert stack.receive() == frame
    after = lab.stats()
    assert changes(before["drops"], after["drops"]) == {}
    assert after["rx_passed"] - before["rx_passed"] == counted


@cases(
    plain=lambda framing, qpn: datagram(framing, qpn),
    migreq_and_ackreq=lambda framing, qpn: datagram(framing, qpn, bth={"migreq": 1, "ackreq": 1}),
    congestion_marks=lambda framing, qpn: datagram(framing, qpn, bth={"fecn": 1, "becn": 1}),
    any_psn=lambda framing, qpn: datagram(framing, qpn, bth={"psn": 0xabcdef}),
    limited_member=lambda framing, qpn: datagram(framing, qpn, bth={"pkey": 0x7fff}),
    source_port_zero=lambda framing, qpn: datagram(framing, qpn, udp={"sport": 0}),
    udp_checksum=lambda framing, qpn: datagram(framing, qpn, udp={"chksum": 0x1234}),
    ethernet_trailer=lambda framing, qpn: datagram(framing, qpn) + b"trailer",
    priority_tag=lambda framing, qpn: roce.tagged(datagram(framing, qpn), 0),
)
def test_delivered(wire, stack, endpoint, framing, case):
    frame = case(framing, endpoint.qpn)
    endpoint.post_receive()
    wire.send(frame)
    completion, header, payload = endpoint.receive()

    assert (completion.src_qp, payload) == (roce.SOURCE_QPN, pattern(61))
    network = frame[roce.locate(frame)[1]:]
    assert header == (bytes(20) + network[:20] if framing == "ipv4" else network[:GRH_SIZE])
    assert not select.select([stack.socket], [], [], 0)[0]


@pytest.mark.parametrize("length", [0, 3400, 4093, 4096])
def test_size(wire, endpoint, framing, length):
    endpoint.post_receive(GRH_SIZE + length)
    wire.send(datagram(framing, endpoint.qpn, pattern(length)))
    assert endpoint.receive()[2] == pattern(length)


@cases(
    version=("bad_version", lambda framing, qpn: datagram(framing, qpn, bth={"version": 1})),
    opcode=("bad_opcode", lambda framing, qpn: datagram(framing, qpn, bth={"opcode": 0x04})),
    no_bth=("malformed", lambda framing, qpn: cut_transport(framing, datagram(framing, qpn), 8)),
    no_deth=("malformed",
             lambda framing, qpn: cut_transport(framing, datagram(framing, qpn), 16)),
    no_icrc=("malformed",
             lambda framing, qpn: cut_transport(framing, datagram(framing, qpn), 20)),
    no_immediate=("malformed", lambda framing, qpn: datagram(
        framing, qpn, b"", bth={"opcode": roce.SEND_WITH_IMMEDIATE})),
    pad_without_payload=("malformed",
                         lambda framing, qpn: datagram(framing, qpn, b"", bth={"padcount": 3})),
    shorter_than_it_says=("malformed", lambda framing, qpn: datagram(framing, qpn)[:-8]),
    beyond_any_mtu=("too_long", lambda framing, qpn: datagram(framing, qpn, pattern(4100))),
    stale_qpn=("no_qp", lambda framing, qpn: datagram(framing, qpn ^ 0x400000)),
    other_partition=("bad_pkey",
                     lambda framing, qpn: datagram(framing, qpn, bth={"pkey": 0x8001})),
    invalid_pkey=("bad_pkey",
                  lambda framing, qpn: datagram(framing, qpn, bth={"pkey": 0x8000})),
    qkey=("bad_qkey", lambda framing, qpn: datagram(framing, qpn, qkey=roce.QKEY + 1)),
    qkey_bit_31=("bad_qkey",
                 lambda framing, qpn: datagram(framing, qpn, qkey=roce.QKEY | 1 << 31)),
    pkey_before_qkey=("bad_pkey",
                      lambda framing, qpn: datagram(framing, qpn, qkey=0, bth={"pkey": 1})),
    corrupt_icrc=("bad_icrc", lambda framing, qpn: flipped(datagram(framing, qpn), -1)),
    corrupt_pad=("bad_icrc", lambda framing, qpn: flipped(datagram(framing, qpn), -5)),
    corrupt_payload=("bad_icrc", lambda framing, qpn: flipped(datagram(framing, qpn), -20)),
    corrupt_psn=("bad_icrc", lambda framing, qpn: flipped(
        datagram(framing, qpn), 14 + roce.BTH_OFFSET[framing] + 11)),
)
def test_dropped(lab, wire, endpoint, framing, case):
    counter, build = case
    endpoint.post_receive()
    expect_drop(lab, wire, endpoint, build(framing, endpoint.qpn), counter)


def test_bad_ipv4_checksum_is_dropped(lab, wire, endpoint):
    endpoint.post_receive()
    frame = datagram("ipv4", endpoint.qpn, network={"chksum": 0x1234})
    expect_drop(lab, wire, endpoint, frame, "malformed")


def test_buffer_too_small(lab, wire, endpoint, framing):
    endpoint.post_receive(GRH_SIZE + 60)
    expect_drop(lab, wire, endpoint, datagram(framing, endpoint.qpn), "short_buffer")


@cases(no_receive=("no_receive", RTS), state=("qp_state", ERR))
def test_qp_not_ready(lab, wire, endpoint, framing, case):
    counter, state = case
    endpoint.move_to(state)
    before = lab.drops()
    wire.send(datagram(framing, endpoint.qpn))
    assert eventually(lambda: changes(before, lab.drops())) == {counter: 1}


def test_corrupt_frame_raises_no_completion_event(lab, wire, endpoint):
    before = lab.drops()
    endpoint.post_receive()
    endpoint.arm()
    wire.send(flipped(datagram("ipv4", endpoint.qpn), -1))
    eventually(lambda: endpoint.poll() or changes(before, lab.drops()))
    assert not select.select([endpoint.view.channel_fd], [], [], 0)[0]
    expect_marker(wire, endpoint)
    assert select.select([endpoint.view.channel_fd], [], [], 0)[0]


@cases(
    another_mac=lambda framing, qpn: datagram(framing, qpn, ether={"dst": roce.mac(9)}),
    another_vlan=lambda framing, qpn: roce.tagged(datagram(framing, qpn), 200),
    soft_roce_qp=lambda framing, qpn: datagram(framing, 19),
    management_qp=lambda framing, qpn: datagram(framing, 1),
    qp_zero=lambda framing, qpn: datagram(framing, 0),
    reliable_connection=lambda framing, qpn: datagram(framing, qpn + 1, bth={"opcode": 0x04}),
)
def test_roce_for_our_address_passes_and_is_counted(lab, wire, stack, endpoint, framing, case):
    endpoint.post_receive()
    expect_pass(lab, wire, stack, case(framing, endpoint.qpn), counted=1)
    expect_marker(wire, endpoint)


@cases(
    another_address=lambda framing, qpn: datagram(framing, qpn,
                                                  network={"dst": STRANGERS[framing]}),
    group_not_joined=lambda framing, qpn: to_group(framing),
)
def test_roce_for_others_passes(lab, wire, stack, endpoint, framing, case):
    endpoint.post_receive()
    expect_pass(lab, wire, stack, case(framing, endpoint.qpn))
    expect_marker(wire, endpoint)


@cases(
    other_port=lambda qpn: datagram("ipv4", qpn, udp={"dport": roce.UDP_PORT + 1}),
    other_port_ipv6=lambda qpn: datagram("ipv6", qpn, udp={"dport": roce.UDP_PORT + 1}),
    tcp=lambda qpn: datagram("ipv4", qpn, network={"proto": 6}),
    tcp_ipv6=lambda qpn: datagram("ipv6", qpn, network={"nh": 6}),
    first_fragment=lambda qpn: datagram("ipv4", qpn, network={"flags": "MF"}),
    later_fragment=lambda qpn: datagram("ipv4", qpn, network={"flags": 0, "frag": 8}),
    ip_options=lambda qpn: datagram("ipv4", qpn, network={"options": [IPOption_NOP()] * 4}),
    other_ethertype=lambda qpn: patched(datagram("ipv4", qpn), 12, b"\x88\xb5"),
    cut_in_the_ip_header=lambda qpn: datagram("ipv6", qpn)[:40],
)
def test_other_traffic_passes(lab, wire, stack, endpoint, case):
    endpoint.post_receive()
    expect_pass(lab, wire, stack, case(endpoint.qpn))
    expect_marker(wire, endpoint)


def test_group_frame(wire, endpoint, framing):
    endpoint.attach(GROUPS[framing])
    endpoint.post_receive()
    wire.send(to_group(framing))
    assert endpoint.receive()[2] == pattern(61)


def test_group_address_does_not_reach_an_unattached_qp(wire, endpoint, framing):
    endpoint.post_receive()
    wire.send(to_group(framing, endpoint.qpn))
    expect_marker(wire, endpoint)


@pytest.mark.parametrize("framing", ["ipv4", "ipv6"])
def test_cnp_is_counted(lab, wire, endpoint, framing):
    notification = cnp(endpoint.qpn)
    notification.icrc = 0
    before = lab.stats()["rx_cnps"]
    endpoint.post_receive()
    wire.send(sealed(roce.encapsulate(framing, bytes(notification))))
    expect_marker(wire, endpoint)
    assert lab.stats()["rx_cnps"] == before + 1


def test_no_mutation_or_truncation_delivers_a_wrong_message(wire, stack, endpoint, framing):
    rng = random.Random(framing)
    frame = datagram(framing, endpoint.qpn)
    fence = datagram(framing, 19)
    damaged = [frame[:length] for length in range(14, len(frame))]
    damaged += [patched(frame, offset, rng.randbytes(1)) for offset in range(len(frame))]
    # With this many posted, it is the library and not XDP that finishes the ICRC.
    for _ in range(32):
        endpoint.post_receive()
    delivered = 0
    for variant in damaged:
        wire.send(variant)
        wire.send(fence)
        eventually(lambda: stack.receive() == fence)
        if completion := endpoint.poll():
            assert completion.src_qp == roce.SOURCE_QPN
            assert endpoint.buffer()[GRH_SIZE:completion.byte_len] == pattern(61)
            assert roce.icrc(variant) == frame[-4:]
            endpoint.post_receive()
            delivered += 1
    assert delivered, "changes to the source MAC, at least, are harmless"


def test_corrupt_frames_give_their_receives_back(lab, wire, endpoint):
    depth, before = 32, lab.drops()
    for _ in range(depth):
        endpoint.post_receive()
    for _ in range(2 * depth):
        wire.send(flipped(datagram("ipv4", endpoint.qpn), -20))
    eventually(lambda: endpoint.poll() or changes(before, lab.drops()) == {"bad_icrc": 2 * depth})
    for _ in range(depth):
        expect_marker(wire, endpoint)


def test_only_a_sound_datagram_with_qp_1s_qkey_is_a_mad_and_it_is_answered_once(wire):
    """Any user of the other host can send to QP 1, with another Q_Key or from an RC or UC QP."""
    def stray(sender):
        return mads.framed(mads.mad(mads.DREQ, sender, 77))

    bth = roce.bth_offset(stray(0))
    wire.send(sealed(patched(stray(1), bth, b"\x04")))
    wire.send(sealed(patched(stray(2), bth, b"\x24")))
    wire.send(sealed(flipped(stray(3), bth + 15)))
    wire.send(flipped(stray(4), bth - 18))
    for sender in 5, 6:
        wire.send(stray(sender))
        assert mads.MAD_HEADER.unpack_from(wire.receive_roce(), bth + 20)[-1] == sender
