# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Samples of the host's other traffic, which pays for whatever is attached to its link."""
import json
import struct

from .lab import XROCE, Failure, Host, Lab, Wiring
from .measure import Sample, ends, external_pair

IPERF_PORT = 5201
# iperf3 runs for whole seconds or for a count; this turns a time into a count.
IPERF_BYTES_PER_SECOND = 4_000_000_000
XDP_PASS = 2
TC_ACT_OK, TC_ACT_UNSPEC = 0, 0xffffffff


def iperf(lab: Lab, wiring: Wiring, loopback: bool = False, length: str = "128K") -> Sample:
    link = ends(lab, wiring, loopback)
    program = ("iperf3", "--port", IPERF_PORT)
    output = external_pair(
        lab, link, IPERF_PORT, (*program, "--server", "--one-off"),
        (*program, "--client", link.receiver.address, "--json", "--length", length,
         "--bytes", max(1, int(lab.seconds * IPERF_BYTES_PER_SECOND))))
    result = json.loads(output)
    if "error" in result:
        raise Failure(f"iperf3: {result['error']}")
    return {"bandwidth": result["end"]["sum_received"]["bits_per_second"] / 8}


def receive_program(host: Host) -> tuple[int, set[int]]:
    """Its id, and the verdicts with which it leaves a frame to the host."""
    if xdp := host.nic().get("xdp"):
        return xdp["prog"]["id"], {XDP_PASS}
    port = json.loads(host.run(XROCE, "status", "--json"))[0]
    return port["receive_program_id"], {TC_ACT_OK, TC_ACT_UNSPEC}


def frame_cost(lab: Lab, wiring: Wiring) -> Sample:
    """The receive program alone, on a UDP datagram for this host that is not RoCE."""
    link = lab.link(wiring)
    program, passes = receive_program(link.receiver)
    addresses = bytes(int(part) for host in (link.sender, link.receiver)
                      for part in host.address.split("."))
    frame = (bytes.fromhex(link.receiver.nic()["address"].replace(":", "")) * 2 + b"\x08\x00"
             + struct.pack("!BBHIBBH", 0x45, 0, 92, 0, 64, 17, 0) + addresses
             + struct.pack("!4H", 9, 9, 72, 0) + bytes(64))
    with link.receiver.start(lab.receiver_cpu, "bpftool", "--json", "prog", "run", "id", program,
                             "data_in", "-", "repeat", 2_000_000) as bpftool:
        bpftool.child.stdin.write(frame)
        result = json.loads(bpftool.finish())
    if result["retval"] not in passes:
        raise Failure(f"a frame that is not ours got verdict {result['retval']}")
    return {"frame_ns": result["duration"]}
