# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Ways to take one sample. To add one, write a function from a Lab and keywords to a Sample."""
import json
import os
import re
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import median
from typing import Any, Callable, Iterable

from .lab import (BENCH, NIC, PATIENCE, ROOT, Command, Failure, Host, Lab, Link, Process,
                  Wiring, run)

Sample = dict[str, float]

CPU_COUNT = os.cpu_count() or 1
SETTLE_SECONDS = 0.3
ROCE_PORT = 4791
UCX_PORT = 13337
UCX_MESSAGES_PER_SECOND = 3_000_000
KEPT = ("sent", "delivered", "out_of_order", "wrong_size", "rate", "loss", "sender_cpu_ns",
        "receiver_cpu_ns", "samples", "p50_ns", "p99_ns", "p999_ns", "max_ns")


def bench(lab: Lab, wiring: Wiring, transport: str, *words: object, **options: object) -> Command:
    return (*((wiring.xroce(), "run", "--") if transport == "verbs" else ()), BENCH, *words,
            f"--transport={transport}", f"--seconds={lab.seconds}",
            *(f"--{name}={value}" for name, value in options.items()), *lab.bench_options)


def ends(lab: Lab, wiring: Wiring, loopback: bool) -> Link:
    link = lab.link(wiring)
    return Link(link.sender, link.sender) if loopback else link


def exchange(lab: Lab, wiring: Wiring, transport: str, loopback: bool = False,
             **options: object) -> Sample:
    """xroce-bench's client against its server."""
    link = ends(lab, wiring, loopback)
    with link.receiver.start(lab.receiver_cpu, *bench(lab, wiring, transport, "server")) as server:
        server.read()
        command = bench(lab, wiring, transport, "client", link.receiver.address, **options)
        with link.sender.start(lab.sender_cpu, *command, patience=PATIENCE + lab.seconds) as client:
            try:
                result = json.loads(client.finish())
            except Failure as failure:
                raise Failure(f"{failure}; server: {server.complaint() or 'silent'}") from None
        server.finish()
    if result["wrong_size"]:
        raise Failure(f"{result['wrong_size']} messages arrived with the wrong size")
    return {name: result[name] for name in KEPT if name in result}


def round_trip(lab: Lab, **options: Any) -> Sample:
    half = exchange(lab, test="pingpong", **options)
    return {name: 2 * half[name] for name in ("p50_ns", "p99_ns")}


def into_sink(lab: Lab, wiring: Wiring, transport: str, senders: int = 1,
              as_threads: bool = False, **options: object) -> Sample:
    """Senders on a CPU each, and a far end that only counts and drops in tc ingress."""
    link = lab.link(wiring)
    cpus = [str(cpu) for cpu in lab.cpus[:senders]]
    if as_threads:
        cpus, options = [",".join(cpus)], {**options, "threads": senders}
    command = bench(lab, wiring, transport, "send", link.receiver.address, port=ROCE_PORT,
                    **options)
    with ExitStack() as stack:
        sink = stack.enter_context(link.receiver.start(lab.receiver_cpu, BENCH, "sink", NIC))
        sink.read()
        processes = [
            stack.enter_context(link.sender.start(cpu, *command, patience=PATIENCE + lab.seconds))
            for cpu in cpus]
        for process in processes:
            process.read()
        start = time.monotonic()
        for process in processes:
            process.proceed()
        results = [process.read() for process in processes]
        seconds = time.monotonic() - start
        dropped = json.loads(sink.finish())["dropped"]
    if not dropped:
        raise Failure("no frame reached the far end")
    sent = sum(result["sent"] for result in results)
    cpu_seconds = sum(result["sender_cpu_seconds"] for result in results)
    return {"sent": sent, "delivered": dropped, "rate": dropped / seconds,
            "loss": 1 - dropped / sent, "sender_cpu_ns": cpu_seconds * 1e9 / dropped}


def await_listener(host: Host, server: Process, port: int) -> None:
    server.await_ready(lambda: host.run("ss", "-Hltn", f"sport = {port}"))


def external_pair(lab: Lab, link: Link, port: int, server: Command, client: Command) -> str:
    """The output of any program's client, run once its server listens on a TCP port."""
    with link.receiver.start(lab.receiver_cpu, *server) as serving:
        await_listener(link.receiver, serving, port)
        with link.sender.start(lab.sender_cpu, *client, patience=PATIENCE + lab.seconds) as asking:
            output = asking.finish()
        serving.finish()
    return output


def ucx_perftest(lab: Lab, link: Link, launcher: Command, *options: object) -> tuple[float, float]:
    """Messages a second, and the median latency in nanoseconds."""
    program = (*launcher, "ucx_perftest", "-p", UCX_PORT)
    output = external_pair(lab, link, UCX_PORT, program,
                           (*program, link.receiver.address, *options, "-f", "-v"))
    # The figures start with the count and the median in µs, and end with the overall rate.
    if not (lines := re.findall(r"^ *\d+,([\d.]+),.*,([\d.]+)$", output, re.MULTILINE)):
        raise Failure(f"ucx_perftest gave no figures: {output[-200:]!r}")
    median_us, rate = map(float, lines[-1])
    return rate, median_us * 1000


def ucx_shared_memory(lab: Lab, size: int) -> Sample:
    rate, _ = ucx_perftest(
        lab, ends(lab, Wiring(), loopback=True), (), "-t", "am_bw", "-x", "posix", "-d", "memory",
        "-D", "bcopy", "-s", size, "-n", max(1, int(lab.seconds * UCX_MESSAGES_PER_SECOND)))
    return {"rate": rate}


def in_guest(work: str, amount: int, figure: Callable[[str], float]) -> dict[str, float]:
    """Both devices' medians, because they must come from one boot."""
    figures: dict[str, list[float]] = {}
    command = (ROOT / "tests/guest/run", "6.12", "tools/bench/in-guest", work, amount)
    with Process(command, patience=300) as guest:
        for name, output in map(json.loads, guest.finish().splitlines()):
            figures.setdefault(name, []).append(figure(output))
    return {name: median(runs) for name, runs in figures.items()}


def perftest_in_guest(_: Lab, work: str, size: int) -> dict[str, Sample]:
    return {name: {"rate": millions * 1e6, "bandwidth": millions * 1e6 * size}
            for name, millions in in_guest(work, size, float).items()}


def scheduler_totals(pids: Iterable[int]) -> tuple[int, int]:
    """Nanoseconds on a CPU and times scheduled, over all threads."""
    cpu_ns = wakeups = 0
    for pid in pids:
        for thread in Path(f"/proc/{pid}/task").glob("*/schedstat"):
            ran, _, times = map(int, thread.read_text().split())
            cpu_ns, wakeups = cpu_ns + ran, wakeups + times
    return cpu_ns, wakeups


def idle(lab: Lab, wiring: Wiring) -> dict[str, Sample]:
    """The service, and a program that has posted single requests and now waits."""
    link = lab.link(wiring)
    command = (*bench(lab, wiring, "verbs", "send", link.receiver.address, batch=1),
               "--seconds=0.01")
    with link.sender.start(lab.sender_cpu, *command) as program:
        program.read()
        program.proceed()
        program.read()
        time.sleep(SETTLE_SECONDS)
        watched = {"service": set(link.sender.pids()) - {program.pid}, "program": {program.pid}}
        if not watched["service"]:
            raise Failure("no service process is in the namespace")
        before = {name: scheduler_totals(pids) for name, pids in watched.items()}
        seconds = 4 * lab.seconds
        time.sleep(seconds)
        after = {name: scheduler_totals(pids) for name, pids in watched.items()}
    return {name: {"wakeups_per_s": (after[name][1] - before[name][1]) / seconds,
                   "cpu_ns_per_s": (after[name][0] - before[name][0]) / seconds}
            for name in watched}


def footprint(pids: Iterable[int]) -> dict[str, int]:
    """Bytes in each process's private and shared memory, and in each BPF map."""
    held = {f"map {entry['id']}": entry.get("bytes_memlock", 0)
            for entry in json.loads(run("bpftool", "-j", "map"))}
    for pid in pids:
        with suppress(FileNotFoundError):
            held[f"process {pid}"] = sum(
                int(line.split()[1]) * 1024
                for line in Path(f"/proc/{pid}/status").read_text().splitlines()
                if line.startswith(("RssAnon", "RssShmem")))
    return held


def growth(before: dict[str, int], after: dict[str, int]) -> int:
    """Of what is still there: the maps that the host has freed meanwhile are no saving of ours."""
    return sum(size - before.get(name, 0) for name, size in after.items())


def objects(lab: Lab, kind: str, **options: object) -> dict[str, Sample]:
    """Time and memory per object, on a new device: one in use would have memory to reuse."""
    samples = {}
    wiring = Wiring(xroce_sends=True)
    with ExitStack() as stack:
        host = lab.make_link(wiring, stack).sender
        program = stack.enter_context(
            host.start(lab.sender_cpu, *bench(lab, wiring, "verbs", "objects", kind, **options)))
        program.read()
        before = footprint(host.pids())
        for step in "tenth", "limit":
            program.proceed()
            made = program.read()
            if count := made["count"]:
                samples[step] = {"count": count, "create_ns": made["ns"] / count,
                                 "bytes": growth(before, footprint(host.pids())) / count}
    return samples


def one_context(lab: Lab) -> Sample:
    return objects(lab, "context", count=1)["limit"]
