# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Trains that others made and tc receives whole. Each packet has its own outcome."""
import ctypes
import random
import socket
from contextlib import closing

import pytest

import roce
from lab import PATIENCE, Lab
from trains import (FRAMINGS, Counters, Message, capturing, expect_messages, frames_of, send_whole,
                    transport_of)
from verbs import Context, Endpoint

COUNT, MIDDLE = 14, 6
DEPTH = 64
UDP_SEGMENT, IP_MTU_DISCOVER, IP_PMTUDISC_DO = 103, 10, 2
FAMILIES = {"ipv4": socket.AF_INET, "ipv6": socket.AF_INET6}
GROUPS = {"ipv4": ("239.1.2.3", "01:00:5e:01:02:03"), "ipv6": ("ff0e::1:203", "33:33:00:01:02:03")}


@pytest.fixture(scope="module")
def lab():
    with closing(Lab(2, "tc")) as lab:
        yield lab


@pytest.fixture(params=FRAMINGS)
def framing(request):
    return request.param


@pytest.fixture(params=[61, 1000])
def length(request):
    """Short packets are compared in a copy, and long ones where they are."""
    return request.param


def like_messages(qpn, length, count=COUNT):
    rng = random.Random(qpn * length)
    return [Message(qpn, rng.randbytes(length), rng.getrandbits(32)) for _ in range(count)]


def without(items, index):
    return items[:index] + items[index + 1:]


def received(messages):
    return {"rx_messages": len(messages),
            "rx_bytes": sum(len(message.payload) for message in messages)}


def expect_whole_train(lab, endpoint, framing, messages, **fields):
    frames, counters = frames_of(framing, messages, **fields), Counters(lab)
    endpoint.post_receives(DEPTH)
    send_whole(lab.far_end, frames)
    expect_messages(endpoint, messages, frames)
    counters.expect(rx_trains=1, **received(messages))


@pytest.mark.parametrize("length, count", [(0, 64), (1, 2), (258, 64), (356, 48), (357, 48),
                                           (4096, 15)])
def test_each_message_has_its_own_payload_immediate_and_grh(lab, endpoint, framing, length, count):
    expect_whole_train(lab, endpoint, framing, like_messages(endpoint.qpn, length, count))


@pytest.mark.parametrize("psn, first_id", [(0, 0), (0xfffa, 0xfffa), (500, 0), (500, 0xfffa)])
def test_ids_count_up_from_any_first(lab, endpoint, psn, first_id):
    expect_whole_train(lab, endpoint, "ipv4", like_messages(endpoint.qpn, 61), psn=psn,
                       first_id=first_id)


def test_last_packet_is_shorter(lab, endpoint, framing, length):
    messages = like_messages(endpoint.qpn, length) + [Message(endpoint.qpn, b"short")]
    expect_whole_train(lab, endpoint, framing, messages)


def test_packets_of_one_size_differ_in_pad_and_opcode(lab, endpoint, framing):
    shapes = [(64, 1), (64, 2), (61, 3), (68, None), (65, None), (65, None), (63, 4)]
    messages = [Message(endpoint.qpn, roce.pattern(length), immediate)
                for length, immediate in shapes]
    expect_whole_train(lab, endpoint, framing, messages)


@pytest.mark.parametrize("index", [0, 1, MIDDLE, COUNT - 1])
@pytest.mark.parametrize("psn, first_id", [(500, 500), (500, 0)])
@pytest.mark.parametrize("posted", [COUNT - 1, DEPTH], ids=["checked-in-tc", "checked-later"])
def test_corrupt_packet_is_lost_alone(lab, endpoint, posted, psn, first_id, index):
    messages = like_messages(endpoint.qpn, 61)
    messages[index] = messages[index]._replace(corrupt=True)
    frames, counters = frames_of("ipv4", messages, psn, first_id), Counters(lab)
    endpoint.post_receives(posted + (index == COUNT - 1 and posted < DEPTH))
    send_whole(lab.far_end, frames)

    expect_messages(endpoint, without(messages, index), without(frames, index))
    assert not endpoint.poll()
    counters.expect(rx_trains=1, bad_icrc=1,
                    **received(messages if posted == DEPTH else without(messages, index)))


@pytest.mark.parametrize("counter, change", [
    ("bad_qkey", {"qkey": roce.QKEY + 1}),
    ("bad_pkey", {"bth": {"pkey": 0x8001}}),
    ("bad_version", {"bth": {"version": 1}}),
    ("bad_opcode", {"bth": {"opcode": 0x04}}),
    ("no_qp", {"qpn": 0x7fffff}),
], ids=lambda value: value if isinstance(value, str) else "")
def test_refused_packets_are_counted_one_by_one(lab, endpoint, framing, length, counter, change):
    messages, refused = like_messages(endpoint.qpn, length), (0, 5, 6, 7, COUNT - 1)
    for index in refused:
        messages[index] = messages[index]._replace(**change)
    frames, counters = frames_of(framing, messages), Counters(lab)
    endpoint.post_receives(DEPTH)
    send_whole(lab.far_end, frames)

    messages, frames = ([item for i, item in enumerate(items) if i not in refused]
                        for items in (messages, frames))
    expect_messages(endpoint, messages, frames)
    counters.expect(rx_trains=1, **{counter: len(refused)}, **received(messages))


@pytest.mark.parametrize("posted", [0, 5, 30])
def test_too_few_receives_take_the_first_messages(lab, endpoint, framing, posted):
    messages = like_messages(endpoint.qpn, 61, 40)
    frames, counters = frames_of(framing, messages), Counters(lab)
    endpoint.post_receives(posted)
    send_whole(lab.far_end, frames)

    expect_messages(endpoint, messages[:posted], frames[:posted])
    counters.expect(rx_trains=1, no_receive=len(messages) - posted, **received(messages[:posted]))


def shared_memory():
    with open("/proc/self/maps") as maps:
        return {tuple(int(end, 16) for end in line.split()[0].split("-"))
                for line in maps if "bpf-map" in line}


def test_no_byte_for_one_qp_reaches_anothers_ring(lab, framing, length):
    endpoints, rings = [], []
    with closing(Context(lab)) as first, closing(Context(lab)) as second:
        for context in first, second:
            before = shared_memory()
            endpoints.append(Endpoint(context))
            endpoints[-1].post_receives(DEPTH)
            rings.append(shared_memory() - before)
        with closing(endpoints[0]):
            marks, owners = [b"\xa5", b"\xc3"], [0, 0, 0, 1, 0, 1, 1, 1, 1, 0, 0, 1, 1, 0]
            messages = [Message(endpoints[owner].qpn, marks[owner] * length) for owner in owners]
            frames, counters = frames_of(framing, messages), Counters(lab)
            send_whole(lab.far_end, frames)

            for owner, endpoint in enumerate(endpoints):
                own = [i for i in range(len(owners)) if owners[i] == owner]
                expect_messages(endpoint, [messages[i] for i in own], [frames[i] for i in own])
                ring = b"".join(ctypes.string_at(start, end - start) for start, end in rings[owner])
                assert marks[owner] * length in ring
                assert marks[1 - owner] * 4 not in ring
                assert transport_of(frames[owners.index(1 - owner)])[:8] not in ring
            counters.expect(rx_trains=1, **received(messages))


def test_kernel_gets_its_packets_and_ours_are_delivered_once(lab, endpoint, framing):
    ours, theirs = like_messages(endpoint.qpn, 61, 6), like_messages(19, 61, 3)
    frames, counters = frames_of(framing, theirs[:1] + ours + theirs[1:]), Counters(lab)
    endpoint.post_receives(DEPTH)
    lab.host.enter()
    with socket.socket(FAMILIES[framing], socket.SOCK_DGRAM) as kernel:
        kernel.settimeout(PATIENCE)
        kernel.bind(("", roce.UDP_PORT))
        send_whole(lab.far_end, frames)
        assert [kernel.recv(200) for _ in frames] == [transport_of(frame) for frame in frames]

    expect_messages(endpoint, ours, frames[1:-2])
    counters.expect(rx_trains=1, rx_passed=len(theirs), **received(ours))


def test_each_member_of_a_group_gets_each_message(lab, context, endpoint, framing):
    (group, mac), messages = GROUPS[framing], like_messages(roce.MULTICAST_QPN, 61)
    frames = frames_of(framing, messages, network={"dst": group}, ether={"dst": mac})
    other, counters = Endpoint(context), Counters(lab)
    for member in endpoint, other:
        member.attach(group)
        member.post_receives(DEPTH)
    send_whole(lab.far_end, frames)

    for member in endpoint, other:
        expect_messages(member, messages, frames)
    counters.expect(rx_trains=1, **received(2 * messages))
    other.detach_all()


def test_capture_shows_each_frame_dropped_or_not(lab, endpoint, framing, length, tmp_path):
    messages = like_messages(endpoint.qpn, length) + [Message(endpoint.qpn, b"short")]
    messages[3] = messages[3]._replace(corrupt=True)
    messages[MIDDLE] = messages[MIDDLE]._replace(qkey=1)
    frames, counters = frames_of(framing, messages), Counters(lab)
    endpoint.post_receives(DEPTH)
    with capturing(lab, tmp_path / "captured.pcap", len(frames)) as captured:
        send_whole(lab.far_end, frames)

    assert [frame.hex() for frame in captured] == [frame.hex() for frame in frames]
    counters.expect(rx_trains=1, bad_icrc=1, bad_qkey=1,
                    **received(without(without(messages, MIDDLE), 3)))


@pytest.fixture
def udp_socket(lab, framing):
    """At the far end, which has an address only meanwhile."""
    source = roce.address(framing, 1)
    lab.far_end.run(f"""set -e
        sysctl -qw net.ipv6.conf.eth0.accept_dad=0 net.ipv6.conf.eth0.disable_ipv6=0
        ip address add {source} peer {roce.address(framing, 2)} dev eth0 \
            {"nodad" if framing == "ipv6" else ""}
        ip neighbour add {roce.address(framing, 2)} lladdr {roce.mac(2)} dev eth0""")
    with socket.socket(FAMILIES[framing], socket.SOCK_DGRAM) as sender:
        # Unconnected and with DF, its IPv4 IDs start from 0.
        sender.setsockopt(socket.IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO)
        sender.bind((source, 0xc000))
        yield sender
    lab.far_end.run("ip address flush eth0 && sysctl -qw net.ipv6.conf.eth0.disable_ipv6=1")


def test_train_from_an_ordinary_udp_socket(lab, endpoint, udp_socket, framing, length):
    messages = like_messages(endpoint.qpn, length) + [Message(endpoint.qpn, b"short")]
    frames, counters = frames_of(framing, messages, first_id=0), Counters(lab)
    endpoint.post_receives(DEPTH)
    udp_socket.setsockopt(socket.IPPROTO_UDP, UDP_SEGMENT, len(transport_of(frames[0])))
    udp_socket.sendto(b"".join(map(transport_of, frames)),
                      (roce.address(framing, 2), roce.UDP_PORT))

    assert [endpoint.receive()[2] for _ in messages] == [message.payload for message in messages]
    counters.expect(rx_trains=1, **received(messages))
