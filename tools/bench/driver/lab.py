# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Namespaces, links and processes. All that a Lab makes ends with it."""
import json
import os
import select
import shlex
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Callable, Sequence

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("BUILD", ROOT / "build")).resolve()
XROCE = BUILD / "xroce"
BENCH = BUILD / "xroce-bench"
UNDER_XROCE = (XROCE, "run", "--")
NIC = "eth0"
PATIENCE = 120
RELEASE, RELEASE_COMMIT = "0.1.0", "db0fb05"

Command = Sequence[object]


class Failure(Exception):
    """A measurement could not be made. The message says why."""


class Process:
    """A child that is killed, if it still runs, on leaving its `with` block."""

    def __init__(self, command: Command, patience: float = PATIENCE) -> None:
        self.words = [str(word) for word in command]
        self.patience = patience
        self.errors = tempfile.TemporaryFile("w+")
        try:
            self.child = subprocess.Popen(self.words, bufsize=0, stdin=subprocess.PIPE,
                                          stdout=subprocess.PIPE, stderr=self.errors)
        except OSError as error:
            raise Failure(f"{self.words[0]}: {error.strerror}; run `make bench`") from None
        self.pid = self.child.pid

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        with self.child, self.errors:
            self.child.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.child.wait(2)
            self.child.kill()

    def complaint(self) -> str:
        self.errors.seek(0)
        return " ".join(self.errors.read().splitlines()[-3:])

    def failure(self, what: str) -> Failure:
        return Failure(self.complaint() or f"{shlex.join(self.words)} {what}")

    def read(self) -> dict[str, Any]:
        """The next line of output, which is JSON."""
        output = self.child.stdout
        if not (select.select([output], [], [], self.patience)[0] and (line := output.readline())):
            raise self.failure("gave no result")
        return json.loads(line)

    def await_ready(self, listens: Callable[[], object]) -> None:
        wait_until(lambda: self.child.poll() is not None or listens(),
                   f"{shlex.join(self.words)} to listen")
        if self.child.returncode is not None:
            raise self.failure("ended before it listened")

    def proceed(self) -> None:
        with suppress(BrokenPipeError):
            self.child.stdin.write(b"\n")

    def finish(self) -> str:
        try:
            output, _ = self.child.communicate(timeout=self.patience)
        except subprocess.TimeoutExpired:
            raise self.failure("did not end") from None
        if self.child.returncode:
            raise self.failure(f"ended with {self.child.returncode}: {output.decode()[-200:]!r}")
        return output.decode()


def run(*command: object) -> str:
    with Process(command) as process:
        return process.finish()


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 10
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting for {what}")
        time.sleep(0.02)


@cache
def released_xroce() -> Path:
    """The release's command, built from git history. It runs programs on its own library."""
    tree = BUILD / f"xroce-{RELEASE}"
    tree.mkdir(exist_ok=True)
    try:
        run("git", "-C", ROOT, "archive", "--output", tree / "source.tar", RELEASE_COMMIT)
        run("tar", "-xf", tree / "source.tar", "-C", tree)
        run("env", "-u", "BUILD", "-u", "MAKEFLAGS", "-u", "WERROR", "make", "-s", "-C", tree,
            "-j", os.cpu_count() or 1, "build/xroce", "build/libxroce-verbs.so")
    except Failure as failure:
        raise Failure(f"cannot build {RELEASE} from commit {RELEASE_COMMIT}: {failure}") from None
    return tree / "build/xroce"


@dataclass(frozen=True)
class Wiring:
    """How a veth pair differs from what `ip link add` makes. Each wiring gets a pair of its own."""
    xroce_sends: bool = False
    xroce_receives: bool = False
    mode: str = "auto"
    released: bool = False
    empty_xdp: bool = False
    # The kernel cuts each UDP GSO packet up, so that real frames cross.
    segmented: bool = False
    gro: bool = False
    mtu: int = 1500
    queues: int = 1
    receiver_addresses: int = 1

    def xroce(self) -> Path:
        return released_xroce() if self.released else XROCE


@dataclass(frozen=True)
class Host:
    namespace: str
    address: str

    def run(self, *command: object) -> str:
        return run("ip", "netns", "exec", self.namespace, *command)

    def start(self, cpu: int | str, *command: object, patience: float = PATIENCE) -> Process:
        return Process(("ip", "netns", "exec", self.namespace, "taskset", "-c", cpu, *command),
                       patience)

    def pids(self) -> list[int]:
        return [int(pid) for pid in run("ip", "netns", "pids", self.namespace).split()]

    def nic(self) -> dict[str, Any]:
        return json.loads(run("ip", "-n", self.namespace, "-json", "link", "show", NIC))[0]

    def bring_up(self, wiring: Wiring) -> None:
        if wiring.segmented:
            self.run("ethtool", "-K", NIC, "tx-udp-segmentation", "off")
        if wiring.gro:
            # A veth tries GRO only on frames from a peer without TSO.
            self.run("ethtool", "-K", NIC, "gro", "on", "tso", "off")
        self.run("ip", "address", "add", f"{self.address}/24", "dev", NIC)
        self.run("ip", "link", "set", "lo", "up")
        self.run("ip", "link", "set", NIC, "up")

    def await_carrier(self) -> None:
        wait_until(lambda: self.nic()["operstate"] == "UP", "the veth's carrier")

    def load(self, wiring: Wiring, undo: ExitStack) -> None:
        undo.callback(tidy, "ip", "netns", "exec", self.namespace,
                      wiring.xroce(), "unload", "--force", NIC)
        self.run(wiring.xroce(), "load", "--mode", wiring.mode, NIC)


@dataclass(frozen=True)
class Link:
    sender: Host
    receiver: Host


class Lab(ExitStack):
    def __init__(self, seconds: float, cpus: Sequence[int], bench_options: Command) -> None:
        super().__init__()
        self.seconds = seconds
        self.cpus = cpus
        self.sender_cpu, self.receiver_cpu = cpus
        self.bench_options = bench_options
        self.links: dict[Wiring, Link] = {}
        self.host_count = 0

    def link(self, wiring: Wiring) -> Link:
        if wiring not in self.links:
            with ExitStack() as undo:
                self.links[wiring] = self.make_link(wiring, undo)
                self.push(undo.pop_all())
        return self.links[wiring]

    def make_host(self, address: str, undo: ExitStack) -> Host:
        self.host_count += 1
        host = Host(f"xroce-bench-{os.getpid()}-{self.host_count}", address)
        undo.callback(tidy, "ip", "netns", "delete", host.namespace)
        run("ip", "netns", "add", host.namespace)
        return host

    def make_link(self, wiring: Wiring, undo: ExitStack) -> Link:
        sender, receiver = self.make_host("10.0.0.1", undo), self.make_host("10.0.0.2", undo)
        shape = ("mtu", wiring.mtu, "numtxqueues", wiring.queues, "numrxqueues", wiring.queues)
        sender.run("ip", "link", "add", NIC, *shape, "type", "veth",
                   "peer", "name", NIC, *shape, "netns", receiver.namespace)
        for host in sender, receiver:
            host.bring_up(wiring)
        for extra in range(1, wiring.receiver_addresses):
            receiver.run("ip", "address", "add", f"{ip_address(receiver.address) + extra}/24",
                         "dev", NIC)
        for host, loaded in (receiver, wiring.xroce_receives), (sender, wiring.xroce_sends):
            host.await_carrier()
            if loaded:
                host.load(wiring, undo)
        if wiring.empty_xdp:
            undo.enter_context(receiver.start(self.receiver_cpu, BENCH, "xdp", NIC, "pass")).read()
        return Link(sender, receiver)


def tidy(*command: object) -> None:
    """Undoes a step that may not have been reached."""
    with suppress(Failure):
        run(*command)
