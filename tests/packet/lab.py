# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A host that runs xroce, and the far end of its cable, where frames are injected and captured."""
import ctypes
import json
import os
import signal
import socket
import struct
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import roce

BUILD = Path(os.environ.get("BUILD", roce.HERE.parents[1] / "build")).resolve()
PATIENCE = 20
CLONE_NEWNET = 0x40000000
PR_SET_PDEATHSIG = 1
ETH_P_ALL = 3
SOL_PACKET, PACKET_AUXDATA, PACKET_IGNORE_OUTGOING = 263, 8, 23
SO_RCVBUFFORCE = 33
TP_STATUS_VLAN_VALID = 0x10

libc = ctypes.CDLL(None)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.001)
    return result


def bpftool(arguments):
    return json.loads(subprocess.check_output(["bpftool", "--json", *arguments.split()]))


class Namespace:
    """Nameless, so that it ends with this process."""

    def __init__(self):
        assert libc.unshare(CLONE_NEWNET) == 0
        self.fd = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self.path = f"/proc/{os.getpid()}/fd/{self.fd}"

    def enter(self):
        assert libc.setns(self.fd, CLONE_NEWNET) == 0

    def run(self, command):
        self.enter()
        return subprocess.run(command, shell=True, check=True, text=True,
                              stdout=subprocess.PIPE).stdout


class Tap:
    """Sends on an interface, and sees what comes in on it."""

    def __init__(self, namespace, interface="eth0"):
        namespace.enter()
        # With a protocol from the start, it would hear every interface until it is bound.
        self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        self.socket.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
        self.socket.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
        self.socket.bind((interface, ETH_P_ALL))
        self.socket.settimeout(PATIENCE)

    def send(self, frame):
        self.socket.send(frame)

    def receive(self):
        """The kernel takes a VLAN tag off and reports it apart; this puts it back."""
        frame, [(_, _, auxdata)], _, _ = self.socket.recvmsg(65536, 64)
        status, tci = memoryview(auxdata).cast("I")[0], memoryview(auxdata).cast("H")[8]
        if status & TP_STATUS_VLAN_VALID:
            return roce.tagged(frame, tci & 0xfff, tci >> 13)
        return frame

    def receive_roce(self):
        while True:
            frame = self.receive()
            framing, start = roce.locate(frame)
            if framing == "v1" or framing and frame[start + (9 if framing == "ipv4" else 6)] == 17:
                return frame


class Lab:
    def __init__(self, number, mode, *options):
        self.number, self.mode = number, mode
        self.far_end = Namespace()
        self.far_end.run("sysctl -qw net.ipv6.conf.default.disable_ipv6=1")
        self.host = Namespace()
        self._connect(3 - number)
        self._mirror_what_passes()
        if mode == "native":
            self.far_end.run("ethtool -K eth0 gro on")
        self.host.enter()
        self.service = subprocess.Popen(
            [BUILD / "xroce", "load", "eth0", "--foreground", "--roce-v1", "--mode", mode,
             *options],
            stdout=subprocess.DEVNULL,
            preexec_fn=lambda: libc.prctl(PR_SET_PDEATHSIG, signal.SIGTERM))
        eventually(lambda: f'"service_pid": {self.service.pid}' in
                   self.host.run(f"{BUILD}/xroce status --json 2>&1 || true"))

    def _connect(self, peer):
        self.host.run(f"""set -e
            sysctl -qw net.ipv6.conf.default.accept_dad=0
            ip link set lo up
            ip link add eth0 address {roce.mac(self.number)} mtu 9000 type veth \
                peer eth0 address {roce.mac(peer)} mtu 9000 netns {self.far_end.path}
            ip link set eth0 up""")
        self.far_end.run("ip link set eth0 up")
        for framing, prefix in ("ipv4", 24), ("ipv6", 64):
            self.host.run(f"""set -e
                ip address add {roce.address(framing, self.number)}/{prefix} dev eth0
                ip neighbour add {roce.address(framing, peer)} lladdr {roce.mac(peer)} dev eth0""")
        eventually(lambda: "fe80" in self.host.run("ip -6 route show table local"))

    def _mirror_what_passes(self):
        """A packet socket on eth0 would see frames before tc does, so one on "passed" is used."""
        self.host.run("""set -e
            ip link add mirror mtu 9000 type veth peer passed mtu 9000
            sysctl -qw net.ipv6.conf.mirror.disable_ipv6=1 net.ipv6.conf.passed.disable_ipv6=1
            ip link set mirror up
            ip link set passed arp off up
            tc qdisc add dev eth0 ingress
            tc filter add dev eth0 ingress u32 match u32 0 0 action mirred egress mirror dev mirror
            """)

    def close(self):
        self.host.run(f"{BUILD}/xroce unload --force eth0")
        assert self.service.wait(PATIENCE) == 0
        os.close(self.host.fd)
        os.close(self.far_end.fd)

    def listing(self, name):
        return json.loads(self.host.run(f"{BUILD}/xroce {name} --json"))

    def stats(self):
        return self.listing("stats")[0]

    def drops(self):
        return self.stats()["drops"]

    def program_id(self):
        return json.loads(self.host.run(f"{BUILD}/xroce status --json"))[0]["receive_program_id"]

    def map_id(self, name):
        return next(map_id for map_id in bpftool(f"prog show id {self.program_id()}")["map_ids"]
                    if bpftool(f"map show id {map_id}")["name"] == name)

    @contextmanager
    def answering_to(self, gid, mac, vlan, gid_type):
        """What an address on a VLAN device does to xr_addresses; the kernel may lack VLANs."""
        map_id = self.map_id("xr_addresses")
        key = struct.pack("=16s6sHII", gid, mac, vlan, gid_type, 0).hex(" ")
        value = " ".join(bpftool(f"map dump id {map_id}")[0]["value"])
        bpftool(f"map update id {map_id} key hex {key} value {value}")
        try:
            yield
        finally:
            bpftool(f"map delete id {map_id} key hex {key}")
