# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Samples of how fast one client opens connections to one listener, and holds them all."""
import json
import re

from .lab import BENCH, UNDER_XROCE, XROCE, Failure, Lab, Wiring
from .measure import Sample, in_guest

# Of cmtime's, those that come before a connection can carry data.
STEPS = ("create id", "bind addr", "resolve addr", "resolve route", "create qp", "connect")


def cmtime_rate(output: str, count: int) -> float:
    """It goes on after a connection has failed, and then only says so."""
    milliseconds = re.findall(rf"^(?:{'|'.join(STEPS)}) *: *([\d.]+)", output, re.MULTILINE)
    if not milliseconds or re.search("error|fail", output, re.IGNORECASE):
        raise Failure(f"cmtime did not open them all: {output[:200]!r}")
    return count * 1000 / sum(map(float, milliseconds))


def cmtime(lab: Lab, wiring: Wiring, count: int) -> Sample:
    link = lab.link(wiring)

    def qps() -> set[int]:
        return {qp["qpn"] for qp in json.loads(link.receiver.run(XROCE, "qp", "--json"))}

    before = qps()
    with link.receiver.start(lab.receiver_cpu, *UNDER_XROCE, "cmtime") as server:
        server.await_ready(lambda: qps() - before)
        with link.sender.start(lab.sender_cpu, *UNDER_XROCE, "cmtime", "-s", link.receiver.address,
                               "-c", count) as client:
            return {"connections_per_s": cmtime_rate(client.finish() + client.complaint(), count)}


def cmtime_in_guest(_: Lab, count: int) -> dict[str, Sample]:
    rates = in_guest("connections", count, lambda output: cmtime_rate(output, count))
    return {name: {"connections_per_s": rate} for name, rate in rates.items()}


def tcp(lab: Lab, wiring: Wiring, count: int) -> Sample:
    link = lab.link(wiring)
    with link.receiver.start(lab.receiver_cpu, BENCH, "accept") as server:
        server.read()
        with link.sender.start(lab.sender_cpu, BENCH, "connect", link.receiver.address,
                               f"--count={count}") as client:
            result = client.read()
    return {"connections_per_s": result["count"] * 1e9 / result["ns"]}
