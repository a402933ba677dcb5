# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Samples of RC, taken with perftest. The target of its writes and reads makes no verbs call."""
import json
import re
import time
from contextlib import ExitStack

from .lab import PATIENCE, UNDER_XROCE, XROCE, Command, Failure, Host, Lab, Wiring
from .measure import SETTLE_SECONDS, Sample, await_listener, ends, external_pair
from .switch import Switch, make_network

PORT = 18515
# perftest runs for a count; these turn a time into one.
BYTES_PER_SECOND = 3_000_000_000
MESSAGES_PER_SECOND = 4_000_000
ROUND_TRIPS_PER_SECOND = 50_000
FEWEST_ITERATIONS = 8
USUAL_QUEUE, DEEP_QUEUE = 128, 1024
PSNS = 1 << 24
PATH_MTU = 4096


def perftest(program: str, size: int, count: float, *options: object, port: int = PORT) -> Command:
    return (*UNDER_XROCE, program, "--gid-index=1", "--CPU-freq", f"--port={port}",
            f"--size={size}", f"--iters={max(FEWEST_ITERATIONS, int(count))}", *options)


def figures(output: str, size: int) -> list[float]:
    """The line of its table that follows the size and the count."""
    if not (line := re.search(rf"^ {size}\s+\d+\s+(.*)", output, re.MULTILINE)):
        raise Failure(f"perftest gave no figures: {output[-200:]!r}")
    return [float(word) for word in line[1].split()]


def stream(lab: Lab, wiring: Wiring, program: str, size: int, loopback: bool = False,
           switch: Switch | None = None) -> Sample:
    link = make_network(lab, wiring, switch).link() if switch else ends(lab, wiring, loopback)
    count = lab.seconds * min(BYTES_PER_SECOND / size, MESSAGES_PER_SECOND)
    depth = DEEP_QUEUE if size < PATH_MTU else USUAL_QUEUE
    command = perftest(program, size, count, "--noPeak", f"--tx-depth={depth}")
    output = external_pair(lab, link, PORT, command, (*command, link.receiver.address))
    rate = figures(output, size)[2] * 1e6
    return {"rate": rate, "bandwidth": rate * size}


def latency(lab: Lab, wiring: Wiring, program: str, size: int = 64) -> Sample:
    """Half a round trip for a send, and a whole one for a read."""
    link = lab.link(wiring)
    command = perftest(program, size, lab.seconds * ROUND_TRIPS_PER_SECOND)
    output = external_pair(lab, link, PORT, command, (*command, link.receiver.address))
    _, _, typical, _, _, p99, _ = figures(output, size)
    return {"p50_ns": typical * 1000, "p99_ns": p99 * 1000}


def acknowledged_psns(receiver: Host) -> dict[str, int]:
    return {qp["peer"]: qp["answered_psn"]
            for qp in json.loads(receiver.run(XROCE, "qp", "--json")) if qp["peer"]}


def incast(lab: Lab, wiring: Wiring, switch: Switch) -> dict[str, Sample]:
    """Payload that the receiver acknowledges while all senders run. They sleep when they wait."""
    network = make_network(lab, wiring, switch)
    receiver = network.receiver
    with ExitStack() as stack:
        for port, sender in enumerate(network.senders, PORT):
            command = perftest("ib_send_bw", 1 << 20, 100_000, "--noPeak", "--events", port=port)
            server = stack.enter_context(receiver.start(lab.receiver_cpu, *command))
            await_listener(receiver, server, port)
            stack.enter_context(sender.start(lab.sender_cpu, *command, receiver.address,
                                             patience=PATIENCE + lab.seconds))
        deadline = time.monotonic() + PATIENCE
        while sum(map(bool, acknowledged_psns(receiver).values())) < switch.senders:
            if time.monotonic() > deadline:
                raise Failure("a sender never began")
        time.sleep(SETTLE_SECONDS)
        start, before = time.monotonic(), acknowledged_psns(receiver)
        time.sleep(4 * lab.seconds)
        seconds, after = time.monotonic() - start, acknowledged_psns(receiver)
    if after.keys() != before.keys():
        raise Failure("a connection has ended")
    shares = [(after[peer] - before[peer]) % PSNS * PATH_MTU / seconds for peer in before]
    link = switch.mbps * 1e6 / 8
    return {name: {"bandwidth": value} for name, value in (
        ("xroce", sum(shares)), ("link", link),
        ("slowest", min(shares)), ("fair-share", link / switch.senders))}
