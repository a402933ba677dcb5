# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The ICRC that the other tests rely on agrees with three implementations that are not ours."""
import roce


def test_icrc_agrees_with_soft_roce():
    frames = [case.values[0] for case in roce.soft_roce_cases()]
    assert len(frames) == 104
    assert [roce.icrc(frame) for frame in frames] == [frame[-4:] for frame in frames]


def test_icrc_agrees_with_hardware():
    frames = roce.hardware_frames().values()
    assert {roce.locate(frame)[0] for frame in frames} == {"ipv4", "v1"}
    assert [roce.icrc(frame) for frame in frames] == [frame[-4:] for frame in frames]


def test_icrc_agrees_with_scapy():
    frame = roce.datagram("ipv4", 19)
    assert roce.scapy_icrc(frame) == frame[-4:]
