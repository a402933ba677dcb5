# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Frames that GRO has merged before tc. It keeps only the first IPv4 ID, and the ICRC needs all."""
import random
from contextlib import closing

import pytest

from lab import Lab, eventually
from trains import Counters, Message, expect_messages, frames_of

COUNT, PSN = 12, 500
# The first ID, and how much each exceeds the last.
IDS = {
    "ipv4-fixed-at-0": ("ipv4", 0, 0),
    "ipv4-fixed-at-1": ("ipv4", 1, 0),
    "ipv4-fixed": ("ipv4", 0x1234, 0),
    "ipv4-fixed-at-the-first-psn": ("ipv4", PSN, 0),
    "ipv4-counting-from-0": ("ipv4", 0, 1),
    "ipv4-counting": ("ipv4", 0x1234, 1),
    "ipv4-counting-with-the-psn": ("ipv4", PSN, 1),
    "ipv6": ("ipv6", 0, 0),
}


@pytest.fixture(scope="module", params=["rx-udp-gro-forwarding", "rx-gro-list"])
def lab(request):
    with closing(Lab(2, "tc")) as lab:
        # A veth merges only what its peer could not have sent whole. It then holds it for 20 ms.
        lab.far_end.run("ethtool -K eth0 tso off")
        lab.host.run(f"""ethtool -K eth0 gro on {request.param} on && unshare --mount sh -c '
            mount -t sysfs sysfs /sys && echo 20000000 >/sys/class/net/eth0/gro_flush_timeout'""")
        yield lab


def until_merged(lab, wire, endpoint, ids, corrupt=None):
    """On a busy machine, GRO may let go of each frame before the next."""
    (framing, first_id, id_step), rng = ids, random.Random(1)
    messages = [Message(endpoint.qpn, rng.randbytes(200), i, corrupt=i == corrupt)
                for i in range(COUNT)]
    frames = frames_of(framing, messages, PSN, first_id, id_step)
    sound = [i for i in range(COUNT) if i != corrupt]

    def was_merged():
        counters = Counters(lab)
        endpoint.restart()
        endpoint.post_receives(64)
        for frame in frames:
            wire.send(frame)
        expect_messages(endpoint, [messages[i] for i in sound], [frames[i] for i in sound])
        trains = counters.changes().get("rx_trains", 0)
        counters.expect(rx_trains=trains, rx_messages=COUNT, rx_bytes=200 * COUNT,
                        bad_icrc=COUNT - len(sound))
        return trains

    eventually(was_merged)


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS.keys())
def test_merged_frames_arrive_with_their_own_headers(lab, wire, endpoint, ids):
    until_merged(lab, wire, endpoint, ids)


@pytest.mark.parametrize("ids", ["ipv4-fixed", "ipv4-counting"])
@pytest.mark.parametrize("index", [0, 1, 2])
def test_corrupt_frame_is_lost_alone(lab, wire, endpoint, ids, index):
    until_merged(lab, wire, endpoint, IDS[ids], corrupt=index)
